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
	crictl --runtime-endpoint unix:///run/containerd/containerd.sock --timeout 30s \
		rmp --all --force >/dev/null 2>&1 || true
fi

# The kubelet may have been given a disk that holds other things, so only the names that it and kubeadm make are ours.
kubelet_folders='pods pki plugins plugins_registry plugin-containers device-plugins pod-resources pods-api checkpoints
	image_manager'
kubelet_files='config.yaml instance-config.yaml kubeadm-flags.env cpu_manager_state memory_manager_state
	dra_manager_state pod_status_manager_state allocated_pods_state actuated_pods_state graceful_node_shutdown_state'
empty_kubelet() {
	set -- ! -path './*/*'
	for name in $kubelet_folders $kubelet_files; do
		set -- "$@" ! -name "$name"
	done
	empty_but_kept /var/lib/kubelet "$@"
	# These may have disks of their own, and the next cluster must not find the old one's pods or keys.
	for name in pods pki; do
		[ -L "/var/lib/kubelet/$name" ] || empty_but_kept "/var/lib/kubelet/$name"
	done
}

for name in $kubelet_folders; do
	[ -L "/var/lib/kubelet/$name" ] || unmount_below "/var/lib/kubelet/$name"
done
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
empty_kubelet
empty_but_kept /etc/kubernetes/tmp
cd /etc/kubernetes 2>/dev/null || exit 0
rm -f admin.conf super-admin.conf controller-manager.conf scheduler.conf kubelet.conf \
	bootstrap-kubelet.conf installer-kubeadm.yaml installer-discovery.conf
# This goes last, since it tells a rerun which folder is the cluster's.
[ -z "$data" ] || rm -f manifests/etcd.yaml
