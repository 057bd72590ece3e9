cluster_name: k8s.example.com
values:
  site: north
  version: 1.30
node_defaults:
  username: admin
  labels: {zone: 007, since: 2024-01-01, fast: yes}
nodes:
  - name: lb
    internal_address: 192.0.2.1
    roles: [balancer]
  - name: cp
    internal_address: 192.0.2.2
    roles: [control-plane, worker]
vrrp_ips: [192.0.2.250]
proxy:
  http: http://proxy.example.com:3128
  no_proxy: [.example.com]
files:
  - path: /usr/local/bin/greet
    permissions: 0750
    content: |
      #!/bin/sh
      echo {{ values.site }}
hooks:
  pre_kubeadm: [true, greet]
rbac:
  accounts:
    - name: watcher
      role: view
  pss:
    defaults: {enforce: restricted, enforce-version: v1.30}
    exemptions:
      namespaces: ['<<': merge, 2024]
patches:
  - groups: [worker]
    services:
      sysctl: {vm.swappiness: 10}
services:
  encryption_at_rest: yes
  kubeadm:
    kubernetesVersion: 1.30
  kubeadm_flags:
    skipPhases: [addon/kube-proxy]
  packages:
    install: [socat]
    package_manager:
      repositories:
        base: {baseurl: 'http://mirror.example.com/base', enabled: 1, gpgcheck: 0}
  ntp:
    chrony:
      servers: [ntp.example.com iburst]
      makestep: 1.0 3
  resolv.conf:
    nameservers: [192.0.2.53]
  kernel_security:
    selinux: {state: permissive}
  audit:
    cluster_policy:
      rules:
        - level: None
          resources: [{group: "", resources: [events]}]
  coredns:
    configmap:
      Corefile:
        .:53: {cache: 60, log: on}
    deployment:
      spec: {replicas: 3}
plugins:
  calico:
    mtu: 1450
    env: {FELIX_BPFENABLED: no, FELIX_VXLANVNI: 0100}
    node:
      nodeSelector: {rack: 1.10}
      tolerations: [{key: rack, value: 1.10}]
  shop:
    install: on
    installation:
      procedures:
        - shell: echo done
        - expect:
            deployments: [shop]
        - helm:
            chart_path: shop
            repository: https://charts.example.com
            version: 1.4.2
            values: {replicas: 3, tag: 1.30}
