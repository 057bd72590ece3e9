# yaml-language-server: $schema=../schema/cluster.schema.json
# Survives the loss of a host on any network, a cloud's included: every node runs its own haproxy for the API.
cluster_name: k8s.example.com

node_defaults:
  username: admin
  keyfile: ~/.ssh/id_ed25519

nodes:
  - {name: node-1, internal_address: 192.0.2.11, roles: [control-plane, worker]}
  - {name: node-2, internal_address: 192.0.2.12, roles: [control-plane, worker]}
  - {name: node-3, internal_address: 192.0.2.13, roles: [control-plane, worker]}

services:
  loadbalancer: {mode: node-local}
  kubeadm:
    kubernetesVersion: v1.37.3
