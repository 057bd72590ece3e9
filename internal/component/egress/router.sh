# shellcheck shell=sh
# Prints each interface on which the kernel takes router advertisements, with its accept_ra. $1 lists earlier finds.
# Only uplinks qualify: on a pod's interface, the pod could pose as the router.
{
	[ ! -f "$1" ] || sed -n 's|^-net/ipv6/conf/\(.*\)/accept_ra = 2$|\1|p' "$1"
	ip -6 route show default proto ra | awk '{ for (i = 1; i < NF; i++) if ($i == "dev") print $(i + 1) }'
	ip -6 -o address show scope global dynamic | awk '{ print $2 }'
} | sort -u | while read -r device; do
	setting=$(cat "/proc/sys/net/ipv6/conf/$device/accept_ra" 2>/dev/null) || continue
	[ "$setting" = 0 ] || echo "$device $setting"
done
