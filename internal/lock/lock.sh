# shellcheck shell=sh
# Usage: look|take|renew|release RUN EXPIRY SINCE HOLDER
# Prints "free", "ours", or for another run's lock "held" or "lost" followed by its beat, since and holder.
#
# The record's lines: format, run, state (held or released), uptime at the last beat, session folder, since, holder.
# Uptime is the only clock, so that neither the host's nor an operator's date matters.
action=$1 run=$2 expiry=$3 since=$4 holder=$5
folder=${INSTALLER_RUN_DIR:-/run/installer}
record=$folder/lock

if [ ! -d "$folder" ]; then
	case $action in look | release) echo free && exit ;; esac
	mkdir -p "$folder"
fi
exec 8<"$folder"
flock -w 10 8
read -r now _ </proc/uptime

save() {
	printf '%s\n' 1 "$run" "$1" "$now" "${INSTALLER_SESSION-}" "$since" "$holder" >"$record.new"
	mv -f "$record.new" "$record"
}

verdict=free owner='' state=''
if [ -s "$record" ]; then
	{
		read -r format
		if [ "$format" != 1 ]; then
			echo "$record is in format $format, from a newer installer: use that one, or remove the file if none is running" >&2
			exit 1
		fi
		read -r owner && read -r state && read -r beat && read -r session &&
			read -r their_since && read -r their_holder || owner=
	} <"$record"
fi

if [ "$owner" = "$run" ]; then
	verdict=ours
elif [ -n "$owner" ]; then
	age=$((${now%.*} - ${beat%.*}))
	if [ "$action" = renew ]; then
		# Even if the other run is over, it may have changed what this one has seen.
		verdict=lost
	elif [ "$state" = held ] && [ "$age" -ge 0 ] && [ "$age" -lt "$expiry" ] && [ -d "${session:-/}" ]; then
		verdict=held
	fi
fi

case $verdict.$action in
held.* | lost.*) printf '%s\n' "$verdict" "$beat" "$their_since" "$their_holder" ;;
ours.release) save released && echo free ;;
*.look | free.release) echo "$verdict" ;;
*)
	# A beat that was on its way during the release must not bring the lock back.
	[ "$verdict.$state" = ours.released ] || save held
	echo ours
	;;
esac
