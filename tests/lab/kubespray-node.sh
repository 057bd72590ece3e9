# shellcheck shell=bash disable=SC2154 # by-hand sets the lists of hosts
# What Kubespray puts on a node before kubeadm runs. Sourced by kubespray.sh.

kubespray_system() {
	local host
	{
		echo '# Ansible inventory hosts BEGIN'
		for host in "${planes[@]}" "${workers[@]}"; do echo "$(address "$host") $host.cluster.local $host"; done
		echo '# Ansible inventory hosts END'
	} | on "$1" 'cat >>/etc/hosts'
	on "$1" bash -e <<-'END'
		apt-get update -qq
		DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends iptables conntrack socat ethtool ipset ipvsadm
		useradd --system --shell /sbin/nologin kube
		install -d -o kube /etc/kubernetes /etc/kubernetes/manifests /opt/cni/bin /etc/cni/net.d
		mkdir /etc/kubernetes/ssl
		ln -s /etc/kubernetes/ssl /etc/kubernetes/pki
		printf '%s\n' net.ipv4.ip_forward=1 net.ipv4.ip_local_reserved_ports=30000-32767 net.bridge.bridge-nf-call-{ip,ip6,arp}tables=1 \
			kernel.keys.root_maxbytes=25000000 kernel.keys.root_maxkeys=1000000 kernel.panic=10 kernel.panic_on_oops=1 \
			vm.overcommit_memory=1 vm.panic_on_oom=0 >>/etc/sysctl.conf
		sysctl -qp
	END
}

# No package owns these. containerd and runc are Debian's builds, taken out of theirs.
kubespray_programs() {
	local program
	for program in kubeadm kubelet; do fetch "$1" $program; done
	[[ $1 != cp* ]] || fetch "$1" kubectl
	on "$1" bash -e <<-END
		curl -fsS $FILES/cri-tools/v1.34.0/crictl-v1.34.0-linux-amd64.tar.gz | tar -C /usr/local/bin -xz
		mkdir /tmp/releases
		cd /tmp/releases
		apt-get download -qq -o APT::Sandbox::User=root containerd runc
		for package in *.deb; do dpkg-deb -x "\$package" .; done
		install usr/bin/containerd usr/bin/containerd-shim-runc-v2 usr/bin/ctr usr/sbin/runc /usr/local/bin/
		rm -r /tmp/releases
	END
}

kubespray_containerd() {
	local pause cri='plugins."io.containerd.grpc.v1.cri"'
	pause=$(pause_image "$1")
	put "$1" /etc/containerd/config.toml 640 <<-END
		version = 2
		root = "/var/lib/containerd"
		state = "/run/containerd"
		oom_score = 0
		[grpc]
		  max_recv_message_size = 16777216
		  max_send_message_size = 16777216
		[debug]
		  address = ""
		  level = "info"
		[metrics]
		  address = ""
		  grpc_histogram = false
		[$cri]
		  sandbox_image = "$pause"
		  max_container_log_line_size = -1
		  enable_unprivileged_ports = false
		  disable_hugetlb_controller = true
		  image_pull_progress_timeout = "5m"
		  restrict_oom_score_adj = true
		[$cri.containerd]
		  default_runtime_name = "runc"
		  snapshotter = "overlayfs"
		  discard_unpacked_layers = true
		[$cri.containerd.runtimes.runc]
		  runtime_type = "io.containerd.runc.v2"
		  runtime_engine = ""
		  runtime_root = ""
		  base_runtime_spec = "/etc/containerd/cri-base.json"
		[$cri.containerd.runtimes.runc.options]
		  systemdCgroup = true
		  binaryName = "/usr/local/bin/runc"
		[$cri.registry]
		  config_path = "/etc/containerd/certs.d"
	END
	put "$1" "/etc/containerd/certs.d/$REGISTRY/hosts.toml" 640 <<-END
		server = "https://$REGISTRY"
		[host."http://$REGISTRY"]
		  capabilities = ["pull", "resolve"]
		  skip_verify = false
	END
	printf '%s-endpoint: unix:///var/run/containerd/containerd.sock\n' runtime image | put "$1" /etc/crictl.yaml
	put "$1" /etc/systemd/system/containerd.service <<-END
		[Service]
		Type=notify
		ExecStart=/usr/local/bin/containerd
		Delegate=yes
		KillMode=process
		Restart=always
		LimitNOFILE=infinity
		TasksMax=infinity
		[Install]
		WantedBy=multi-user.target
	END
	# Kubespray allows 65535 open files, which a host that shares the machine's kernel may not have.
	on "$1" "ctr oci spec | sed 's/: 1024/: 16384/' >/etc/containerd/cri-base.json && systemctl enable --now containerd"
}

# The kubelet reads neither of the files that kubeadm writes to /var/lib/kubelet.
kubespray_kubelet() {
	local address reserved='{cpu: 100m, memory: 256Mi}'
	address=$(address "$1")
	[[ $1 != cp* ]] || reserved='{cpu: 200m, memory: 512Mi}'
	put "$1" /etc/kubernetes/kubelet-config.yaml 600 <<-END
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		address: $address
		authentication:
		  anonymous: {enabled: false}
		  webhook: {enabled: true}
		  x509: {clientCAFile: /etc/kubernetes/ssl/ca.crt}
		authorization: {mode: Webhook}
		cgroupDriver: systemd
		clusterDNS: [$CLUSTER_DNS]
		clusterDomain: cluster.local
		containerLogMaxFiles: 5
		containerLogMaxSize: 10Mi
		eventRecordQPS: 50
		failSwapOn: True
		healthzBindAddress: 127.0.0.1
		healthzPort: 10248
		kubeReserved: $reserved
		kubeletCgroups: /system.slice/kubelet.service
		maxParallelImagePulls: 1
		maxPods: 110
		nodeStatusUpdateFrequency: 10s
		podPidsLimit: -1
		protectKernelDefaults: true
		readOnlyPort: 0
		resolvConf: /etc/resolv.conf
		rotateCertificates: true
		shutdownGracePeriod: 60s
		shutdownGracePeriodCriticalPods: 20s
		staticPodPath: /etc/kubernetes/manifests
		featureGates: {KubeletInUserNamespace: true}
		imageGCHighThresholdPercent: 100
		evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
	END
	put "$1" /etc/kubernetes/kubelet.env 600 <<-END
		KUBE_LOG_LEVEL="--v=2"
		KUBELET_ADDRESS="--node-ip=$address"
		KUBELET_HOSTNAME="--hostname-override=$1"
		KUBELET_ARGS="--bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf \\
		--config=/etc/kubernetes/kubelet-config.yaml \\
		--kubeconfig=/etc/kubernetes/kubelet.conf \\
		--container-runtime-endpoint=unix:///var/run/containerd/containerd.sock \\
		--runtime-cgroups=/system.slice/containerd.service \\
		 "
		KUBELET_CLOUDPROVIDER=""
		PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin
	END
	put "$1" /etc/systemd/system/kubelet.service 600 <<-'END'
		[Unit]
		After=containerd.service
		Wants=containerd.service
		[Service]
		EnvironmentFile=-/etc/kubernetes/kubelet.env
		ExecStart=/usr/local/bin/kubelet \
		  $KUBE_LOG_LEVEL $KUBELET_ADDRESS $KUBELET_HOSTNAME \
		  $KUBELET_ARGS $KUBELET_CLOUDPROVIDER
		Restart=always
		RestartSec=10s
		[Install]
		WantedBy=multi-user.target
	END
	on "$1" systemctl enable kubelet
}

# A worker's way to the API servers. A control plane has its own on that port.
kubespray_proxy() {
	local host
	{
		cat <<-END
			global
			  maxconn 4000
			defaults
			  timeout connect 30s
			  timeout client 5m
			  timeout server 15m
			frontend healthz
			  bind 0.0.0.0:8081
			  mode http
			  monitor-uri /healthz
			frontend kube_api_frontend
			  bind 127.0.0.1:6443
			  mode tcp
			  default_backend kube_api_backend
			backend kube_api_backend
			  mode tcp
			  balance leastconn
			  option redispatch
			  option httpchk GET /healthz
			  default-server inter 15s rise 2 fall 2
		END
		for host in "${planes[@]}"; do echo "  server $host $(address "$host"):6443 check check-ssl verify none"; done
	} | put "$1" /etc/haproxy/haproxy.cfg
	put "$1" /etc/kubernetes/manifests/haproxy.yml 640 <<-END
		apiVersion: v1
		kind: Pod
		metadata:
		  name: haproxy
		  namespace: kube-system
		  labels: {k8s-app: kube-haproxy}
		spec:
		  hostNetwork: true
		  priorityClassName: system-node-critical
		  containers:
		    - name: haproxy
		      image: $REGISTRY/haproxy
		      imagePullPolicy: IfNotPresent
		      readinessProbe: {httpGet: {path: /healthz, port: 8081}}
		      volumeMounts: [{name: etc-haproxy, mountPath: /usr/local/etc/haproxy/, readOnly: true}]
		  volumes: [{name: etc-haproxy, hostPath: {path: /etc/haproxy}}]
	END
}
