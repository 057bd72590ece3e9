# shellcheck shell=sh
# Describes the link by which the host sends to the pod address $1, or prints nothing if it has no route.
device=$(ip -o route get "$1" 2>/dev/null | sed -n 's/.* dev \([^ ]*\).*/\1/p')
if [ "$device" = cilium_host ]; then # its programs pass packets on to the tunnel
	ip -d -o link show | grep -E '^[0-9]+: cilium_(vxlan|geneve)' && exit
fi
[ -z "$device" ] || ip -d -o link show dev "$device"
