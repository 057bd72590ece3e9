# shellcheck shell=bash
# Hosts that are virtual machines under QEMU's software emulation: vm* on amd64, arm* on arm64. Sourced by lab and build.

KERNEL_ARGUMENTS='root=/dev/nvme0n1 rootwait rw net.ifnames=0 quiet mitigations=off'

is_vm() { [[ $1 == vm* || $1 == arm* ]]; }

vm_arch() { if [[ $1 == arm* ]]; then echo arm64; else echo amd64; fi; }

# vm_format HOST: makes a disk of the root file system and the host's own files, with swap on.
vm_format() {
	local dir=$RUN/hosts/$1 rootfs address
	rootfs=$CACHE/rootfs-vm-$(vm_arch "$1") address=$(address "$1")
	[[ -e $rootfs/vmlinuz && ($1 == arm* || -f $CACHE/grub.img) ]] || die "$1 is a virtual machine: run 'lab build' with --vm, or for arm* with --arm64"
	ln -sf ../run/systemd/resolve/stub-resolv.conf "$dir/upper/etc/resolv.conf"
	printf '/dev/nvme0n1 / ext4 defaults 0 0\n/swap none swap sw 0 0\n' >"$dir/upper/etc/fstab"
	install -D -m 644 /dev/stdin "$dir/upper/etc/systemd/network/lab.network" <<-END
		[Match]
		Name=eth0
		[Network]
		Address=$address/24
		Gateway=$GATEWAY
		DNS=$GATEWAY
		Address=$NET6:${address##*.}/64
		Gateway=$NET6:1
	END
	cp -al "$rootfs/." "$dir/root"
	cp -a --remove-destination "$dir/upper/." "$dir/root"
	head -c 64M /dev/zero | tr '\0' '\1' | install -m 600 /dev/stdin "$dir/root/swap" # zeros would become holes, which swapon refuses
	mkswap -q "$dir/root/swap"
	rm -f "$dir/disk"
	mkfs.ext4 -q -d "$dir/root" "$dir/disk" 16G >/dev/null
	rm -rf --one-file-system "$dir/root"
}

# Prints the ID of the host's emulator. Fails if the host is off.
vm_pid() {
	local file=$RUN/hosts/$1/qemu.pid
	[[ -f $file ]] && grep -qszF "$file" "/proc/$(<"$file")/cmdline" && cat "$file"
}

vm_power_on() {
	local dir=$RUN/hosts/$1 address machine
	vm_pid "$1" >/dev/null && return
	vm_power_off "$1"
	address=$(address "$1")
	case $(vm_arch "$1") in
	amd64) machine=(qemu-system-x86_64 -machine q35 -cpu Westmere -kernel "$CACHE/grub.img") ;; # the cheapest with x86-64-v2 and AES
	arm64) machine=(qemu-system-aarch64 -machine virt -cpu cortex-a72 -kernel "$CACHE/rootfs-vm-arm64/vmlinuz" -append "$KERNEL_ARGUMENTS console=ttyAMA0") ;;
	esac
	in_lab ip tuntap add "$(port "$1")" mode tap
	in_lab ip link set "$(port "$1")" master br0 up
	in_lab "${machine[@]}" -accel tcg -smp 2 -m 3G -nodefaults -display none -daemonize -pidfile "$dir/qemu.pid" \
		-chardev "file,id=log,path=$dir/boot.log,append=on" -serial chardev:log -device virtio-rng-pci \
		-drive "file=$dir/disk,format=raw,if=none,id=disk,cache=unsafe" -device nvme,drive=disk,serial=lab \
		-netdev "tap,id=cable,ifname=$(port "$1"),script=no,downscript=no" \
		-device "virtio-net-pci,netdev=cable,romfile=,mac=$(mac "$address")" 9>&-
}

vm_power_off() {
	local pid
	if pid=$(vm_pid "$1"); then
		kill -KILL "$pid" || true
		while vm_pid "$1" >/dev/null; do sleep 0.05; done
	fi
	in_lab ip link del "$(port "$1")" 2>/dev/null || true
}
