# shellcheck shell=sh
# Stops a node's kubelet and pods and deletes what it holds of a cluster. Programs, images, patches and other people's
# static Pods stay. It asks nothing of the cluster, which may be gone.
# $1 is the data folder of the cluster's own etcd, or empty if the host has none.
# $EXTERNAL_ETCD lists more files that stay, one to a line.
data=$1

# The user's own files stay too: a node that joins again needs them.
kept=$(printf '%s\n' "${EXTERNAL_ETCD-}" && { cat /var/lib/installer/owned/files 2>/dev/null || true; })
empty_but_kept() {
	[ $# -gt 1 ] || set -- "$1" -false
	while IFS= read -r path; do
		[ ! -e "$path" ] || set -- "$@" -o -samefile "$path"
	done <<-END
		$kept
	END
	empty_tree "$@"
}

systemctl stop kubelet.service 2>/dev/null || true
for component in kube-apiserver kube-controller-manager kube-scheduler; do
	rm -f "/etc/kubernetes/manifests/$component.yaml"
done
if command -v crictl >/dev/null && [ -S /run/containerd/containerd.sock ]; then
	# A sandbox whose network cannot be torn down still has its containers killed.
	crictl --runtime-endpoint unix:///run/containerd/containerd.sock --timeout 30s rmp --all --force >/dev/null 2>&1 || true
fi

unmount_below /var/lib/kubelet
case $data in
'') ;;
/var/lib/etcd) empty_but_kept "$data" ;;
*) remove_tree "$data/member" ;; # this folder is the user's choice and may hold other things
esac
if [ -n "$data" ]; then
	empty_but_kept /etc/kubernetes/pki
else
	empty_but_kept /etc/kubernetes/pki -path ./etcd # another etcd on this host may have its keys there
fi
# The kubelet may have been given a whole disk, on which other folders are somebody's volumes.
empty_but_kept /var/lib/kubelet -type d ! -path './*/*' ! -name pods ! -name pki ! -name plugins ! -name plugins_registry \
	! -name device-plugins ! -name pod-resources ! -name checkpoints ! -name image_manager
empty_but_kept /etc/kubernetes/tmp
cd /etc/kubernetes 2>/dev/null || exit 0
rm -f admin.conf super-admin.conf controller-manager.conf scheduler.conf kubelet.conf bootstrap-kubelet.conf installer-kubeadm.yaml installer-discovery.conf
# This goes last, since it tells a rerun which folder is the cluster's.
[ -z "$data" ] || rm -f manifests/etcd.yaml
