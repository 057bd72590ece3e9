# shellcheck shell=bash disable=SC2154 # by-hand sets the version and the lists of hosts
# A cluster laid out as Kubespray 2.26 leaves one, with haproxy as the local proxy and no node-local DNS. Sourced by by-hand.

# shellcheck source=tests/lab/kubespray-node.sh
source "$(dirname "$0")/kubespray-node.sh"
# shellcheck source=tests/lab/kubespray-etcd.sh
source "$(dirname "$0")/kubespray-etcd.sh"
# shellcheck source=tests/lab/kubespray-kubeadm.sh
source "$(dirname "$0")/kubespray-kubeadm.sh"

REGISTRY=192.0.2.1:5000
CLUSTER_DNS=10.233.0.3

# put HOST FILE [MODE]: writes standard input there.
put() { on "$1" "install -D -m ${3:-644} /dev/stdin $2"; }

kubespray_inventory() {
	local host member=0
	echo '[all]'
	for host in "${planes[@]}"; do
		echo "$host ansible_host=$(address "$host") ip=$(address "$host") etcd_member_name=etcd$((++member))"
	done
	for host in "${workers[@]}"; do echo "$host ansible_host=$(address "$host") ip=$(address "$host")"; done
	printf '%s\n' '' '[all:vars]' ansible_user=admin ansible_become=true "ansible_ssh_private_key_file=$("$LABCTL" dir)/id_ed25519" \
		'' '[kube_control_plane]' "${planes[@]}" '' '[etcd:children]' kube_control_plane '' '[kube_node]' "${workers[@]}" \
		'' '[calico_rr]' '' '[k8s_cluster:children]' kube_control_plane kube_node calico_rr
}

# The endpoint is the first control plane, and serves only for joining. From then on each node talks to its own port 6443.
use_local_api() {
	for host in "${planes[@]}"; do
		on "$host" bash -e <<-'END'
			cd /etc/kubernetes
			sed -i 's|server: .*|server: https://127.0.0.1:6443|' {admin,controller-manager,kubelet,scheduler}.conf
			install -D -m 600 admin.conf /root/.kube/config
			crictl ps -q --name 'kube-controller-manager|kube-scheduler' | xargs -r crictl stop
			systemctl restart kubelet
			for port in 10257 10259; do
				curl -fsk -o /dev/null --retry 120 --retry-delay 1 --retry-all-errors https://127.0.0.1:$port/healthz
			done
		END
	done
	for host in "${workers[@]}"; do
		on "$host" "sed -i 's|server: .*|server: https://localhost:6443|' /etc/kubernetes/kubelet.conf && systemctl restart kubelet"
	done
	kube -n kube-system get configmap kube-proxy -o yaml | sed 's|server: .*|server: https://127.0.0.1:6443|' | kubectl replace -f -
	kube -n kube-system delete pods -l k8s-app=kube-proxy
}

# Kubespray deploys CoreDNS itself. Its Service has another name and address than kubeadm's.
own_coredns() {
	on "$first" kubeadm init phase addon coredns --print-manifest --kubernetes-version "$version" --image-repository $REGISTRY/coredns |
		sed "s/^  name: kube-dns$/  name: coredns/; s/clusterIP: .*/clusterIP: $CLUSTER_DNS/; /resourceVersion:/d" | kubectl apply -f -
}

kubespray_install() {
	local token key host
	# shellcheck disable=SC2034 # fetch reads it
	bin=/usr/local/bin
	for host in "${planes[@]}" "${workers[@]}"; do
		step "prepare $host"
		kubespray_system "$host"
		kubespray_programs "$host"
		kubespray_containerd "$host"
		kubespray_kubelet "$host"
	done
	for host in "${workers[@]}"; do kubespray_proxy "$host"; done
	step etcd
	kubespray_etcd

	step "init $first"
	key=$(on "$first" kubeadm certs certificate-key)
	for host in "${planes[@]}"; do kubespray_kubeadm "$host" "$key"; done
	on "$first" kubeadm init --config /etc/kubernetes/kubeadm-config.yaml --ignore-preflight-errors=all --skip-phases=addon/coredns --upload-certs
	token=$(on "$first" kubeadm token create)
	for host in "${planes[@]:1}"; do
		kubespray_join "$host" kubeadm-controlplane.yaml "$token" \
			"controlPlane: {localAPIEndpoint: {advertiseAddress: $(address "$host"), bindPort: 6443}, certificateKey: '$key'}"
	done
	for host in "${workers[@]}"; do
		kubespray_join "$host" kubeadm-client.conf "$token" 'caCertPath: /etc/kubernetes/ssl/ca.crt'
	done
	use_local_api
	step "DNS and pod network"
	own_coredns
	route
}
