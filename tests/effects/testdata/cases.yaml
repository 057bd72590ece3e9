# The inventory that each key is changed in. Its hosts and mirrors are simulated.
base:
  cluster_name: sim.invalid
  node_defaults: {username: admin}
  nodes:
    - &cp1 {name: cp1, internal_address: 10.11.0.11, roles: [control-plane]}
    - &w1 {name: w1, internal_address: 10.11.0.12, roles: [worker]}
    - &lb1 {name: lb1, internal_address: 10.11.0.13, roles: [balancer]}
  plugins: {routed: {install: true}}
  globals: {expect: {deployments: {timeout: 1, retries: 1}, pods: {plugins: {timeout: 1, retries: 1}}}}

# A key of text gets the first two of these that its pattern allows.
texts: [cp1, w1, /opt/a, /opt/b, 10.11.0.200, 10.11.0.201, 'http://a.invalid', 'http://b.invalid', 'https://a.invalid:2379', 'https://b.invalid:2379',
  2s, 3s, '0640', '0600', v1.31, ResponseStarted, Panic, 1 3, -w /opt,
  aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa]

# These keys only say how to log in, how to drain, or which logs to keep, or are only passed on, so other tests show them.
runTime:
  - {keys: '(kubeadm_kubelet|kubeadm_kube-proxy|kubelet\[\]\.patch)\.', file: enrichment/upstream_test.go, test: TestEveryUpstreamFieldIsPassedOn}
  - {keys: '^(node_defaults|(gateway_)?nodes\[\])\.(username|password)$', file: ssh/login_test.go, test: TestPasswords}
  - {keys: '\.sudo_password$', file: ssh/login_test.go, test: TestSudoFailuresAreToldApart}
  - {keys: '\.keyfile$', file: ssh/login_test.go, test: TestKeyFileProblemsAreNamed}
  - {keys: '\.(connect_to|connection_port|connection_timeout)$', file: ssh/login_test.go, test: TestUnreachableHosts}
  - {keys: '\.known_hosts$', file: ssh/hostkeys_test.go, test: TestKnownHostsAsUsersHaveThem}
  - {keys: '\.host_key$', file: ssh/hostkeys_test.go, test: TestPinnedKeys}
  - {keys: '^(node_defaults|nodes\[\])\.gateway$|^gateway_nodes\[\]\.(name|address)$', file: ssh/route_test.go, test: TestNodesShareOneGatewayConnection}
  - {keys: '^rollout\.drain_timeout$', file: internal/kube/drain_test.go, test: TestDrainRespectsBudgets}
  - {keys: '^rollout\.max_unavailable$', file: internal/rollout/rollout_test.go, test: TestWindows}
  - {keys: '^pools\.sample\.rollout\.max_unavailable$', file: tests/sim/canary_test.go, test: TestAWindowKeepsToOneZone}
  - {keys: '^rollout\.(canary|soak)$', file: tests/sim/canary_test.go, test: TestCanariesOfEachPoolGoFirst}
  - {keys: '^rollout\.gates', file: internal/rollout/gates_test.go, test: TestGates}
  - {keys: '(^node_defaults|^nodes\[\]|^pools\.sample)\.annotations', file: internal/kube/metadata_test.go, test: TestAnnotationsComeAndGo}
  - {keys: '^procedure_history\.(archive|delete)_threshold$', file: internal/report/history_test.go, test: TestPruneSparesARunningLog}

# What keys need before they can have an effect. Every case that matches applies, in order.
# A case for one of the cluster's keys also applies to that key in a pool.
#   keys     a pattern of paths, where [] is a list's item and * a name of the user's
#   with     is merged into the inventory; null removes a key, and $1 is the pattern's first group
#   name     stands for *
#   values   are tried in place of those that the schema suggests; null leaves the key as it is
#   facts    take the place of the hosts' Debian 12
#   answers  are given to the commands that start so
#   refusal  says that the key's effect is to refuse another value
cases:
  - {keys: '^services\.(kubeadm[^.]*|audit\.cluster_policy)\.(.*patch\.)?(apiVersion|kind|certificatesDir)$|containerRuntime$|containerdConfig\.version$|^rbac\.admission$', values: [null, other], refusal: true}
  - {keys: '^pools\.', with: {pools: {sample: {}}, nodes: [{<<: *cp1, pool: sample}, {<<: *w1, pool: sample}, {<<: *lb1, pool: sample}]}}
  - {keys: '\.pool$', values: [null, sample], with: {pools: {sample: {services: {kubeadm_kubelet: {maxPods: 9}}}}}}
  - {keys: '^values$', with: {values: {sample: a}, cluster_name: '{{ values.sample }}.invalid'}}
  - {keys: 'taints\[\]$', values: [null, 'a=b:NoSchedule']}
  - {keys: '^nodes\[\]\.internal_address$', values: [null, 10.11.0.200]}
  - {keys: '^nodes\[\]\.name$', values: [null, other]}
  - {keys: '^nodes\[\]\.roles', with: {nodes: [*w1, *cp1, *lb1]}}
  - {keys: 'secondary_address$|^vrrp_ips.*control_endpoint|ipam\.ipv6$', with: {services: {kubeadm: {networking: {podSubnet: '10.128.0.0/14,fd02::/48', serviceSubnet: '172.30.0.0/16,fd03::/112'}}}}}
  - {keys: 'secondary_address$', values: ['fd01::1', 'fd01::2']}
  - {keys: '^vrrp_ips|keepalived', with: {vrrp_ips: [{ip: 10.11.0.250}]}}
  - {keys: '^vrrp_ips\[\]\.hosts', with: {vrrp_ips: [{ip: 10.11.0.250, hosts: [{name: lb1}]}]}}
  - {keys: '^vrrp_ips\[\]\.hosts\[\]\.name', with: {nodes: [*cp1, {name: w1, internal_address: 10.11.0.12, roles: [balancer]}, *lb1]}}
  - {keys: '^vrrp_ips\[\]\.control_endpoint', with: {vrrp_ips: [{ip: 'fd01::250'}], nodes: [{<<: *cp1, secondary_address: 'fd01::1'}, {<<: *lb1, secondary_address: 'fd01::3'}]},
    facts: "os debian\nos-version 12\naddress eth0 fd01::1/64\naddress eth0 fd01::3/64\n"}
  - {keys: '^registry\.', with: {registry: {endpoints: ['http://r.invalid']}}}
  - {keys: '^registry\.(address|docker_port|ssl|webserver)', with: {registry: {endpoints: null, address: r.invalid, docker_port: 5000}}}
  - {keys: '^proxy\.', with: {proxy: {http: 'http://p.invalid:3128'}}}
  - {keys: '^proxy\.http', values: [null, 'http://q.invalid:3128']}
  - {keys: 'nameservers', values: [null, 192.0.2.53]}
  - {keys: '^trusted_cas', values: [null, ca.pem]}
  - {keys: '^files', with: {files: [{path: /opt/file, content: text}]}}
  - {keys: '^files\[\]\.source', with: {files: [{path: /opt/file}]}}
  - {keys: '^files\[\]\.source|config_file$|values_file$|paths\.(cert|key)$', values: [a.yaml, b.yaml]}
  - {keys: 'boot\.timeout$', values: [1, 2], answers: {systemctl reboot: {}}}
  - {keys: 'dpkg_lock', answers: {'apt ': {exit: 75}}, values: [1, 2]}
  - {keys: '^globals\.expect\.pods\.kubernetes|timeoutForControlPlane', answers: {health: {exit: 1}}, with: {globals: {expect: {pods: {kubernetes: {timeout: 1, retries: 1}}}}}}
  - {keys: '^globals\.nodes\.ready', answers: {kubeadm join: {}}, with: {globals: {nodes: {ready: {timeout: 1, retries: 1}}}}}
  - {keys: '^backups\.(s3|encrypt_to)|mandatory\.age$', with: {backups: {encrypt_to: [&age age14pztx57ljuqpnzt4wax80ejqxelx0jrxlgpfgrcgsh93c8c2gf7qem22v3], s3: {endpoint: 'http://s3.invalid', bucket: b, access_key: id, secret_key: key}}}}
  - {keys: '^backups\.encrypt_to\[', values: [*age, age1edtkg734nv90k8vt4zu0pgp07rgdmkptkwaf96vpsc3x4e0t85zqhmvwur]}
  - {keys: '^backups\.schedule', values: [daily, false]}

  # The hosts
  - {keys: '\.ubuntu26\.04', facts: "os ubuntu\nos-version 26.04\n"}
  - {keys: '\.rhel8', facts: "os rhel\nos-version 8.10\nprogram dnf\n"}
  - {keys: '\.rhel9|selinux|repositories|mandatory\.semanage', facts: "os rhel\nos-version 9.4\nprogram dnf\nselinux-config\nselinux-loaded\n"}
  - {keys: '\.rhel10', facts: "os rhel\nos-version 10.0\nprogram dnf\n"}
  - {keys: 'apparmor', facts: "os debian\nos-version 12\napparmor\n"}
  - {keys: '^services\.sysctl', name: vm.swappiness, with: {services: {sysctl: {vm.swappiness: {value: 1}}}}}
  - {keys: '^patches', name: vm.swappiness, with: {patches: [{groups: [worker], services: {sysctl: {vm.swappiness: {value: 1}}}}]}}
  - {keys: '^services\.thirdparties', name: /opt/a.tar.gz, with: {services: {thirdparties: {/opt/a.tar.gz: {source: 'http://m.invalid/a'}}}}}
  - {keys: '^services\.etc_hosts', name: 10.11.0.200}
  - {keys: '^services\.ntp\.chrony', with: {services: {ntp: {chrony: {servers: [ntp.invalid]}}}}}
  - {keys: '^services\.ntp\.timesyncd', name: SaveIntervalSec, with: {services: {ntp: {timesyncd: {Time: {NTP: [ntp.invalid]}}}}}}
  - {keys: '^services\.packages\.(install|upgrade|remove)\.', with: {services: {packages: {$1: {include: [cp1]}}}}}
  - {keys: '^services\.packages\.(upgrade|remove)\.', answers: {installed-packages: {output: "cp1 1.0 amd64\n"}, apt upgradable: {output: "cp1 2.0\n"}}}
  - {keys: 'package_manager', with: {services: {packages: {package_manager: {repositories: {sample: {baseurl: 'http://m.invalid'}}}}}}}
  - {keys: 'associations.*\.(openssl|unzip|kmod|semanage)\.', with: {services: {packages: {mandatory: {$1: true}}}}}
  - {keys: 'associations\.semanage', facts: "os rhel\nos-version 9.4\nprogram dnf\n"}
  - {keys: 'associations.*\.audit\.', with: {services: {audit: {rules: [-w /opt]}}}}
  - {keys: '^services\.loadbalancer\.(proxy_protocol|target_)', with: {services: {loadbalancer: {ingress: true}}}}
  - {keys: 'maintenance_mode', with: {vrrp_ips: [{ip: 10.11.0.250, params: {maintenance-type: not bind}}]}}
  - {keys: 'mntc_config', with: {services: {loadbalancer: {haproxy: {maintenance_mode: true}}}}}
  - {keys: 'keep_configs_updated', answers: {read /etc/haproxy/haproxy.cfg: {output: "bind :6443"}, read /etc/keepalived/keepalived.conf: {output: 10.11.0.250}}}

  # Kubernetes
  - {keys: 'kubernetesVersion$', values: [v1.33.4, v1.34.2]}
  - {keys: '(pod|service)Subnet$', values: [null, 10.9.0.0/16]}
  - {keys: 'skipPhases', values: [null, addon/kube-proxy]}
  - {keys: '^services\.kubeadm_patches\.([^.]*)\[\]\.(groups|nodes)', with: {nodes: [*cp1, *w1, *lb1, {name: cp2, internal_address: 10.11.0.14, roles: [control-plane, worker]}], services: {kubeadm_patches: {$1: [{patch: {v: 2}}]}}}}
  - {keys: '^services\.kubeadm_patches\.etcd\[\]\.(groups|nodes)', with: {services: {kubeadm_patches: {etcd: [{patch: {log-level: warn}}]}}}}
  - {keys: '(extraArgs|(apiServer|controllerManager|scheduler)\[\]\.patch)\.\*$', name: v}
  - {keys: 'etcd(\.local\.extraArgs|\[\]\.patch)\.\*$', name: log-level}
  - {keys: 'tls-cipher-suites$', values: [TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384]}
  - {keys: '^services\.kubeadm_patches\.([^.]*)\[\]\.groups', values: [null, worker]}
  - {keys: 'EtcdLearnerMode|UpgradeAddonsBeforeControlPlane', with: {services: {kubeadm: {kubernetesVersion: v1.30.3}}}}
  - {keys: 'ControlPlaneKubeletLocalMode|WaitForAllControlPlaneComponents|NodeLocalCRISocket|PublicKeysECDSA', with: {services: {kubeadm: {kubernetesVersion: v1.34.3}}}}
  - {keys: 'etcd\.external', with: {services: {kubeadm: {etcd: {external: {caFile: /ca, certFile: /cert, keyFile: /key}}}}}}
  - {keys: 'SystemdCgroup$', values: [true, false], refusal: true}
  - {keys: 'resourceNames', with: {services: {audit: {cluster_policy: {rules: [{resources: [{resources: [pods]}]}]}}}}}
  - {keys: 'coredns\.deployment', values: [null, {spec: {replicas: 5}}]}
  - {keys: 'Corefile', name: 'a.invalid:53', values: [null, {log: true}]}
  - {keys: '^rbac\.account', with: {rbac: {accounts: [{name: a, role: view}]}}}
  - keys: '^rbac\.account_defaults\.configs'
    with: {rbac: {account_defaults: {configs: &configs [{apiVersion: v1, kind: ServiceAccount}, {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding}, {apiVersion: v1, kind: Secret}]}}}
  - {keys: '^rbac\.accounts\[\]\.configs', with: {rbac: {accounts: [{name: a, role: view, configs: *configs}]}}}
  - {keys: '^rbac\.pss\.namespaces_defaults', with: {rbac: {pss: {namespaces: [{a: {}}]}}}}
  - {keys: '\.configs\[\]\.(apiVersion|kind)$', refusal: true}

  # Plugins
  - {keys: '^plugins\.\*|^plugin_defaults|^globals\.expect\.(deployments|pods\.plugins)', with: {plugins: {sample: {install: true, installation: {procedures: [{manifest: {source: a.yaml}}]}}}}}
  - {keys: '^plugins\.\*\.installation\.procedures', with: {plugins: {sample: {installation: {procedures: [{}]}}}}}
  - {keys: '^plugins\.(calico|flannel|metallb|local-path-provisioner|nginx-ingress-controller|kubernetes-dashboard)\.', with: {plugins: {$1: {install: true, source: $1.yaml}}}}
  - {keys: '^plugins\.(cilium|metrics-server|envoy-gateway|openstack-cinder-csi|csi-snapshot-controller)\.', with: {plugins: {$1: {install: true, source: chart}}}}
  - {keys: '^plugins\.(calico|cilium|flannel)\.', with: {plugins: {routed: null}}}
  - {keys: '^plugins\.([^.]*)\.version$', with: {plugins: {$1: {source: null}}}, values: [null, 1.2.3]}
  - {keys: '\.rewrite_images$', with: {plugin_defaults: {installation: {registry: r.invalid}}}}
  - {keys: '^plugin_defaults.*registry$', with: {plugins: {sample: {installation: {rewrite_images: true}}}}}
  - {keys: '\.installation\.priority$', values: [1, 3], with: {plugins: {other: {install: true, installation: {priority: 2, procedures: [{manifest: b.yaml}]}}}}}
  - {keys: '\.installation\.procedures$', values: [null, [{manifest: b.yaml}]]}
  - {keys: '\.manifest\.sha256', with: {plugins: {sample: {installation: {procedures: [{manifest: {source: a.yaml}}]}}}}}
  - {keys: '\.manifest\.content$|additionalResources$', values: ['{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}', '{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}']}
  - {keys: '\.helm\.', with: {plugins: {sample: {installation: {procedures: [{helm: {chart_path: chart}}]}}}}}
  - {keys: '\.helm\.(repository|version)', with: {plugins: {sample: {installation: {procedures: [{helm: {chart_path: a, repository: 'http://m.invalid', version: 1.0.0}}]}}}}}
  - {keys: '\.helm\.version', values: [null, 2.0.0]}
  - {keys: '\[\]\.(template|config)\.', with: {plugins: {sample: {installation: {procedures: [{$1: {source: a.yaml, apply_command: run}}]}}}}}
  - {keys: '\[\]\.(manifest|template|config)\.source$', values: [a.yaml, b.yaml]}
  - {keys: '\.out_vars', answers: {cp1 ...: {output: "value\0"}}, with: {plugins: {sample: {installation: {procedures: [{shell: {command: cp1}}, {template: saved.j2}]}}}}}
  - {keys: '^hooks\.timeout$', with: {hooks: {pre_kubeadm: [run]}}}
  - {keys: '\.save_as$', values: [null, saved]}
  - {keys: '\[\]\.expect\.(\w+)\.timeout$', with: {plugins: {sample: {installation: {procedures: [{expect: {$1: {list: [a], retries: 1}}}]}}}}}
  - {keys: '^globals\.expect\.pods\.plugins', with: {plugins: {sample: {installation: {procedures: [{expect: {pods: [a]}}]}}}}}
  - {keys: '\[\]\.thirdparty$', values: [/usr/bin/kubectl, /opt/absent], refusal: true}
  - {keys: '\[\]\.builtin$', values: [null, other], refusal: true}
  - {keys: '^plugins\.calico\.(apiserver|installation\.(timeout|wait))', with: {plugins: {calico: {apiserver: {enabled: true, source: calico-api.yaml}}}}}
  - {keys: 'apiservice', with: {plugins: {calico: {apiserver: {expect: {apiservice: {retries: 1}}}}}}}
  - {keys: '^plugins\.calico\.typha', with: {plugins: {calico: {typha: {enabled: true}}}}}
  - {keys: '^plugins\.metallb\.', with: {plugins: {metallb: {addresses: [10.11.0.210]}}}}
  - {keys: '^plugins\.metallb\.addresses', values: [10.11.0.210, 10.11.0.211], with: {plugins: {metallb: {installation: {wait: false}}}}}
  - {keys: 'externalGateway', with: {plugins: {envoy-gateway: {externalGateway: {certificate: {cert: a, key: b}}}}}}
  - {keys: 'certificate\.paths', with: {plugins: {nginx-ingress-controller: {controller: {ssl: {default-certificate: {paths: {cert: a.yaml, key: a.yaml}}}}}}}}
