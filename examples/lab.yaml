# The cluster of `make demo`: two balancers with a virtual address, three control planes and a worker,
# on the hosts of tests/lab. The demo copies this file into the folder that holds the lab's key.
cluster_name: demo.example.com
node_defaults:
  username: admin
  keyfile: id_ed25519
  known_hosts: known_hosts
nodes:
  - {name: lb1, internal_address: 192.0.2.11, roles: [balancer]}
  - {name: lb2, internal_address: 192.0.2.12, roles: [balancer]}
  - {name: cp1, internal_address: 192.0.2.13, roles: [control-plane]}
  - {name: cp2, internal_address: 192.0.2.14, roles: [control-plane]}
  - {name: cp3, internal_address: 192.0.2.15, roles: [control-plane]}
  - {name: w1, internal_address: 192.0.2.16, roles: [worker]}
vrrp_ips: [192.0.2.250]
plugins:
  routed: {install: true}
services:
  kubeadm:
    kubernetesVersion: v1.34.3
  # The rest is what hosts that share one kernel need.
  cri:
    containerdConfig:
      plugins."io.containerd.grpc.v1.cri": {restrict_oom_score_adj: true}
  kubeadm_flags:
    ignorePreflightErrors: SystemVerification
  kubeadm_kubelet:
    featureGates: {KubeletInUserNamespace: true}
    imageGCHighThresholdPercent: 100
    evictionHard: {nodefs.available: 0%, imagefs.available: 0%}
    failCgroupV1: false
