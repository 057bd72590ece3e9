# shellcheck shell=sh
# Prints name, version and architecture of each installed package whose name starts with one of the arguments.
# It follows the package manager's queries.
known=$(installed)
IFS=,
printf '%s\n' "$known" | STARTS="$*," awk '
	BEGIN { count = split(ENVIRON["STARTS"], starts, ",") - 1 }
	$1 == "installed" {
		for (i = 1; i <= count; i++) if (substr($2, 1, length(starts[i])) == starts[i]) { print $2, $3, $4; next }
	}'
