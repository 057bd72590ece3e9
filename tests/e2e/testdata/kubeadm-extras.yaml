cluster_name: k8s.example.com
vrrp_ips: [192.0.2.250]
nodes:
  - {name: lb, internal_address: 192.0.2.10, roles: [balancer]}
  - {name: cp1, internal_address: 192.0.2.11, roles: [control-plane, worker], labels: {rack: a}}
  - {name: cp2, internal_address: 192.0.2.12, roles: [control-plane, worker], labels: {rack: a}}
  - {name: w1, internal_address: 192.0.2.21, roles: [worker]}
files:
  - {path: /etc/motd, content: "welcome\n"}
  - {path: /etc/empty, content: ""}
  - {path: /etc/long, content: "{{ 'x' * 11000 }}"}
  - {path: /etc/etcd-client/client.key, content: not a real key, permissions: "0600", groups: [control-plane]}
hooks:
  pre_kubeadm: ["echo 'a: b' # c"]
  post_kubeadm: ["if true; then\n  echo done\nfi\n"]
rbac: {pss: {pod-security: enabled}}
services:
  encryption_at_rest: true
  kubeadm:
    dns: {}
    apiServer: {extraArgs: {oidc-groups-prefix: ""}}
    scheduler: {extraVolumes: []}
    etcd:
      external:
        endpoints: [https://etcd1.example.com:2379, "https://[2001:db8::5]:2379"]
        caFile: /etc/etcd-client/ca.crt
        certFile: /etc/etcd-client/client.crt
        keyFile: /etc/etcd-client/client.key
  kubeadm_flags: {skipPhases: [addon, preflight]}
