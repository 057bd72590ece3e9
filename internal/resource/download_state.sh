# shellcheck shell=sh
# Describes the file $1 and its stamp $2 without reading the file. Prints nothing if there is no file.
# Further arguments ask a program for its version. If we did not place it, its answer comes first.
if [ $# -gt 2 ] && [ ! -e "$2" ] && [ ! -e "$2.claims" ] &&
	answer=$(shift 2 && timeout 20 "$@" </dev/null 2>/dev/null); then
	printf 'answers %s\n' "$(printf '%s' "$answer" | tr '\n' ' ')"
fi
[ -e "$1" ] || exit 0
stat -L -c '%s %.9Y
%a %U %G %u %g' -- "$1"
[ -e "$2" ] || exit 0
# shellcheck disable=SC2094 # the stamp is only read
{
	for _ in source digest size-and-time unpack; do
		IFS= read -r line
		printf '%s\n' "$line"
	done
	while IFS= read -r file; do
		# shellcheck disable=SC3013 # every shell has -nt
		if [ ! -L "$file" ] && { [ ! -e "$file" ] || [ "$file" -nt "$2" ]; }; then
			printf '%s\n' "$file"
			break
		fi
	done
} <"$2"
