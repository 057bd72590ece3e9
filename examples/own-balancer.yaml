# yaml-language-server: $schema=../schema/cluster.schema.json
# A balancer that the installer does not manage. It must forward TCP port 6443 to the control planes.
cluster_name: k8s.example.com

control_plain:
  internal: 192.0.2.5
  external: api.example.com

nodes:
  - {name: cp-1, internal_address: 192.0.2.11, roles: [control-plane]}
  - {name: cp-2, internal_address: 192.0.2.12, roles: [control-plane]}
  - {name: cp-3, internal_address: 192.0.2.13, roles: [control-plane]}
  - {name: worker-1, internal_address: 192.0.2.21, roles: [worker]}
  - {name: worker-2, internal_address: 192.0.2.22, roles: [worker]}

services:
  kubeadm:
    kubernetesVersion: v1.37.3
