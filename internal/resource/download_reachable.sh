# shellcheck shell=sh
# Tries each line of the input, a curl configuration, and prints the number and cause of each that fails.
command -v curl >/dev/null || { echo no-curl; exit; }
number=0
while IFS= read -r url; do
	(
		code=0
		cause=$(printf '%s\n' "$url" | curl --config - --fail --location --globoff --silent --show-error \
			--connect-timeout 10 --max-time 20 --range 0-0 --max-filesize 1024 --output /dev/null 2>&1) || code=$?
		case $code in
		0 | 63) ;; # 63: the server ignores ranges and began to send the whole file
		77) ;;     # the server answers, and the host has yet to get its CA certificates
		*) printf '%s %s\n' "$number" "$(printf '%s\n' "$cause" | head -n 1)" ;;
		esac
	) &
	number=$((number + 1))
done
wait
