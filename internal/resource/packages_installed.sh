# shellcheck shell=sh
# Prints name, version and architecture of each installed package whose name starts with one of the arguments after $1, the host's family.
family=$1
shift
if [ "$family" = rhel ]; then
	known=$(rpm --query --all --nodigest --nosignature --queryformat='installed %{NAME} %{EPOCHNUM}:%{VERSION}-%{RELEASE} %{ARCH}\n')
else
	# shellcheck disable=SC2016 # the variables are dpkg's
	known=$(dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Version} ${Architecture}\n')
fi
IFS=,
printf '%s\n' "$known" | STARTS="$*," awk '
	BEGIN { count = split(ENVIRON["STARTS"], starts, ",") - 1 }
	$1 == "installed" { for (i = 1; i <= count; i++) if (substr($2, 1, length(starts[i])) == starts[i]) { print $2, $3, $4; next } }'
