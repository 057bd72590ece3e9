cluster_name: k8s.example.com
nodes:
  - {name: cp1, internal_address: 192.0.2.11, roles: [control-plane]}
  - {name: cp2, internal_address: 192.0.2.12, roles: [control-plane]}
  - {name: cp3, internal_address: 192.0.2.13, roles: [control-plane]}
  - {name: lb1, internal_address: 192.0.2.1, roles: [balancer]}
  - {name: w1, internal_address: 192.0.2.21, roles: [worker]}
