# shellcheck shell=bash
# A host's life: its identity, its disk and its power. Sourced by lab.

address() {
	[[ -f $RUN/hosts/$1/address ]] || die "no host named '$1': run 'lab up $1' first"
	cat "$RUN/hosts/$1/address"
}

# What outlives the disk: the address and the SSH host key.
create_host() {
	local dir=$RUN/hosts/$1 number
	number=$((11 + $(find "$RUN/hosts" -mindepth 2 -maxdepth 2 -name address | wc -l)))
	mkdir -p "$dir"
	echo "$NET.$number" >"$dir/address"
	ssh-keygen -q -t ed25519 -N '' -C '' -f "$dir/ssh_host_ed25519_key"
	echo "$NET.$number,$NET6:$number $(<"$dir/ssh_host_ed25519_key.pub")" >>"$RUN/known_hosts"
	format_disk "$1"
}

format_disk() {
	local dir=$RUN/hosts/$1
	rm -rf --one-file-system "$dir"/{upper,work,containerd,kubelet}
	mkdir -p "$dir"/{upper/etc/ssh/authorized_keys.d,work,root}
	echo "$1" >"$dir/upper/etc/hostname"
	printf '127.0.0.1 localhost\n' >"$dir/upper/etc/hosts"
	tr -d - </proc/sys/kernel/random/uuid >"$dir/upper/etc/machine-id"
	printf 'nameserver %s\n' "$GATEWAY" >"$dir/upper/etc/resolv.conf"
	install -m 644 "$RUN/id_ed25519.pub" "$dir/upper/etc/ssh/authorized_keys.d/all"
	cp -p "$dir"/ssh_host_ed25519_key{,.pub} "$dir/upper/etc/ssh/"
	if is_vm "$1"; then vm_format "$1"; fi
}

# The calling process's directory in every cgroup hierarchy: hosts nest below it, so its limits bind them.
own_cgroups() {
	local controllers path dir
	while IFS=: read -r _ controllers path; do
		dir=/sys/fs/cgroup/${controllers#name=}
		[[ -z $controllers && -d /sys/fs/cgroup/unified ]] && dir=/sys/fs/cgroup/unified
		[[ -d $dir ]] && echo "$controllers:${dir%/}${path%/}"
	done </proc/self/cgroup
	true
}

create_cgroups() {
	local dir=$RUN/hosts/$1 controllers parent group
	: >"$dir/cgroups"
	while IFS=: read -r controllers parent; do
		group=$parent/$NAME-$1
		mkdir -p "$group"
		if [[ $controllers == cpuset ]]; then
			cat "$parent/cpuset.cpus" >"$group/cpuset.cpus"
			cat "$parent/cpuset.mems" >"$group/cpuset.mems"
		fi
		echo "$group" >>"$dir/cgroups"
	done < <(own_cgroups)
}

# cap HOST PERCENT. The period is short, so that the host is slow rather than stalled.
cap() {
	local group period=20000
	local quota=$((period * $2 / 100))
	if is_vm "$1" || ! init_pid "$1" >/dev/null; then die "$1 is off, or a virtual machine"; fi
	while read -r group; do
		if [[ -f $group/cpu.max ]]; then
			echo "$quota $period" >"$group/cpu.max"
			return
		elif [[ -f $group/cpu.cfs_quota_us ]]; then
			echo "$period" >"$group/cpu.cfs_period_us"
			echo "$quota" >"$group/cpu.cfs_quota_us"
			return
		fi
	done <"$RUN/hosts/$1/cgroups"
	die "the cgroup of $1 has no cpu controller"
}

# Prints the ID of the host's process 1, a grandchild of its supervisor. Fails if the host is off.
init_pid() {
	local file=$RUN/hosts/$1/supervisor pid
	[[ -f $file ]] && pid=$(pgrep -P "$(<"$file")" -x unshare) && pid=$(pgrep -P "$pid") &&
		[[ $(ip netns identify "$pid") == "$NAME-$1" ]] && echo "$pid"
}

# locked FUNCTION HOST: keeps a command and the host's supervisor from switching its power at the same time.
locked() {
	address "$2" >/dev/null
	{
		flock 9
		"$@"
	} 9>"$RUN/hosts/$2/lock"
}

power_on() {
	local dir=$RUN/hosts/$1 supervisor
	if is_vm "$1"; then
		vm_power_on "$1"
		return
	fi
	init_pid "$1" >/dev/null && return
	power_off "$1" # what the last boot left behind
	plug "$1"
	create_cgroups "$1"
	setsid "$HERE/lab" _supervise "$1" </dev/null >>"$dir/boot.log" 2>&1 9>&- &
	supervisor=$!
	echo "$supervisor" >"$dir/supervisor"
	until init_pid "$1" >/dev/null; do
		[[ -e /proc/$supervisor ]] || die "$1 did not start: $(tail -5 "$dir/boot.log")"
		sleep 0.05
	done
}

# Cuts the power: the disk stays.
power_off() {
	local dir=$RUN/hosts/$1 pid group
	if is_vm "$1"; then vm_power_off "$1"; fi
	[[ -e /run/netns/$NAME-$1 ]] || return 0
	if pid=$(init_pid "$1"); then
		kill -KILL "$pid" || true # it may have just ended by itself
		while [[ -e /proc/$pid ]]; do sleep 0.05; done
	fi
	rm -f "$dir/supervisor"
	unplug "$1"
	while read -r group; do find "$group" -depth -type d -exec rmdir {} + 2>/dev/null || true; done <"$dir/cgroups"
}

# Runs one boot of the host, and starts the next if the host asked for a reboot.
supervise() {
	local dir=$RUN/hosts/$1 group status=0 rootfs=$CACHE/rootfs
	[[ $1 != *-13 ]] || rootfs+=-13
	(
		while read -r group; do echo $BASHPID >"$group/cgroup.procs" || exit; done <"$dir/cgroups"
		exec env --default-signal=HUP nsenter --net="/run/netns/$NAME-$1" \
			unshare --fork --pid --mount --uts --ipc --cgroup "$HERE/boot" "$1" "$dir" "$rootfs"
	) || status=$?
	echo "lab: $1 ended with status $status"
	# reboot(2) ends a PID namespace's process 1 with SIGHUP, and unshare passes that on.
	if [[ $status == 129 ]]; then locked power_on_unless_stopped "$1"; fi
}

power_on_unless_stopped() {
	if grep -qsx $$ "$RUN/hosts/$1/supervisor"; then power_on "$1"; fi
}

reimage() {
	power_off "$1"
	format_disk "$1"
	power_on "$1"
}

wait_for_ssh() {
	local address deadline=$((SECONDS + 60))
	address=$(address "$1")
	if is_vm "$1"; then deadline=$((SECONDS + 300)); fi
	while ((SECONDS < deadline)); do
		in_lab bash -c "exec 3<>/dev/tcp/$address/22" 2>/dev/null && return
		sleep 0.1
	done
	die "$1 did not start: $(tail -5 "$RUN/hosts/$1/boot.log")"
}
