# shellcheck shell=sh
# Prints those of the packages that no installed package is or provides. $1 is the host's family.
family=$1
shift
if [ "$family" = rhel ]; then
	rpm --version >/dev/null
	for name; do
		rpm --query --quiet --whatprovides -- "$name" || rpm --query --quiet -- "$name" || printf '%s\n' "$name"
	done
	exit
fi
# shellcheck disable=SC2016 # the variables are dpkg's
known=$(dpkg-query --show --showformat='${db:Status-Status} ${Package} ${Provides}\n')
printf '%s\n' "$known" | WANTED="$*" awk -F '[ ,]+' '
	$1 == "installed" { for (i = 2; i <= NF; i++) have[$i] }
	END {
		count = split(ENVIRON["WANTED"], wanted, " ")
		for (i = 1; i <= count; i++) if (!(wanted[i] in have)) print wanted[i]
	}'
