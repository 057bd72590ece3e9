cluster_name: k8s.example.com
cloud_provider: external
vrrp_ips: ["192.0.2.250"]
nodes:
  - {name: cp1, internal_address: "192.0.2.11", roles: [balancer, control-plane, worker]}
  - {name: cp2, internal_address: "192.0.2.12", roles: [control-plane]}
  - {name: w1, internal_address: "192.0.2.21", roles: [worker], taints: ["gpu=yes:NoSchedule", "old:NoSchedule-"]}
services:
  kubeadm:
    apiServer:
      timeoutForControlPlane: 6m
      extraArgs: {audit-log-maxage: 30, tls-cipher-suites: TLS_AES_128_GCM_SHA256}
  kubeadm_kubelet:
    tlsCipherSuites: [TLS_AES_128_GCM_SHA256]
  kubeadm_patches:
    scheduler:
      - {nodes: [cp1], patch: {secure-port: 11259}}
    kubelet:
      - {nodes: [w1], patch: {maxPods: 50}}
  kubeadm_flags:
    skipPhases: [addon/coredns]
