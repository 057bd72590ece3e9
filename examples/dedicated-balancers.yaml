# yaml-language-server: $schema=../schema/cluster.schema.json
# Two balancers of their own, a bastion, private mirrors, and settings for some nodes only.
cluster_name: prod.example.com

values:
  mirror: mirror.example.com

gateway_nodes:
  - {name: bastion, address: bastion.example.com, username: jump}

node_defaults:
  username: admin
  keyfile: ~/.ssh/id_ed25519
  gateway: bastion

nodes:
  - {name: lb-1, internal_address: 192.0.2.6, roles: [balancer]}
  - {name: lb-2, internal_address: 192.0.2.7, roles: [balancer]}
  - {name: cp-1, internal_address: 192.0.2.11, roles: [control-plane]}
  - {name: cp-2, internal_address: 192.0.2.12, roles: [control-plane]}
  - {name: cp-3, internal_address: 192.0.2.13, roles: [control-plane]}
  - {name: worker-1, internal_address: 192.0.2.21, roles: [worker]}
  - {name: worker-2, internal_address: 192.0.2.22, roles: [worker]}
  - name: batch-1
    internal_address: 192.0.2.31
    roles: [worker]
    labels: {example.com/pool: batch}
    taints: ["example.com/pool=batch:NoSchedule"]

vrrp_ips:
  - ip: 192.0.2.250
    floating_ip: 198.51.100.10

registry:
  endpoints: ["https://{{ values.mirror }}:5000"]
  mirror_registry: "{{ values.mirror }}:5000"

downloads:
  kubernetes: https://{{ values.mirror }}/kubernetes/release

rollout:
  max_unavailable: 2
  drain_timeout: 15m

services:
  kubeadm:
    kubernetesVersion: v1.37.3
    apiServer:
      certSANs: ["api.{{ cluster_name }}"]
      extraArgs:
        event-ttl: 3h
  kubeadm_patches:
    kubelet:
      - nodes: [batch-1]
        patch: {maxPods: 30}
  sysctl:
    vm.max_map_count: {value: 262144, groups: [worker]}
  modprobe:
    debian:
      - "<<": merge
      - {modulename: nfs, groups: [worker]}
