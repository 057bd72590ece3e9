# shellcheck shell=sh
# Written by installer. Passes its input to haproxy's socket $1, and prints the answer within $2 seconds.
# The exit status is 7 if nothing listens.
exec 3>&1
status=0
complaint=$(curl -q -sS --noproxy '*' -m "$2" --unix-socket "$1" telnet://localhost 2>&1 >&3) || status=$?

# 1 is an unknown protocol: curl-minimal has no telnet, and has not read the input.
if [ "$status" = 1 ] && command -v socat >/dev/null; then
	address=$(printf '%s\n' "$1" | sed 's|[^A-Za-z0-9/._-]|\\&|g')
	status=0
	complaint=$(socat -t "$2" -T "$2" - "UNIX-CONNECT:$address" 2>&1 >&3) || status=$?
	case $complaint in *' E connect('*) status=7 ;; esac
elif [ "$status" = 1 ]; then
	complaint="this host's curl cannot talk to haproxy; install socat, as \`installer apply\` does"
fi
[ "$status" = 0 ] || printf '%s\n' "$complaint" >&2
exit "$status"
