# yaml-language-server: $schema=./cluster.schema.json
# The line above gives editors completion and help. `installer explain KEY` describes a key,
# and `installer config` prints this file with every default filled in.

# The cluster's DNS name. The nodes resolve it by themselves, so it needs no DNS record.
cluster_name: k8s.example.com

# How to log in. A node can override any of these.
node_defaults:
  # A user with sudo. Most cloud images refuse root, and have ubuntu, debian, admin, rocky, almalinux or ec2-user.
  username: ubuntu # or root, where it may log in
  # keyfile: ~/.ssh/id_ed25519 # without it, the SSH agent and ~/.ssh/config are used
  # sudo_password: '{{ env.SUDO_PASSWORD }}'

# internal_address is where the nodes reach each other. Add address if you reach a node elsewhere.
# For a single host, keep one node.
nodes:
  - name: node-1
    internal_address: 192.0.2.11
    roles: [control-plane, worker]
  - name: node-2
    internal_address: 192.0.2.12
    roles: [control-plane, worker]
  - name: node-3
    internal_address: 192.0.2.13
    roles: [control-plane, worker]

# Your kubeconfig names the first control plane. To survive its loss, name a load balancer or DNS record of your own
# that leads to port 6443 of them all.
# public_cluster_ip: api.example.com

services:
  loadbalancer:
    # Every node reaches the API through a haproxy of its own, which works on any network.
    # This cannot change later. For a virtual address instead, see `installer explain vrrp_ips`.
    mode: node-local
  kubeadm:
    kubernetesVersion: @VERSION@
    # Neither subnet may overlap the nodes' network.
    # networking:
    #   podSubnet: 10.128.0.0/14
    #   serviceSubnet: 172.30.0.0/16

# Calico is the pod network unless you choose cilium, flannel or routed. Every other add-on is off.
# plugins:
#   metrics-server: {install: true}
#   local-path-provisioner: {install: true}
