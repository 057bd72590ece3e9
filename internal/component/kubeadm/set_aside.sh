# shellcheck shell=sh
# Stops a node's kubelet and pods, and saves what a restore replaces under the folder $1, each at its own path.
# $2 and $3, unless empty, are the folders of etcd's data as it will be and as it was, which lose that data.
# The rest are files outside /etc/kubernetes. Prints "saved" if there was anything.
aside=$1 data=$2 former=$3
shift 3

systemctl stop kubelet.service
cri() { crictl --runtime-endpoint unix:///run/containerd/containerd.sock --timeout 30s "$@"; }
# A sandbox whose network cannot be torn down still has its containers killed.
cri rmp --all --force >/dev/null 2>&1 || true
running=$(cri ps --quiet)
if [ -n "$running" ]; then
	echo "these containers could not be stopped: $running" >&2
	exit 1
fi

install -d -m 700 "${aside%/*}" "$aside"
if [ -e /etc/kubernetes/kubelet.conf ] || [ -e /etc/kubernetes/pki/ca.crt ]; then
	set -- /etc/kubernetes "$@"
fi
for path; do
	if [ -e "$path" ]; then
		mkdir -p "$aside${path%/*}"
		cp -pRH "$path" "$aside$path"
	fi
done
# These go first, so that a power cut cannot start an etcd with no data.
for component in kube-apiserver kube-controller-manager kube-scheduler; do
	rm -f "/etc/kubernetes/manifests/$component.yaml"
done
[ -z "$data$former" ] || rm -f /etc/kubernetes/manifests/etcd.yaml
# The folder itself may be a mount point, so its entries move.
for folder in "$data" "$former"; do
	[ -n "$folder" ] || continue
	for entry in "$folder"/* "$folder"/.[!.]* "$folder"/..?*; do
		if [ ! -e "$entry" ] || [ "${entry##*/}" = lost+found ]; then
			continue
		fi
		# Any folder but kubeadm's is the user's choice, and may hold other things.
		[ "$folder" = /var/lib/etcd ] || [ "$entry" = "$folder/member" ] || continue
		mounts=
		[ -L "$entry" ] || [ ! -d "$entry" ] || mounts=$(enter_tree "$entry" && mounts_here)
		if [ -z "$mounts" ]; then # to another disk, mv would empty a mount
			mkdir -p "$aside$folder"
			mv "$entry" "$aside$folder/"
		elif [ "$entry" = "$folder/member" ]; then
			echo "$entry is or holds a mount, so it cannot be set aside; unmount that" >&2
			exit 1
		fi
	done
done
sync
rmdir "$aside" 2>/dev/null || echo saved
