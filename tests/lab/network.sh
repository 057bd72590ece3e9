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
	in_lab ip addr add "$NET6:1/64" dev br0 nodad
	in_lab ip link set br0 address 02:00:00:00:00:01 up # else it takes that of a host's port, which comes and goes
	in_lab sysctl -qw net.bridge.bridge-nf-call-ip{,6}tables=0
	printf 'nameserver %s\n' "$GATEWAY" >"$RUN/resolv.conf"
	# It knows the upstream sites' names, and refuses all others.
	in_lab dnsmasq --conf-file=/dev/null --no-resolv --no-hosts --pid-file= --user=root --log-facility="$RUN/dns.log" \
		--host-record="$("$CACHE/parts/sites" --names | paste -sd,),$GATEWAY,$NET6:1"
	cat >"$RUN/registry.yml" <<-END
		version: 0.1
		log: {level: error, accesslog: {disabled: true}}
		storage: {filesystem: {rootdirectory: $CACHE/registry}}
		http: {addr: "$GATEWAY:5000"}
	END
	mirror_on registry
	mirror_on files
	mirror_on sites
}

mirror_pid() {
	local -A ports=([registry]=5000 [files]=8080 [sites]=443)
	in_lab ss -Hltnp "sport = :${ports[$1]}" | grep -oP 'pid=\K[0-9]+'
}

mirror_on() {
	mirror_pid "$1" >/dev/null && return
	case $1 in
	registry) in_lab setsid -f docker-registry serve "$RUN/registry.yml" ;;
	files) # in_lab gives it mounts of its own, so the index of `lab updates` shows in this lab alone
		# shellcheck disable=SC2016 # the inner shell expands it
		in_lab setsid -f sh -ec '[ ! -f "$0" ] || mount --bind "$0" "$1/debian/Packages"; exec python3 -m http.server -b "$2" -d "$1" 8080' \
			"$RUN/Packages" "$CACHE/files" "$GATEWAY"
		;;
	sites) in_lab setsid -f "$CACHE/parts/sites" "$CACHE" "$GATEWAY:5000" ;;
	esac </dev/null >>"$RUN/$1.log" 2>&1
	for _ in {1..600}; do
		mirror_pid "$1" >/dev/null && return
		sleep 0.1
	done
	die "the $1 mirror did not start: $(tail -5 "$RUN/$1.log")"
}

mirror_off() {
	local pid
	pid=$(mirror_pid "$1") || return 0
	kill "$pid"
	while mirror_pid "$1" >/dev/null; do sleep 0.05; done
}

# offer_updates [NAME...]: has the apt mirror offer just these updates.
offer_updates() {
	local update indexes=("$CACHE/files/debian/Packages")
	for update; do
		indexes+=("$CACHE/files/debian-updates/$update/Packages")
		[[ -f ${indexes[-1]} ]] || die "there is no update of '$update': 'lab build --vm' makes those of hostname, containerd, haproxy and kernel"
	done
	mirror_off files
	cat "${indexes[@]}" >"$RUN/Packages" # also with no updates, since apt fetches only an index that is newer than its own
	mirror_on files
}

stop_network() {
	[[ -e /run/netns/$NAME ]] || return 0
	ip netns pids "$NAME" | xargs -r kill || true # one may have ended meanwhile
	ip netns del "$NAME"
}

# port HOST: the name of the bridge's end of the host's cable.
port() {
	local address
	address=$(address "$1")
	echo "h${address##*.}"
}

mac() { printf '02:00:00:00:00:%02x' "${1##*.}"; }

# filter on|off: as a cloud's network does, drops what a host sends or announces from an IPv4 address that is not its own.
filter() {
	local file rules=
	in_lab nft 'add table bridge cloud; delete table bridge cloud'
	[[ $1 == on ]] || return 0
	for file in "$RUN"/hosts/*/address; do
		rules+="iifname $(port "$(basename "${file%/address}")") jump { ip saddr != $(<"$file") drop; arp saddr ip != { 0.0.0.0, $(<"$file") } drop; };"
	done
	in_lab nft "table bridge cloud { chain sources { type filter hook prerouting priority 0; $rules }; }"
}

# plug HOST: gives the host a new network namespace on the bridge.
plug() {
	local netns=$NAME-$1 address
	address=$(address "$1")
	ip netns add "$netns"
	in_lab ip link add "$(port "$1")" type veth peer name eth0 netns "$netns"
	in_lab ip link set "$(port "$1")" master br0 up
	ip -n "$netns" link set lo up
	ip -n "$netns" link set eth0 address "$(mac "$address")" up
	ip -n "$netns" addr add "$address/24" dev eth0
	ip -n "$netns" route add default via "$GATEWAY" # the gateway has no route out
	ip -n "$netns" addr add "$NET6:${address##*.}/64" dev eth0 nodad
	ip -n "$netns" route add default via "$NET6:1"
}

unplug() {
	in_lab ip link del "$(port "$1")" 2>/dev/null || true
	ip netns del "$NAME-$1"
}
