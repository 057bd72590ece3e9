# What the kubelet and kube-proxy take for a field that is not set. Only those that are the same in every minor are listed,
# and none whose default follows from another field.
kubelet:
  apiVersion: kubelet.config.k8s.io/v1beta1
  kind: KubeletConfiguration
  address: 0.0.0.0
  authentication: {anonymous: {enabled: false}, webhook: {enabled: true, cacheTTL: 2m}}
  authorization: {mode: Webhook, webhook: {cacheAuthorizedTTL: 5m, cacheUnauthorizedTTL: 30s}}
  cgroupsPerQOS: true
  configMapAndSecretChangeDetectionStrategy: Watch
  containerLogMaxFiles: 5
  containerLogMaxSize: 10Mi
  containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
  contentType: application/vnd.kubernetes.protobuf
  cpuCFSQuota: true
  cpuCFSQuotaPeriod: 100ms
  cpuManagerPolicy: none
  cpuManagerReconcilePeriod: 10s
  enableContentionProfiling: false
  enableControllerAttachDetach: true
  enableDebugFlagsHandler: true
  enableDebuggingHandlers: true
  enableProfilingHandler: true
  enableServer: true
  enableSystemLogHandler: true
  enforceNodeAllocatable: [pods]
  eventBurst: 100
  eventRecordQPS: 50
  evictionMaxPodGracePeriod: 0
  evictionPressureTransitionPeriod: 5m
  failSwapOn: true
  fileCheckFrequency: 20s
  hairpinMode: promiscuous-bridge
  healthzBindAddress: 127.0.0.1
  healthzPort: 10248
  httpCheckFrequency: 20s
  imageGCHighThresholdPercent: 85
  imageGCLowThresholdPercent: 80
  imageMinimumGCAge: 2m
  kernelMemcgNotification: false
  kubeAPIBurst: 100
  kubeAPIQPS: 50
  localStorageCapacityIsolation: true
  logging: {format: text, verbosity: 0}
  makeIPTablesUtilChains: true
  maxOpenFiles: 1000000
  maxPods: 110
  memoryManagerPolicy: None
  nodeLeaseDurationSeconds: 40
  nodeStatusMaxImages: 50
  oomScoreAdj: -999
  podPidsLimit: -1
  podsPerCore: 0
  port: 10250
  protectKernelDefaults: false
  readOnlyPort: 0
  registerNode: true
  registryBurst: 10
  registryPullQPS: 5
  resolvConf: /etc/resolv.conf
  rotateCertificates: false
  runtimeRequestTimeout: 2m
  seccompDefault: false
  serverTLSBootstrap: false
  streamingConnectionIdleTimeout: 4h
  syncFrequency: 1m
  topologyManagerPolicy: none
  topologyManagerScope: container
  volumePluginDir: /usr/libexec/kubernetes/kubelet-plugins/volume/exec/
  volumeStatsAggPeriod: 1m
kube-proxy:
  apiVersion: kubeproxy.config.k8s.io/v1alpha1
  kind: KubeProxyConfiguration
  bindAddress: 0.0.0.0
  bindAddressHardFail: false
  clientConnection: {contentType: application/vnd.kubernetes.protobuf, qps: 5, burst: 10}
  configSyncPeriod: 15m
  conntrack: {maxPerCore: 32768, min: 131072, tcpEstablishedTimeout: 24h, tcpCloseWaitTimeout: 1h, tcpBeLiberal: false}
  detectLocalMode: ClusterCIDR
  enableProfiling: false
  healthzBindAddress: 0.0.0.0:10256
  iptables: {localhostNodePorts: true, masqueradeAll: false, masqueradeBit: 14, minSyncPeriod: 1s, syncPeriod: 30s}
  ipvs: {scheduler: rr, strictARP: false, syncPeriod: 30s}
  logging: {format: text, verbosity: 0}
  metricsBindAddress: 127.0.0.1:10249
  mode: iptables
  nftables: {masqueradeAll: false, masqueradeBit: 14, minSyncPeriod: 1s, syncPeriod: 30s}
  oomScoreAdj: -999
