# shellcheck shell=sh
# Reads lines of a kind and a value, and prints the number of each line with what was found for it.
# URLs may hold passwords, so they reach curl on its standard input.
fetch() {
	url=$1
	shift
	# Servers may ignore the range, and then the size limit ends the transfer after the status.
	answer=$(printf 'url = "%s"\n' "$url" | curl -q -sS -g -L --connect-timeout 10 -m 20 -r 0-0 --max-filesize 1000000 \
		-o /dev/null -w '\n%{http_code}' "$@" -K - 2>&1) || true
	echo "$(printf '%s\n' "$answer" | tail -n 1) $(printf '%s\n' "$answer" | head -n 1)"
}

# Only lists that apt has already fetched can say that it lacks a package.
package() {
	program=$1
	set -- /var/lib/apt/lists/*_Packages
	if ! command -v "$program" >/dev/null && [ -f "$1" ] && ! grep -qxF "Package: $program" "$@"; then echo missing; fi
}

number=0
while read -r kind value; do
	case $kind in
	file) echo "$number $(fetch "$value")" & ;;
	registry) echo "$number $(fetch "$value" --insecure)" & ;;
	package) echo "$number $(package "$value")" & ;;
	esac
	number=$((number + 1))
done
wait
