# shellcheck shell=sh
# Ends the listeners of an earlier call, after printing "heard TEXT" for each datagram that they got and "expired" if
# one had ended already. Then starts one for each further argument, tcp/ADDRESS or udp/ADDRESS, for $1 seconds at most,
# and prints "busy ARGUMENT" where another program has the port. A TCP listener sends back what it gets.
folder=${INSTALLER_RUN_DIR:-/run/installer}/trial life=$1
shift

# The number of a process that has ended may be another's by now.
runs() { grep -qsF "$folder/" "/proc/$1/cmdline"; }

for file in "$folder"/*.pid; do
	{ [ -f "$file" ] && read -r pid <"$file"; } || continue
	if runs "$pid"; then kill -s TERM -- "-$pid" 2>/dev/null || true; else echo expired; fi
	while runs "$pid"; do sleep 0.02; done
done
[ ! -f "$folder/heard" ] || tr -cd '[:print:]\n' <"$folder/heard" | sort -u | sed 's/^/heard /'
rm -f "$folder"/*
[ $# -gt 0 ] || { [ ! -d "$folder" ] || rmdir "$folder"; exit; }

# Under this name, the next run's preflight knows a listener that a killed run has left.
program=$(command -v systemd-socket-activate) || { echo "systemd-socket-activate is not installed" >&2; exit 1; }
mkdir -p "$folder"
ln -s "$program" "$folder/installer-trial"
start() {
	: >"$folder/$n.log"
	SYSTEMD_LOG_TARGET=console SYSTEMD_LOG_LEVEL=info \
		setsid timeout "$life" "$folder/installer-trial" "$@" </dev/null >"$folder/$n.log" 2>&1 8>&- 9>&- &
	echo $! >"$folder/$n.pid"
}
n=0
for socket; do
	n=$((n + 1))
	# shellcheck disable=SC2016 # for the listener's shell
	case $socket in
	tcp/*) start --listen "${socket#*/}" --accept --inetd /bin/cat ;;
	udp/*) start --listen "${socket#*/}" --datagram /bin/sh -c 'exec cat <&3 >>"$0"' "$folder/heard" ;;
	esac
done
n=0
for socket; do
	n=$((n + 1)) tries=0
	until grep -q 'Listening on' "$folder/$n.log"; do
		if grep -q 'already in use' "$folder/$n.log"; then
			rm "$folder/$n.pid"
			echo "busy $socket"
			break
		elif grep -q 'Failed' "$folder/$n.log" || [ $((tries += 1)) -gt 1000 ]; then
			echo "cannot listen on $socket: $(cat "$folder/$n.log")" >&2
			exit 1
		fi
		sleep 0.02
	done
done
