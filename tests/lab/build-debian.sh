# shellcheck shell=bash
# What comes from Debian: the hosts' root file systems, their apt repositories, and the tools inside images. Sourced by build.

SERVER_PACKAGES=systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,procps,curl,ca-certificates,kmod
NODE_PACKAGES=(runc containernetworking-plugins iptables nftables conntrack socat ethtool ipset ipvsadm haproxy keepalived chrony age)

# shellcheck disable=SC2016 # apt expands it
debian_mirror() { apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | sed -n 1p; }

# need_packages PACKAGE...: installs them on this machine.
need_packages() {
	local installed
	installed=$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed || true)
	if ((installed < $#)) || [[ -z $(debian_mirror) ]]; then
		apt-get update -qq
		apt-get install -y -qq --no-upgrade --no-install-recommends "$@" >/dev/null 9>&-
	fi
	MIRROR=$(debian_mirror)
	[[ $MIRROR ]] || die "apt has no Debian repository; the lab needs Debian"
}

# apt_in SUITE/ARCH STATUS_FILE ARGS...: apt-get against one Debian suite, as a system with that dpkg status.
apt_in() {
	local dir=$PARTS/apt/$1 arch=${1#*/} status=$2
	mkdir -p "$dir"/{lists,cache/archives}/partial
	echo "deb [arch=$arch signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $MIRROR ${1%/*} main" >"$dir/sources.list"
	shift 2
	local apt=(apt-get -qq -o Dir::Etc::sourcelist="$dir/sources.list" -o Dir::Etc::sourceparts=- -o Dir::State::lists="$dir/lists"
		-o Dir::Cache="$dir/cache" -o Dir::State::status="$status" -o APT::Sandbox::User=root -o APT::Architecture="$arch")
	[[ $(find "$dir/lists" -name '*Packages*' -mmin -60) ]] || "${apt[@]}" update
	"${apt[@]}" "$@"
}

# unpack SUITE/ARCH FOLDER PACKAGE...: the files of just these packages.
unpack() {
	local suite=$1 dir=$2 deb
	shift 2
	[[ -d $dir ]] && return
	rm -rf "$dir.new"
	mkdir -p "$dir.new"
	(cd "$dir.new" && apt_in "$suite" /dev/null download "$@")
	for deb in "$dir.new"/*.deb; do dpkg-deb -x "$deb" "$dir.new" && rm "$deb"; done
	mv "$dir.new" "$dir"
}

# image_tools ARCH [NAME PACKAGES]: the programs that go into images, with their libraries.
image_tools() {
	local dir=$PARTS/tools-${2:-$1}
	[[ -d $dir ]] && return
	rm -rf --one-file-system "$dir.new"
	mmdebstrap --quiet --variant=extract --arch="$1" --skip=check/qemu \
		--include="${3:-busybox-static,iptables,nftables,conntrack,ipset,iproute2}" bookworm "$dir.new" "$MIRROR"
	mv "$dir.new" "$dir"
}

# The CA of the upstream sites. Only the lab's hosts and `lab run` trust it.
authority() {
	[[ -f $CACHE/ca.crt ]] && return
	openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 -subj /CN=installer-lab \
		-keyout "$CACHE/ca.key" -out "$CACHE/ca.new" 2>/dev/null
	mv "$CACHE"/ca.{new,crt}
}

# bare_server SUITE/ARCH FOLDER REPOSITORY PACKAGES: systemd, sshd and sudo. Everything else is the installer's job.
bare_server() {
	local root=$2 run=() recipe
	recipe="$4 $(cksum <"$CACHE/ca.crt")"
	[[ -f $root/.built && $(<"$root/.built") == "$recipe" ]] && return
	echo "build: root file system of $1"
	if [[ $1 == */arm64 ]]; then
		unpack bookworm/amd64 "$PARTS/qemu-user" qemu-user-static
		run=("$HERE/with-arm64" "$PARTS/qemu-user")
	fi
	rm -rf --one-file-system "$root"
	"${run[@]}" mmdebstrap --quiet --mode=root --variant=apt --arch="${1#*/}" --skip=check/qemu --include="$4" "${1%/*}" "$root" "$MIRROR"
	echo "deb [trusted=yes] http://192.0.2.1:8080/$3 ./" >"$root/etc/apt/sources.list"
	install -m 644 "$CACHE/ca.crt" "$root/usr/local/share/ca-certificates/lab.crt"
	"${run[@]}" chroot "$root" sh -ec '
		update-ca-certificates >/dev/null 2>&1
		useradd -m -s /bin/bash -p "*" admin
		echo "admin ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/admin
		rm /etc/ssh/ssh_host_* /etc/machine-id
		printf "HostKey /etc/ssh/ssh_host_ed25519_key\nAuthorizedKeysFile /etc/ssh/authorized_keys.d/all\n" >/etc/ssh/sshd_config.d/lab.conf
		systemctl mask apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer e2scrub_reap.service fstrim.timer 2>/dev/null'
	echo "$recipe" >"$root/.built"
}

# shared_kernel ROOTFS: switches off what would reach for the machine's own kernel.
shared_kernel() {
	systemctl --quiet --root "$1" mask console-getty.service getty-static.service systemd-modules-load.service systemd-binfmt.service \
		proc-sys-fs-binfmt_misc.automount sys-kernel-config.mount sys-kernel-debug.mount sys-kernel-tracing.mount
	install -D -m 644 /dev/stdin "$1/etc/lab/containerd.toml" <<-END
		version = 2
		plugins."io.containerd.grpc.v1.cri".restrict_oom_score_adj = true
	END
}

# repository SUITE/ARCH ROOTFS NAME PACKAGE...: the apt repository of that system's hosts. containerd 1.7 is Debian 13's, and runs on 12's libc.
repository() {
	local suite=$1 rootfs=$2 dir=$CACHE/files/$3 package
	shift 3
	[[ -f $dir/.built && $(<"$dir/.built") == "$*" ]] && return
	echo "build: apt repository of $suite"
	mkdir -p "$dir"
	for package; do # one by one, since some conflict
		apt_in "$suite" "$rootfs/var/lib/dpkg/status" install -y --download-only --no-install-recommends "$package"
	done
	cp "$PARTS/apt/$suite"/cache/archives/*.deb "$dir/"
	(cd "$dir" && apt_in "trixie/${suite#*/}" /dev/null download containerd && dpkg-scanpackages . >Packages.new 2>/dev/null && mv Packages{.new,})
	echo "$*" >"$dir/.built"
}

debian_12() {
	bare_server bookworm/amd64 "$CACHE/rootfs" debian "$SERVER_PACKAGES"
	shared_kernel "$CACHE/rootfs"
	repository bookworm/amd64 "$CACHE/rootfs" debian "${NODE_PACKAGES[@]}" tcsh libfaketime snoopy ufw tinyproxy systemd-timesyncd unzip
	image_tools amd64
}

debian_13() {
	bare_server trixie/amd64 "$CACHE/rootfs-13" debian-13 "$SERVER_PACKAGES"
	shared_kernel "$CACHE/rootfs-13"
	repository trixie/amd64 "$CACHE/rootfs-13" debian-13 "${NODE_PACKAGES[@]}" containerd firewalld
}

# virtual_machine ARCH: a root file system with Debian's cloud kernel, which finds an NVMe disk with no initrd.
virtual_machine() {
	local root=$CACHE/rootfs-vm-$1 repository=debian emulator=qemu-system-x86 kernel
	[[ $1 == amd64 ]] || repository=debian-$1 emulator=qemu-system-arm
	need_packages "$emulator" e2fsprogs kmod
	bare_server "bookworm/$1" "$root" "$repository" "$SERVER_PACKAGES,udev,apparmor,systemd-resolved"
	[[ $1 == amd64 ]] || repository "bookworm/$1" "$root" "$repository" "${NODE_PACKAGES[@]}"
	[[ -f $root/.kernel ]] && return
	kernel=$(cloud_kernels "$1" | sed -n 1p)
	unpack "bookworm/$1" "$PARTS/linux-$kernel" "linux-image-$kernel"
	rm -rf --one-file-system "${root:?}"/boot/* "$root/usr/lib/modules"
	cp -a "$PARTS/linux-$kernel/boot" "$root/"
	cp -a "$PARTS/linux-$kernel/lib/modules" "$root/usr/lib/"
	depmod -b "$root" "$kernel"
	systemctl --quiet --root "$root" enable systemd-networkd.service
	ln -sf "boot/vmlinuz-$kernel" "$root/vmlinuz"
	if [[ $1 == amd64 ]]; then
		kernel_metapackage "$PARTS/lab-kernel.deb" "$kernel" kmod
		dpkg --root "$root" --log /dev/null --install "$PARTS/lab-kernel.deb" >/dev/null
	fi
	echo "$kernel" >"$root/.kernel"
}

# cloud_kernels ARCH: prints the last two releases of Debian's cloud kernel. A virtual machine starts with the older.
cloud_kernels() {
	apt_in "bookworm/$1" /dev/null download --print-uris "?name(^linux-image-6[.]1[.]0-[0-9]+-cloud-$1$)" |
		grep -oP ' linux-image-\K[^_]+' | sort -uV | tail -n 2
}

# kernel_metapackage FILE RELEASE DEPENDS: brings new kernels as Debian's own does, and spares them an initramfs.
kernel_metapackage() {
	local tree=$PARTS/lab-kernel
	install -D -m 644 /dev/stdin "$tree/DEBIAN/control" <<-END
		Package: lab-kernel
		Version: ${2%-cloud-*}
		Architecture: all
		Maintainer: none
		Depends: $3
		Provides: linux-initramfs-tool
		Description: The kernel of the lab's virtual machines
	END
	dpkg-deb --build "$tree" "$1" >/dev/null
}

# The amd64 machines' GRUB. It boots /vmlinuz of their own disk, a link that a kernel's package moves to itself.
boot_loader() {
	local grub=$PARTS/grub
	[[ -f $CACHE/grub.img ]] && return
	need_packages libdevmapper1.02.1
	unpack bookworm/amd64 "$grub" grub-common grub-pc-bin
	printf 'linux (hd0)/vmlinuz %s console=ttyS0\nboot\n' "$KERNEL_ARGUMENTS" >"$grub/boot.cfg"
	"$grub/usr/bin/grub-mkimage" -O i386-pc -d "$grub/usr/lib/grub/i386-pc" -p '(hd0)' -c "$grub/boot.cfg" -o "$CACHE/grub.new" biosdisk ext2 linux boot
	mv "$CACHE"/grub.{new,img}
}

# repack DEB FOLDER: the same files under a higher version, packed to be quick to unpack.
repack() {
	local tree=$PARTS/repack
	rm -rf --one-file-system "$tree"
	dpkg-deb --raw-extract "$1" "$tree"
	sed -i '/^Version:/s/$/+lab1/' "$tree/DEBIAN/control"
	dpkg-deb -Zzstd -z1 --build "$tree" "$2" >/dev/null
	rm -rf --one-file-system "$tree"
}

# What `lab updates on` adds to the repository of Debian 12 on amd64: a folder and an index for each update.
updates() {
	local dir=$CACHE/files/debian-updates kernel name
	[[ -f $dir/.built && $(<"$dir/.built") == "$(<"$CACHE/rootfs-vm-amd64/.kernel")" ]] && return
	echo "build: updates"
	kernel=$(cloud_kernels amd64 | tail -n 1)
	[[ $kernel != "$(<"$CACHE/rootfs-vm-amd64/.kernel")" ]] || die "Debian has no newer kernel than the virtual machine's $kernel"
	rm -rf --one-file-system "$dir"
	mkdir -p "$dir"/{hostname,containerd,haproxy,kernel}
	(cd "$dir/hostname" && apt_in bookworm/amd64 /dev/null download hostname)
	cp "$CACHE"/files/debian/containerd_*.deb "$dir/containerd/"
	cp "$CACHE"/files/debian/haproxy_*.deb "$dir/haproxy/"
	for name in hostname containerd haproxy; do
		repack "$(find "$dir/$name" -name '*.deb' | sort -V | tail -n 1)" "$dir/$name.deb"
		rm "$dir/$name"/*.deb
		mv "$dir/$name.deb" "$dir/$name/"
	done
	(cd "$dir/kernel" && apt_in bookworm/amd64 /dev/null download "linux-image-$kernel" linux-base)
	kernel_metapackage "$dir/kernel/lab-kernel.deb" "$kernel" "linux-image-$kernel"
	for name in hostname containerd haproxy kernel; do
		(cd "$CACHE/files/debian" && dpkg-scanpackages "../debian-updates/$name" >"$dir/$name/Packages" 2>/dev/null)
	done
	cp "$CACHE/rootfs-vm-amd64/.kernel" "$dir/.built"
}
