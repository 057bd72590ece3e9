# shellcheck shell=sh
# Works with the virtual address $2. What "hold" adds expires, and is deprecated so that no connection starts from it.
# That also tells it from keepalived's and from the host's own.
address=$2
release() {
	ip -o address show to "$address" deprecated dynamic | while read -r _ device _ prefix _; do
		ip address del "$prefix" dev "$device"
	done
}
case $1 in
hold)
	case $address in *:*) flag=nodad ;; *) flag= ;; esac
	ip address add "$address" dev "$3" valid_lft 60 preferred_lft 0 $flag
	;;
release)
	release
	[ -z "$(ip -o address show to "$address")" ] || echo own
	;;
forget) # prints the hardware address that had answered for it
	ip neighbour show to "$address" | sed -n 's/.* lladdr \([^ ]*\).*/\1/p'
	ip neighbour flush to "$address"
	;;
esac
