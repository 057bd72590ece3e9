cluster_name: k8s.example.com
cloud_provider: external
vrrp_ips: [192.0.2.250]
nodes:
  - {name: cp1, internal_address: 192.0.2.11, roles: [balancer, control-plane, worker]}
  - {name: cp2, internal_address: 192.0.2.12, roles: [balancer, control-plane], taints: ["dedicated=infra:NoExecute"]}
  - {name: cp3, internal_address: 192.0.2.13, roles: [balancer, control-plane]}
  - {name: w1, internal_address: 192.0.2.21, roles: [worker], taints: ["gpu:NoSchedule", "old:NoSchedule-"]}
services:
  kubeadm:
    clusterName: production
    imageRepository: registry.example.com:5000/k8s
    encryptionAlgorithm: ECDSA-P256
    certificateValidityPeriod: 4380h
    caCertificateValidityPeriod: 43800h
    featureGates: {EtcdLearnerMode: true, ControlPlaneKubeletLocalMode: false, WaitForAllControlPlaneComponents: true}
    networking: {podSubnet: 10.244.0.0/16, serviceSubnet: 10.96.0.0/12, dnsDomain: example.internal}
    dns: {imageRepository: registry.example.com:5000/dns, imageTag: v1.11.3}
    etcd:
      local:
        dataDir: /srv/etcd
        extraArgs: {snapshot-count: 5000}
        extraEnvs: [{name: GOMAXPROCS, value: "2"}]
        serverCertSANs: [etcd.example.com]
        peerCertSANs: [peer.example.com]
    apiServer:
      certSANs: [api.example.com, "*.api.example.com", 198.51.100.7, "2001:db8::7"]
      timeoutForControlPlane: 6m
      extraArgs:
        audit-log-maxage: 30
        anonymous-auth: true
        oidc-issuer-url: https://login.example.com
        oidc-client-id: kubernetes
        oidc-username-prefix: "a b: \"c\" #d $(e), 'f'"
      extraVolumes: [{name: audit, hostPath: /var/log/audit, mountPath: /var/log/audit, readOnly: false, pathType: DirectoryOrCreate}]
      extraEnvs: [{name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
    controllerManager:
      extraArgs: {secure-port: 11257, bind-address: 0.0.0.0}
  kubeadm_kubelet:
    maxPods: 200
    shutdownGracePeriod: 30s
    evictionHard: {memory.available: 200Mi, nodefs.available: 10%}
    systemReserved: {cpu: 1, memory: 1Gi}
  kubeadm_kube-proxy:
    mode: ipvs
    ipvs: {strictARP: true}
    conntrack: {maxPerCore: 0}
  kubeadm_patches:
    apiServer:
      - {nodes: [cp1], patch: {audit-log-maxage: 7}}
    scheduler:
      - {groups: [control-plane], patch: {secure-port: 11259}}
      - {nodes: [cp1], patch: {bind-address: 192.0.2.11}}
    etcd:
      - {patch: {heartbeat-interval: 250}}
    kubelet:
      - {nodes: [w1], patch: {maxPods: 50}}
  kubeadm_flags:
    ignorePreflightErrors: NumCPU, Mem
    skipPhases: [addon/kube-proxy]
