# yaml-language-server: $schema=../schema/cluster.schema.json
# The smallest cluster that survives the loss of a host: three hosts with every role, behind a virtual address.
cluster_name: k8s.example.com

node_defaults:
  username: admin
  keyfile: ~/.ssh/id_ed25519

nodes:
  - {name: node-1, internal_address: 192.0.2.11, roles: [balancer, control-plane, worker]}
  - {name: node-2, internal_address: 192.0.2.12, roles: [balancer, control-plane, worker]}
  - {name: node-3, internal_address: 192.0.2.13, roles: [balancer, control-plane, worker]}

vrrp_ips: [192.0.2.250]

services:
  kubeadm:
    kubernetesVersion: v1.37.3
