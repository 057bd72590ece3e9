# shellcheck shell=bash disable=SC2154 # by-hand sets the version and the lists of hosts
# What Kubespray gives kubeadm. Sourced by kubespray.sh.

# kubespray_kubeadm HOST CERTIFICATE_KEY: every control plane has these files, but only the first one's reach the cluster.
# So all API servers use the first one's etcd certificate, and kube-proxy's ConfigMap has its name.
kubespray_kubeadm() {
	local host endpoints='' names='' services=10.233.0.0/18 pods=10.233.64.0/18
	for host in "${planes[@]}"; do
		endpoints+=", 'https://$(address "$host"):2379'"
		names+=", $host, $host.cluster.local, $(address "$host")"
	done
	put "$1" /etc/kubernetes/kubescheduler-config.yaml <<-END
		apiVersion: kubescheduler.config.k8s.io/v1
		kind: KubeSchedulerConfiguration
		clientConnection: {kubeconfig: /etc/kubernetes/scheduler.conf}
		leaderElection: {leaseDuration: 15s, renewDeadline: 10s}
	END
	put "$1" /etc/kubernetes/kubeadm-config.yaml 640 <<-END
		apiVersion: kubeadm.k8s.io/v1beta3
		kind: InitConfiguration
		localAPIEndpoint: {advertiseAddress: $(address "$1"), bindPort: 6443}
		certificateKey: '$2'
		nodeRegistration: {name: $1, criSocket: 'unix:///var/run/containerd/containerd.sock'}
		---
		apiVersion: kubeadm.k8s.io/v1beta3
		kind: ClusterConfiguration
		clusterName: cluster.local
		kubernetesVersion: $version
		controlPlaneEndpoint: $(address "$1"):6443
		certificatesDir: /etc/kubernetes/ssl
		imageRepository: $REGISTRY
		dns: {imageRepository: '$REGISTRY/coredns', imageTag: v1.11.1}
		networking: {dnsDomain: cluster.local, serviceSubnet: $services, podSubnet: $pods}
		etcd:
		  external:
		    endpoints: [${endpoints#, }]
		    caFile: $ETCD_SSL/ca.pem
		    certFile: $ETCD_SSL/node-$1.pem
		    keyFile: $ETCD_SSL/node-$1-key.pem
		apiServer:
		  timeoutForControlPlane: 5m0s
		  certSANs: [kubernetes, kubernetes.default, kubernetes.default.svc, kubernetes.default.svc.cluster.local, 10.233.0.1,
		    localhost, 127.0.0.1, lb-apiserver.kubernetes.local$names]
		  extraArgs:
		    allow-privileged: "true"
		    anonymous-auth: "True"
		    apiserver-count: "${#planes[@]}"
		    authorization-mode: Node,RBAC
		    bind-address: 0.0.0.0
		    default-not-ready-toleration-seconds: "300"
		    default-unreachable-toleration-seconds: "300"
		    enable-aggregator-routing: "False"
		    endpoint-reconciler-type: lease
		    etcd-compaction-interval: 5m0s
		    event-ttl: 1h0m0s
		    kubelet-preferred-address-types: InternalDNS,InternalIP,Hostname,ExternalDNS,ExternalIP
		    profiling: "False"
		    request-timeout: 1m0s
		    service-account-lookup: "True"
		    service-cluster-ip-range: $services
		    service-node-port-range: 30000-32767
		    storage-backend: etcd3
		  extraVolumes:
		    - {name: usr-share-ca-certificates, hostPath: /usr/share/ca-certificates, mountPath: /usr/share/ca-certificates, readOnly: true}
		controllerManager:
		  extraArgs:
		    bind-address: 0.0.0.0
		    cluster-cidr: $pods
		    configure-cloud-routes: "false"
		    leader-elect-lease-duration: 15s
		    leader-elect-renew-deadline: 10s
		    node-cidr-mask-size: "24"
		    node-monitor-grace-period: 40s
		    node-monitor-period: 5s
		    profiling: "False"
		    service-cluster-ip-range: $services
		    terminated-pod-gc-threshold: "12500"
		scheduler:
		  extraArgs: {bind-address: 0.0.0.0, config: /etc/kubernetes/kubescheduler-config.yaml, profiling: "False"}
		  extraVolumes:
		    - name: kubescheduler-config
		      hostPath: /etc/kubernetes/kubescheduler-config.yaml
		      mountPath: /etc/kubernetes/kubescheduler-config.yaml
		      readOnly: true
		---
		apiVersion: kubeproxy.config.k8s.io/v1alpha1
		kind: KubeProxyConfiguration
		mode: ipvs
		hostnameOverride: $1
		clusterCIDR: $pods
		clientConnection: {burst: 10, qps: 5, contentType: application/vnd.kubernetes.protobuf}
		configSyncPeriod: 15m0s
		conntrack: {maxPerCore: 32768, min: 131072, tcpCloseWaitTimeout: 1h0m0s, tcpEstablishedTimeout: 24h0m0s}
		healthzBindAddress: 0.0.0.0:10256
		metricsBindAddress: 127.0.0.1:10249
		iptables: {masqueradeBit: 14, syncPeriod: 30s}
		ipvs: {excludeCIDRs: [], scheduler: rr, syncPeriod: 30s}
		nodePortAddresses: []
		oomScoreAdj: -999
		---
		apiVersion: kubelet.config.k8s.io/v1beta1
		kind: KubeletConfiguration
		clusterDNS: [$CLUSTER_DNS]
		featureGates: {KubeletInUserNamespace: true}
	END
}

# kubespray_join HOST FILE TOKEN SETTING
kubespray_join() {
	put "$1" "/etc/kubernetes/$2" 640 <<-END
		apiVersion: kubeadm.k8s.io/v1beta3
		kind: JoinConfiguration
		discovery:
		  bootstrapToken: {apiServerEndpoint: '$(address "$first"):6443', token: '$3', unsafeSkipCAVerification: true}
		nodeRegistration: {name: $1, criSocket: 'unix:///var/run/containerd/containerd.sock'}
		$4
	END
	join "$1" kubeadm join --config "/etc/kubernetes/$2" --ignore-preflight-errors=all
}
