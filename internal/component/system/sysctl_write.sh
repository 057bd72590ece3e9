# shellcheck shell=sh
# Takes a name, a path and a value for each setting. It tries them all, and names those that the kernel refuses.
failed=0
while [ $# -gt 0 ]; do
	if ! cause=$(printf '%s\n' "$3" | tee "$2" 2>&1 >/dev/null); then
		printf '%s = %s: %s\n' "$1" "$3" "${cause##*: }" >&2; failed=1
	fi
	shift 3
done
exit "$failed"
