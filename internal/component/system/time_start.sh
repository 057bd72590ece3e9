# shellcheck shell=sh
# Restarts the time service $1, and waits for it to set the clock. It prints what the user should know.
systemctl daemon-reload
systemctl unmask --quiet "$1"
systemctl enable --quiet "$1"
systemctl reset-failed "$1" 2>/dev/null || true
systemctl restart "$1"
if ! systemctl is-active --quiet "$1"; then
	[ "$(systemctl show --property=ConditionResult --value "$1")" = no ] || { echo "$1 has stopped" >&2; exit 1; }
	echo "$1 is configured, but systemd does not start it on this host, which may be a container"
	exit
fi
case $1 in
chrony*) chronyc waitsync 60 0 0 0.25 >/dev/null && exit ;;
*) timeout 15 sh -c 'until [ -e /run/systemd/timesync/synchronized ]; do sleep 0.25; done' && exit ;;
esac
echo "$1 has not set the clock yet; check that the host reaches the servers in services.ntp"
