# shellcheck shell=sh
# Prints the process of the container $1, and the MTU of the interface that has the address $2 in its network namespace.
# It prints no MTU if there is no such interface, as under a runtime with a network stack of its own.
pid=$(crictl --runtime-endpoint unix:///run/containerd/containerd.sock \
	inspect --output go-template --template '{{.info.pid}}' "$1")
echo "$pid"
inside() { nsenter --target "$pid" --net "$@"; }
addresses=$(inside ip -o address show to "$2")
[ -n "$addresses" ] || exit 0
device=$(echo "$addresses" | { read -r _ name _ && echo "$name"; })
# Virtual links pass a batch of segments whole, whatever their MTU. A kernel that refuses this still tests real links.
inside ip link set dev "$device" gso_max_segs 1 2>/dev/null || true
inside ip -o link show dev "$device" | sed -n 's/.* mtu \([0-9]*\).*/\1/p'
