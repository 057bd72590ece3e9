# shellcheck shell=sh
# Prints a "key value" line for each fact. $1 is the units' name, $2 the timer's file, $3 the last run's outcome,
# and $4 the folder of the cluster's backups.
echo "now $(date +%s)"
echo "timer $(systemctl is-active "$1.timer" || true)"
echo "service $(systemctl is-active "$1.service" || true)"
if [ -e "$2" ]; then
	calendar=$(sed -n 's/^OnCalendar=//p' "$2")
	echo "calendar $calendar"
	# When the first run since the timer's start was due. Before systemd 244, only its last firing is known.
	moment() { TZ=UTC systemctl show --property="$2" --value "$1.timer" | grep UTC; }
	if started=$(moment "$1" ActiveEnterTimestamp) && started=$(date -d "$started" +%s); then
		first=$(LC_ALL=C systemd-analyze calendar --base-time="@$started" "$calendar" 2>/dev/null |
			sed -n 's/^ *\(Next elapse\|(in UTC)\): //p' | tail -n 1 | grep . || moment "$1" LastTriggerUSec) &&
			first=$(date -d "$first" +%s 2>/dev/null) && [ "$first" -ge "$started" ] && echo "first $first"
	fi
fi
[ ! -e "$3" ] || cat "$3"
for card in "$4"/*.json; do
	# It may be pruned at any moment.
	[ ! -e "${card%.json}.tar.gz" ] || printf 'card %s\n' "$(tr -d '\n' <"$card" || true)"
done
