# shellcheck shell=sh
# Usage: limited SECONDS COMPLAINT COMMAND...
# Runs a command with no input. When the time is up, it ends the command's tree, complains, and returns 124.
limited() {
	seconds=$1 complaint=$2 mark=INSTALLER_COMMAND_ID=$$.$(date +%s%N)
	shift 2
	# Nothing waits for the left side, since a process that hangs in the kernel outlives any signal.
	{ (report "$@" &) | supervise; } 3>&1
}

# Prints the command's process ID, and later its exit status.
report() {
	setsid env "$mark" "$@" </dev/null >&3 3>&- &
	echo $!
	status=0
	wait $! 2>/dev/null || status=$?
	echo "$status"
}

supervise() {
	trap : TERM # it ends the wait below, and so reaches the command in its own session
	read -r leader || exit
	cause=0
	status=$(timeout --foreground "$seconds" head -n 1) || cause=$?
	[ -z "$status" ] || exit "$status"
	end_tree "$mark" "$leader"
	[ "$cause" = 124 ] || exit 143
	printf '%s\n' "$complaint" >&2
	exit 124
}
