cluster_name: k8s.example.com
nodes:
  - {name: cp1, internal_address: "2001:db8::11", roles: [control-plane]}
  - {name: cp2, internal_address: "2001:db8::12", roles: [control-plane]}
  - {name: cp3, internal_address: "2001:db8::13", roles: [control-plane]}
  - {name: lb1, internal_address: "2001:db8::1", roles: [balancer]}
  - {name: w1, internal_address: "2001:db8::21", roles: [worker]}
