# shellcheck shell=sh
# Prints a "key value" line for each fact. $1 is the installer's state folder; $2, if not empty, is etcd's data folder.
state=$1 data=$2
echo "time $(date +%s.%N)"
(
	set +u
	# shellcheck source=/dev/null
	[ ! -r /etc/os-release ] || . /etc/os-release
	printf 'os %s\nos-like %s\nos-version %s\n' "$ID" "$ID_LIKE" "$VERSION_ID"
)
echo "machine $(uname -m)"
echo "kernel $(uname -r)"
echo "boot-id $(cat /proc/sys/kernel/random/boot_id)"
echo "cpus $(nproc)"
flags=$(grep -s -m 1 "^flags[[:space:]]*:" /proc/cpuinfo) || true
[ -z "$flags" ] || for flag in cx16 lahf_lm pni popcnt sse4_1 sse4_2 ssse3; do
	case "$flags " in *" $flag "*) ;; *) echo "cpu-lacks $flag" ;; esac
done
sed -n 's/^MemTotal: *\([0-9]*\).*/memory-kb \1/p' /proc/meminfo
df -Pk /var/lib | { read -r _ && read -r _ _ _ free _ && echo "free-kb $free"; }
[ -f /sys/fs/cgroup/cgroup.controllers ] || echo cgroup-v1
[ ! -d /run/systemd/system ] || echo systemd
for program in curl ip ss containerd crictl NetworkManager dhclient; do
	! command -v "$program" >/dev/null || echo "program $program"
done
! command -v dnf >/dev/null || ! curl -q --version 2>/dev/null | grep -qw telnet || echo program curl-telnet
! command -v ip >/dev/null || ip -o address show |
	while read -r _ device _ address _; do echo "address $device $address"; done
! command -v ip >/dev/null || for family in 4 6; do
	routes=$(ip -o "-$family" route show table all 2>/dev/null) || continue
	printf '%s\n' "$routes" | grep -q '^default ' || {
		echo "no-default-route $family"
		printf '%s\n' "$routes" | sed -n 's/^\([0-9a-f.:/]*\) .*/route \1/p'
	}
done
! command -v ss >/dev/null || ss -Hltnp |
	while read -r _ _ _ address _ process; do echo "listener $address $process"; done
if [ -f /run/systemd/resolve/resolv.conf ]; then
	stub='^nameserver[[:space:]]*127\.0\.0\.5[34]'
	! grep -qs "$stub" /etc/resolv.conf || echo stub-resolver
	[ ! -e /etc/resolv.conf.installer-original ] || ! grep -q "$stub" /etc/resolv.conf.installer-original ||
		echo stub-set-aside
fi
! grep -Eqs '^nameserver[[:space:]]+(127\.|::1[[:space:]]*$)' /etc/resolv.conf || echo local-resolver
[ ! -e /sys/fs/selinux/enforce ] || echo selinux-loaded
[ ! -f /etc/selinux/config ] || echo selinux-config
[ ! -d /sys/kernel/security/apparmor ] || ! command -v apparmor_parser >/dev/null || echo apparmor
! systemctl is-active --quiet firewalld.service 2>/dev/null || echo firewall firewalld
if command -v ufw >/dev/null && grep -qs '^ENABLED=yes' /etc/ufw/ufw.conf; then
	echo firewall ufw
fi
! grep -qs "^#.*configured 'manage_etc_hosts' as True" /etc/hosts || echo cloud-init-hosts

for feature in "$state"/features/*; do
	[ ! -e "$feature" ] || echo "feature ${feature##*/}"
done
for program in "$state"/staged/v*/kubelet; do
	[ ! -e "$program" ] || echo "staged $(basename "${program%/*}")"
done
[ ! -d "$state/previous/turn-upgrade" ] || echo "mid-upgrade yes"
for record in format cluster inherited joining reboot fenced rotation.json recovery.json; do
	[ ! -f "$state/$record" ] || echo "$record $(cat "$state/$record")"
done
[ ! -f /etc/kubernetes/pki/ca.crt ] || echo "ca $(tr -d '[:space:]' </etc/kubernetes/pki/ca.crt)"
[ ! -f /etc/kubernetes/pki/installer-retired ] || sed 's/^/retired /' /etc/kubernetes/pki/installer-retired
[ ! -f /etc/kubernetes/kubelet.conf ] || echo kubelet-conf
[ ! -f /etc/kubernetes/admin.conf ] || echo admin-conf
running=$(sed -n 's/^ *- --data-dir=//p' /etc/kubernetes/manifests/etcd.yaml 2>/dev/null | tail -n 1)
[ -z "$running" ] || printf 'etcd-pod-folder %s\n' "$running"
[ ! -f /etc/kubernetes/pki/etcd/peer.key ] || echo etcd-peer-key
for folder in /var/lib/etcd "$data" "$running"; do
	[ -z "$folder" ] || [ ! -d "$folder/member" ] || printf 'etcd-data %s\n' "$folder"
done
# Another tool may keep the programs and the kubelet's configuration elsewhere. The unit knows, even while it is stopped.
if [ -f "$state/inherited" ] || { [ ! -f "$state/cluster" ] && [ -f /etc/kubernetes/kubelet.conf ]; }; then
	property() { systemctl show --property="$1" --value kubelet.service 2>/dev/null || true; }
	kubelet=$(property ExecStart | sed -n 's|^{ path=\([^ ]*/kubelet\) .*|\1|p' | tail -n 1)
	for program in kubelet kubeadm kubectl; do
		path=${kubelet%/*}/$program
		[ -x "$path" ] || path=$(command -v "$program") || continue
		echo "program-path $(cd -P "${path%/*}" && pwd)/$program"
	done
	pid=$(property MainPID)
	if [ "${pid:-0}" != 0 ] && words=$(tr '\0' ' ' <"/proc/$pid/cmdline"); then
		printf 'kubelet-command %s\n' "$words"
	else
		printf 'kubelet-command %s\n' "$({
			property ExecStart && property Environment
			property EnvironmentFiles | while read -r file _; do grep -sv '^ *#' "$file" || true; done
		} | tr '\n"' '  ' | sed 's/[A-Z_]*=--/ --/g')"
	fi
fi
