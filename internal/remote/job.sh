# shellcheck shell=sh
# Usage: ACTION NAME [DIGEST [PROGRAM-SIZE]], or stop-all PREFIX SPARED. It follows tree.sh.
# A job's record is a folder. The job runs for as long as the lock on its file "running" is held.
# Descriptor 8 locks the folder of all jobs while a record is looked at or changed, and never during a wait.
action=$1 name=${2:?a job needs a name} digest=${3-}
jobs=${INSTALLER_RUN_DIR:-/run/installer}/jobs
job=$jobs/$name

running() { [ -e "$job/running" ] && ! flock -n -s "$job/running" true; }

ours() { [ -e "$job/command" ] && [ "$(cat "$job/command")" = "1 $digest" ]; } # 1 is the record's format

await_end() {
	while running; do
		exec 7<"$job/running"
		flock -u 8
		flock -s 7
		exec 7<&-
		flock 8
	done
}

# Prints "ready" once the job has left this session. The runner alone holds the lock, so daemons do not.
detach() {
	setsid "$@" sh "$job/runner" </dev/null 2>/dev/null 8<&- &
}

# Standard input is the program, which sets "$@" and the environment, followed by the job's own input.
start() {
	while running && ! ours; do await_end; done
	if ours && { running || [ -s "$job/status" ]; }; then
		echo found
		return
	fi
	rm -rf "$job"
	umask 077
	mkdir "$job"
	dd bs=65536 count="$1" iflag=count_bytes,fullblock status=none >"$job/program"
	cat >"$job/in"
	cat >"$job/runner" <<-'END'
		job=${0%/*} base=$0
		trap : TERM
		echo $$ >"$job/pid" && echo ready || exit
		exec >/dev/null
		umask 022
		read -r INSTALLER_JOB_ID <"$job/id" && export INSTALLER_JOB_ID
		(. "$job/program" && exec "$@") <"$job/in" >"$job/out" 2>"$job/err" 9>&-
		echo $? >"$job/status"
		rm -f "$job/in" "$job/program" "$base.sh"
	END
	touch "$job/out" "$job/err" "$job/status"
	echo "$$.$(date +%s%N)" >"$job/id"
	echo "1 $digest" >"$job/command"
	exec 9>"$job/running"
	flock 9
	unset INSTALLER_SESSION
	# A scope of its own keeps the job from logind, which may kill all that a session started.
	if [ -w /run/systemd/system ] && [ "$(detach systemd-run --quiet --scope --collect)" = ready ]; then
		echo started
	elif [ "$(detach)" = ready ]; then
		echo started
	else
		echo "the job did not start" >&2
		exit 1
	fi
}

# Prints "gone", "died", or "ended" followed by the job's output, with its errors and exit status.
result() {
	if ! ours; then
		echo gone
		return
	fi
	# Open files stay readable when someone else takes the result first.
	exec 4<"$job/out" 5<"$job/err" 6<"$job/status" 7<"$job/running" 8<&-
	flock -s 7
	if ! read -r status <&6; then
		echo died
		return
	fi
	echo ended
	cat <&4
	cat <&5 >&2
	exit "$status"
}

stop() {
	if running; then
		read -r pid <"$job/pid"
		echo 143 >"$job/status" # whoever waits must not take the job for dead and start it anew
		id=$(cat "$job/id" 2>/dev/null) || id=none # an earlier release's job has none
		exec 7<"$job/running"
		flock -u 8
		end_tree "INSTALLER_JOB_ID=$id" "$pid"
		flock -s 7
		flock 8
	fi
	running || rm -rf "$job"
}

if [ "$action" = start ]; then
	mkdir -p "${jobs%/*}"
	(umask 077 && mkdir -p "$jobs")
elif [ ! -d "$jobs" ]; then
	[ "$action" != result ] || echo gone
	exit 0
fi
exec 8<"$jobs"
flock 8

case $action in
start) start "$4" ;;
result) result ;;
stop) stop ;;
stop-all)
	for job in "$jobs/${name%@}" "$jobs/$name"*; do
		[ "$job" = "$jobs/$3" ] || stop
	done
	;;
forget) if ours && ! running; then rm -rf "$job"; fi ;;
await)
	await_end
	if [ -e "$job/command" ]; then
		if [ "$(cat "$job/status")" = 0 ]; then echo ok; else echo failed; fi
	fi
	rm -rf "$job"
	;;
esac
