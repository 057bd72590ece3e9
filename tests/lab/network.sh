# shellcheck shell=bash
# The lab's network: a bridge with no route out, and the mirrors on its gateway address. Sourced by lab.

in_lab() { ip netns exec "$NAME" "$@"; }

start_network() {
	[[ -e /run/netns/$NAME ]] && return
	[[ -f $CACHE/rootfs/.built ]] || die "run 'lab build' first"
	mkdir -p "$RUN/hosts"
	ssh-keygen -q -t ed25519 -N '' -C lab -f "$RUN/id_ed25519" <<<y >/dev/null
	: >"$RUN/known_hosts"
	ip netns add "$NAME"
	in_lab ip link set lo up
	in_lab ip link add br0 type bridge
	in_lab ip addr add "$GATEWAY/24" dev br0
	in_lab ip link set br0 up
	in_lab sysctl -qw net.bridge.bridge-nf-call-iptables=0
	cat >"$RUN/registry.yml" <<-END
		version: 0.1
		log: {level: error, accesslog: {disabled: true}}
		storage: {filesystem: {rootdirectory: $CACHE/registry}}
		http: {addr: "$GATEWAY:5000"}
	END
	in_lab setsid -f docker-registry serve "$RUN/registry.yml" </dev/null >"$RUN/registry.log" 2>&1
	in_lab setsid -f python3 -m http.server -b "$GATEWAY" -d "$CACHE/files" 8080 </dev/null >"$RUN/files.log" 2>&1
}

stop_network() {
	[[ -e /run/netns/$NAME ]] || return 0
	ip netns pids "$NAME" | xargs -r kill || true # one may have ended meanwhile
	ip netns del "$NAME"
}

# plug HOST: gives the host a new network namespace on the bridge.
plug() {
	local netns=$NAME-$1 address
	address=$(address "$1")
	ip netns add "$netns"
	in_lab ip link add "h${address##*.}" type veth peer name eth0 netns "$netns"
	in_lab ip link set "h${address##*.}" master br0 up
	ip -n "$netns" link set lo up
	ip -n "$netns" link set eth0 address "$(printf '02:00:00:00:00:%02x' "${address##*.}")" up
	ip -n "$netns" addr add "$address/24" dev eth0
	ip -n "$netns" route add default via "$GATEWAY" # the gateway has no route out
}

unplug() {
	local address
	address=$(address "$1")
	in_lab ip link del "h${address##*.}" 2>/dev/null || true
	ip netns del "$NAME-$1"
}
