# shellcheck shell=bash
# The cluster.yaml of lab hosts. Sourced by lab.

# inventory VERSION HOST...: lb* are balancers, cp* control planes, all* both and workers too, the rest workers.
inventory() {
	local version=$1 host roles address network
	shift
	case ${NETWORK:=routed} in
	routed) network='{install: true}' ;;
	calico) network='{install: true, version: v3.28.5}' ;;
	cilium) # with no Envoy, and without the capabilities that a host on a shared kernel lacks
		network='{install: true, version: 1.19.7, values: {envoy: {enabled: false}, l7Proxy: false, securityContext: {capabilities: {'
		network+='ciliumAgent: [CHOWN, KILL, NET_ADMIN, NET_RAW, IPC_LOCK, SYS_ADMIN, DAC_OVERRIDE, FOWNER, SETGID, SETUID], '
		network+='cleanCiliumState: [NET_ADMIN, SYS_ADMIN]}}}}'
		;;
	flannel) network='{install: true, version: v0.28.10}' ;;
	*) die "NETWORK is routed, calico, cilium or flannel" ;;
	esac
	cat <<-END
		cluster_name: $NAME.example.com
		node_defaults:
		  username: admin
		  keyfile: $RUN/id_ed25519
		  known_hosts: $RUN/known_hosts
		nodes:
	END
	for host; do
		case $host in
		lb*) roles=balancer ;; cp*) roles=control-plane ;; all*) roles="balancer, control-plane, worker" ;; *) roles=worker ;;
		esac
		address=$(address "$host")
		echo "  - {name: $host, internal_address: $address, roles: [$roles]}"
	done
	[[ " $*" == *" lb2"* || " $*" == *" all"* ]] && echo "vrrp_ips: [$NET.250]"
	cat <<-END
		registry:
		  endpoints: ["http://$GATEWAY:5000"]
		  mirror_registry: $GATEWAY:5000
		downloads:
		  kubernetes: http://$GATEWAY:8080/release
		  containerd: http://$GATEWAY:8080/containerd
		  runc: http://$GATEWAY:8080/runc
		plugins:
		  $NETWORK: $network
		services:
		  kubeadm:
		    kubernetesVersion: v$version
		  thirdparties:
		    /usr/bin/crictl.tar.gz:
		      source: http://$GATEWAY:8080/cri-tools/v1.34.0/crictl-v1.34.0-linux-\${arch}.tar.gz
	END
	settings "$version" "$@"
}

# settings VERSION HOST...: the keys under `services` for the hosts that share the machine's kernel and disk.
# A virtual machine gets none of them, but for one of containerd 1.7.
settings() {
	local version=$1 host shared=() machines=() line
	local kubelet=('featureGates: {KubeletInUserNamespace: true}' 'imageGCHighThresholdPercent: 100'
		'evictionHard: {nodefs.available: 0%, imagefs.available: 0%}')
	shift
	for host; do
		if is_vm "$host"; then machines+=("$host"); elif [[ $host != lb* ]]; then shared+=("$host"); fi
	done
	if [[ ! -f /sys/fs/cgroup/cgroup.controllers ]] && dpkg --compare-versions "$version" ge 1.34; then
		kubelet+=('failCgroupV1: false') # from 1.35, which a cluster must be ready for
	fi
	echo '  # The rest is what hosts that share one kernel need.'
	if [[ ! -e /proc/config.gz ]]; then # kubeadm cannot examine such a kernel
		printf '  kubeadm_flags:\n    ignorePreflightErrors: SystemVerification\n'
	fi
	# Before 1.34 the hosts get containerd 1.7, in which an imported file replaces all of a plugin's settings.
	if ((${#machines[@]} == 0)) || dpkg --compare-versions "$version" lt 1.34; then
		printf '  cri:\n    containerdConfig:\n      plugins."io.containerd.grpc.v1.cri": {restrict_oom_score_adj: true}\n'
	else
		printf '  cri:\n    containerdConfig:\n      imports: [/etc/lab/containerd.toml*]\n' # a file that only those hosts have
	fi
	if ((${#machines[@]} == 0)); then
		printf '  kubeadm_kubelet:\n'
		printf '    %s\n' "${kubelet[@]}"
		return
	fi
	printf -v line '%s, ' "${shared[@]}"
	printf '  kubeadm_patches:\n    kubelet:\n      - nodes: [%s]\n        patch:\n' "${line%, }"
	printf '          %s\n' "${kubelet[@]}"
}
