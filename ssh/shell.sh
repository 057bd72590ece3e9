# shellcheck shell=sh
# The root shell that runs all commands of one connection, side by side.
#
# Requests, on standard input:
#   run|stream ID PROGRAM-SIZE INPUT-SIZE, then that many bytes, then the line "end"
#   more ID    the client has taken one piece of a stream
#   stop ID
# Replies are bytes, a newline, and a line "MARK KIND ID [STATUS]" that says what the bytes were.
# The mark is random and in no file or argument, so no output can hold it.
read -r mark
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
export PATH LC_ALL
unset LANGUAGE
umask 022
cd / || exit

for tool in dd flock setsid; do
	command -v $tool >/dev/null || { echo "$tool is not installed"; exit 1; }
done
setsid=$(command -v setsid)
session=$(mktemp -d "${INSTALLER_RUN_DIR:-/run/installer}.XXXXXXXXXX") || exit
export INSTALLER_SESSION="$session"

reply() { printf '\n%s %s\n' "$mark" "$*"; }

receive() { dd bs=65536 count="$1" iflag=count_bytes,fullblock status=none; }

signal() {
	read -r pid <"$1" && { kill -s TERM -- "-$pid" || kill -s TERM "$pid"; }
} 2>/dev/null

finish() {
	trap '' HUP TERM PIPE
	: >"$session/closed"
	for file in "$session"/*.pid; do signal "$file"; done
	for file in "$session"/*.more; do [ ! -p "$file" ] || echo closed 1<>"$file"; done
	for file in "$session"/staging.*; do [ ! -L "$file" ] || rm -rf "$(readlink "$file")"; done
	rm -rf "$session" 2>/dev/null || rm -rf "$session"
}

# shellcheck disable=SC2120 # the program sets the arguments
execute() {
	# shellcheck source=/dev/null
	(. "$base.program" && exec "$setsid" -- "$@") <"$input" 2>"$base.err" &
	echo $! >"$base.pid"
	if [ -e "$base.stop" ] || [ -e "$session/closed" ] || [ ! -d "$session" ]; then
		kill -s TERM -- "-$!" || kill -s TERM $!
	fi
	wait $!
}

# Sends output at most 4 pieces ahead of the client. They have 2 MiB because each costs three processes.
forward() {
	sent=0
	while :; do
		dd bs=65536 count=32 iflag=fullblock status=none >"$base.piece" || return
		[ -s "$base.piece" ] || return 0
		{ flock 9 && cat "$base.piece" && reply out "$id"; } 9>"$session/replying"
		sent=$((sent + 1))
		[ $sent -lt 4 ] || { read -r credit <&8 && [ -z "$credit" ]; } || return 0
	done
}

work() {
	if [ "$verb" = stream ]; then
		mkfifo "$base.more"
		{ execute; echo $? >"$base.status"; } | forward 8<>"$base.more" &&
			read -r status <"$base.status" || status=255
	else
		execute >"$base.out"
		status=$?
	fi
	{
		flock 9
		[ ! -s "$base.out" ] || { cat "$base.out"; reply out "$id"; }
		[ ! -s "$base.err" ] || tail -c 16384 "$base.err" # remote.StderrLimit
		reply exit "$id" "$status"
	} 9>"$session/replying"
	rm -f "$base".*
}

trap finish EXIT
trap exit HUP TERM PIPE

# From a terminal, bash reads beyond the end of a line. From a pipe, no shell does.
if [ -t 0 ]; then
	mkfifo "$session/requests" || exit
	{ cat <&3 >"$session/requests" & } 3<&0
	echo $! >"$session/requests.pid"
	exec <"$session/requests"
fi
reply ready 0 "$1"

while read -r verb id program_size input_size; do
	base=$session/$id input=/dev/null
	case $verb in
	run | stream)
		receive "$program_size" >"$base.program" || exit
		if [ "$input_size" != 0 ]; then
			input=$base.in
			receive "$input_size" >"$input" || exit
		fi
		# A request that was cut short must not run.
		read -r end && [ "$end" = end ] || exit
		work 2>/dev/null &
		jobs >/dev/null # lets the shell forget those that have ended
		;;
	more) [ ! -p "$base.more" ] || echo 1<>"$base.more" ;;
	stop)
		[ -e "$base.program" ] || continue
		: >"$base.stop"
		signal "$base.pid"
		[ ! -p "$base.more" ] || echo stop 1<>"$base.more"
		;;
	*) exit 1 ;;
	esac
done
