# shellcheck shell=sh
# Stops a node's kubelet and pods and deletes what it holds of a cluster. Programs, images and patches stay.
# It asks nothing of the cluster, which may be gone.
# $1 is "all" or "keep-manifests"; the rest are more folders with etcd's data.
# With EXTERNAL_ETCD set, no data of any etcd goes, nor the files that it lists, one to a line.
scope=$1
shift

# The user's own files stay too: a node that joins again needs them.
kept=$(printf '%s\n' "${EXTERNAL_ETCD-}" && { cat /var/lib/installer/owned/files 2>/dev/null || true; })
delete_files() {
	[ -d "$1" ] || return 0
	while IFS= read -r path; do
		[ ! -e "$path" ] || set -- "$@" ! -samefile "$path"
	done <<-END
		$kept
	END
	top=$1
	shift
	find "$top/" -xdev -mindepth 1 ! -type d "$@" -delete
}
empty() {
	delete_files "$1"
	[ ! -d "$1" ] || find "$1/" -xdev -mindepth 1 -type d -empty -delete
}

systemctl stop kubelet.service 2>/dev/null || true
[ "$scope" = keep-manifests ] || delete_files /etc/kubernetes/manifests -name '*.yaml'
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
if [ -z "${EXTERNAL_ETCD+set}" ]; then
	# These are the user's choice and may hold other things, so only what etcd made goes.
	for folder; do
		[ -z "$folder" ] || rm -rf -- "${folder:?}/member"
	done
	empty /var/lib/etcd
	empty /etc/kubernetes/pki
else
	delete_files /etc/kubernetes/pki ! -path '*/pki/etcd/*' # an etcd on this host may have its own keys there
fi
empty /var/lib/kubelet
empty /etc/kubernetes/tmp
cd /etc/kubernetes 2>/dev/null || exit 0
rm -f admin.conf super-admin.conf controller-manager.conf scheduler.conf kubelet.conf bootstrap-kubelet.conf installer-kubeadm.yaml installer-discovery.conf
