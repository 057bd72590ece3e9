# shellcheck shell=sh
# Prints pairs of a name and a text, each ended by a NUL. $1 is the kubelet's configuration, $2 containerd's program
# and $3 its configuration.
pair() { printf '%s\0%s\0' "$1" "$2"; }
file() { [ ! -f "$2" ] || pair "$1" "$(cat -- "$2")"; }
names() { [ ! -d "$2" ] || pair "$1" "$(ls -- "$2")"; }

pair hostname "$(uname -n)"
names static-pods /etc/kubernetes/manifests
names patches /etc/kubernetes/patches
names networks /etc/cni/net.d
file keepalived /etc/keepalived/keepalived.conf
[ ! -f /etc/haproxy/haproxy.cfg ] || pair haproxy yes
file kubelet "$1"
file containerd "$3"
pair containerd-defaults "$("$2" config default 2>/dev/null)"
! systemctl show --property=Environment containerd.service 2>/dev/null | grep -qi 'https*_proxy=[^ ]' || pair proxy yes

pair neighbours "$(ip neighbour show 2>/dev/null)"

# With no config_path, containerd reads no hosts.toml, whatever is left in the usual folder.
folders=$({ "$2" --config "$3" config dump 2>/dev/null || cat -- "$3" 2>/dev/null; } |
	sed -En "s|.*[ .]config_path *= *[\"']([^\"']+).*|\\1|p; s|^config_path *= *[\"']([^\"']+).*|\\1|p" | tr '\n' :)
IFS=:
for folder in $folders; do
	for hosts in "$folder"/*/hosts.toml; do
		registry=${hosts%/*}
		file "registry ${registry##*/}" "$hosts"
	done
done
