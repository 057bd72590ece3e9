# shellcheck shell=sh
# Prints a "key value" line for each fact. $1 is the units' name, $2 the timer's file, $3 the last run's outcome,
# and $4 the folder of the cluster's backups.
echo "now $(date +%s)"
echo "timer $(systemctl is-active "$1.timer" || true)"
echo "service $(systemctl is-active "$1.service" || true)"
[ ! -e "$2" ] || sed -n 's/^OnCalendar=/calendar /p' "$2"
[ ! -e "$3" ] || cat "$3"
for card in "$4"/*.json; do
	# It may be pruned at any moment.
	[ ! -e "${card%.json}.tar.gz" ] || printf 'card %s\n' "$(tr -d '\n' <"$card" || true)"
done
