# shellcheck shell=sh
# Stops a node's kubelet and pods and deletes what it holds of a cluster. Programs, images and patches stay.
# It asks nothing of the cluster, which may be gone.
# $1 is "all" or "keep-manifests"; the rest are more folders with etcd's data.
scope=$1
shift
systemctl stop kubelet.service 2>/dev/null || true
[ "$scope" = keep-manifests ] || rm -f /etc/kubernetes/manifests/*.yaml
if command -v crictl >/dev/null && [ -S /run/containerd/containerd.sock ]; then
	# A sandbox whose network cannot be torn down still has its containers killed.
	crictl --runtime-endpoint unix:///run/containerd/containerd.sock --timeout 30s rmp --all --force >/dev/null 2>&1 || true
fi

# A volume that stayed mounted would lose its data to the rm below, so failing to unmount one stops the script.
findmnt --raw --noheadings --output TARGET | grep '^/var/lib/kubelet/' | sort -r | while read -r target; do
	umount "$(printf '%b' "$target")" || exit
done
if findmnt --raw --noheadings --output TARGET | grep '^/var/lib/kubelet/' >&2; then
	echo "these are still mounted" >&2
	exit 1
fi
# These are the user's choice and may hold other things, so only what etcd made goes.
for folder; do
	[ -z "$folder" ] || rm -rf -- "${folder:?}/member"
done
for folder in /var/lib/kubelet /var/lib/etcd /etc/kubernetes/pki /etc/kubernetes/tmp; do
	[ ! -d "$folder" ] || find "$folder/" -xdev -mindepth 1 -delete
done
cd /etc/kubernetes 2>/dev/null || exit 0
rm -f admin.conf super-admin.conf controller-manager.conf scheduler.conf kubelet.conf bootstrap-kubelet.conf installer-kubeadm.yaml installer-discovery.conf
