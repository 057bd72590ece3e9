# Written by: go run ./scripts/refresh-fields 1.29.3 1.30.14 1.31.11 1.32.13 1.33.13 1.34.13 1.35.12 1.36.8 1.37.3
kubelet:
  address: {type: string}
  allowedUnsafeSysctls: {type: list}
  allowedUnsafeSysctls.[]: {type: string}
  authentication: {type: struct}
  authentication.anonymous: {type: struct}
  authentication.anonymous.enabled: {type: bool, pointer: true}
  authentication.webhook: {type: struct}
  authentication.webhook.cacheTTL: {type: duration}
  authentication.webhook.enabled: {type: bool, pointer: true}
  authentication.x509: {type: struct}
  authentication.x509.clientCAFile: {type: string}
  authorization: {type: struct}
  authorization.mode: {type: string, values: [AlwaysAllow, Webhook]}
  authorization.webhook: {type: struct}
  authorization.webhook.cacheAuthorizedTTL: {type: duration}
  authorization.webhook.cacheUnauthorizedTTL: {type: duration}
  cgroupDriver: {type: string}
  cgroupRoot: {type: string}
  cgroupsPerQOS: {type: bool, pointer: true}
  clusterDNS: {type: list}
  clusterDNS.[]: {type: string}
  clusterDomain: {type: string}
  configMapAndSecretChangeDetectionStrategy: {type: string, values: [Cache, Get, Watch]}
  containerLogMaxFiles: {type: int32, pointer: true}
  containerLogMaxSize: {type: string}
  containerLogMaxWorkers: {type: int32, pointer: true, first: 30}
  containerLogMonitorInterval: {type: duration, pointer: true, first: 30}
  containerRuntimeEndpoint: {type: string}
  contentType: {type: string}
  cpuCFSQuota: {type: bool, pointer: true}
  cpuCFSQuotaPeriod: {type: duration, pointer: true}
  cpuManagerPolicy: {type: string}
  cpuManagerPolicyOptions: {type: map}
  cpuManagerPolicyOptions.*: {type: string}
  cpuManagerReconcilePeriod: {type: duration}
  crashLoopBackOff: {type: struct, first: 32}
  crashLoopBackOff.maxContainerRestartPeriod: {type: duration, pointer: true, first: 32}
  defaultPodSysctls: {type: map, first: 37}
  defaultPodSysctls.*: {type: string, first: 37}
  enableContentionProfiling: {type: bool}
  enableControllerAttachDetach: {type: bool, pointer: true}
  enableDebugFlagsHandler: {type: bool, pointer: true}
  enableDebuggingHandlers: {type: bool, pointer: true}
  enableProfilingHandler: {type: bool, pointer: true}
  enableServer: {type: bool, pointer: true}
  enableSystemLogHandler: {type: bool, pointer: true}
  enableSystemLogQuery: {type: bool, pointer: true}
  enforceNodeAllocatable: {type: list}
  enforceNodeAllocatable.[]: {type: string}
  eventBurst: {type: int32}
  eventRecordQPS: {type: int32, pointer: true}
  evictionHard: {type: map}
  evictionHard.*: {type: string}
  evictionMaxPodGracePeriod: {type: int32}
  evictionMinimumReclaim: {type: map}
  evictionMinimumReclaim.*: {type: string}
  evictionPressureTransitionPeriod: {type: duration}
  evictionSoft: {type: map}
  evictionSoft.*: {type: string}
  evictionSoftGracePeriod: {type: map}
  evictionSoftGracePeriod.*: {type: string}
  failCgroupV1: {type: bool, pointer: true, first: 31}
  failSwapOn: {type: bool, pointer: true}
  featureGates: {type: map}
  featureGates.*: {type: bool}
  fileCheckFrequency: {type: duration}
  hairpinMode: {type: string}
  healthzBindAddress: {type: string}
  healthzPort: {type: int32, pointer: true}
  httpCheckFrequency: {type: duration}
  imageGCHighThresholdPercent: {type: int32, pointer: true}
  imageGCLowThresholdPercent: {type: int32, pointer: true}
  imageMaximumGCAge: {type: duration}
  imageMinimumGCAge: {type: duration}
  imagePullCredentialsVerificationPolicy: {type: string, values: [AlwaysVerify, NeverVerify, NeverVerifyAllowlistedImages, NeverVerifyPreloadedImages], first: 33}
  imageServiceEndpoint: {type: string}
  iptablesDropBit: {type: int32, pointer: true}
  iptablesMasqueradeBit: {type: int32, pointer: true}
  kernelMemcgNotification: {type: bool}
  kubeAPIBurst: {type: int32}
  kubeAPIQPS: {type: int32, pointer: true}
  kubeReserved: {type: map}
  kubeReserved.*: {type: string}
  kubeReservedCgroup: {type: string}
  kubeletCgroups: {type: string}
  localStorageCapacityIsolation: {type: bool, pointer: true}
  logging: {type: struct}
  logging.flushFrequency: {type: nanoseconds}
  logging.format: {type: string}
  logging.options: {type: struct}
  logging.options.json: {type: struct}
  logging.options.json.infoBufferSize: {type: quantity}
  logging.options.json.splitStream: {type: bool}
  logging.options.text: {type: struct, first: 30}
  logging.options.text.infoBufferSize: {type: quantity, first: 30}
  logging.options.text.splitStream: {type: bool, first: 30}
  logging.verbosity: {type: uint32}
  logging.vmodule: {type: list}
  logging.vmodule.[]: {type: struct}
  logging.vmodule.[].filePattern: {type: string}
  logging.vmodule.[].verbosity: {type: uint32}
  makeIPTablesUtilChains: {type: bool, pointer: true}
  maxOpenFiles: {type: int64}
  maxParallelImagePulls: {type: int32, pointer: true}
  maxPods: {type: int32}
  memoryManagerPolicy: {type: string, values: [None, Static]}
  memoryReservationPolicy: {type: string, values: [None, TieredReservation], first: 36}
  memorySwap: {type: struct}
  memorySwap.swapBehavior: {type: string}
  memoryThrottlingFactor: {type: float64, pointer: true}
  mergeDefaultEvictionSettings: {type: bool, pointer: true, first: 33}
  nodeLeaseDurationSeconds: {type: int32}
  nodeStatusMaxImages: {type: int32, pointer: true}
  nodeStatusReportFrequency: {type: duration}
  nodeStatusUpdateFrequency: {type: duration}
  oomScoreAdj: {type: int32, pointer: true}
  podCIDR: {type: string}
  podLogsDir: {type: string, first: 30}
  podPidsLimit: {type: int64, pointer: true}
  podsPerCore: {type: int32}
  port: {type: int32}
  preloadedImagesVerificationAllowlist: {type: list, first: 33}
  preloadedImagesVerificationAllowlist.[]: {type: string, first: 33}
  protectKernelDefaults: {type: bool}
  providerID: {type: string}
  qosReserved: {type: map}
  qosReserved.*: {type: string}
  readOnlyPort: {type: int32}
  registerNode: {type: bool, pointer: true}
  registerWithTaints: {type: list}
  registerWithTaints.[]: {type: struct}
  registerWithTaints.[].effect: {type: string, values: [NoExecute, NoSchedule, PreferNoSchedule]}
  registerWithTaints.[].key: {type: string}
  registerWithTaints.[].timeAdded: {type: string, pointer: true}
  registerWithTaints.[].value: {type: string}
  registryBurst: {type: int32}
  registryPullQPS: {type: int32, pointer: true}
  reservedMemory: {type: list}
  reservedMemory.[]: {type: struct}
  reservedMemory.[].limits: {type: map}
  reservedMemory.[].limits.*: {type: quantity}
  reservedMemory.[].numaNode: {type: int32}
  reservedSystemCPUs: {type: string}
  resolvConf: {type: string, pointer: true}
  rotateCertificates: {type: bool}
  runOnce: {type: bool}
  runtimeRequestTimeout: {type: duration}
  seccompDefault: {type: bool, pointer: true}
  serializeImagePulls: {type: bool, pointer: true}
  serverTLSBootstrap: {type: bool}
  showHiddenMetricsForVersion: {type: string}
  shutdownGracePeriod: {type: duration}
  shutdownGracePeriodByPodPriority: {type: list}
  shutdownGracePeriodByPodPriority.[]: {type: struct}
  shutdownGracePeriodByPodPriority.[].priority: {type: int32}
  shutdownGracePeriodByPodPriority.[].shutdownGracePeriodSeconds: {type: int64}
  shutdownGracePeriodCriticalPods: {type: duration}
  singleProcessOOMKill: {type: bool, pointer: true, first: 32}
  staticPodPath: {type: string}
  staticPodURL: {type: string}
  staticPodURLHeader: {type: map}
  staticPodURLHeader.*: {type: list}
  staticPodURLHeader.*.[]: {type: string}
  streamingConnectionIdleTimeout: {type: duration}
  syncFrequency: {type: duration}
  systemCgroups: {type: string}
  systemReserved: {type: map}
  systemReserved.*: {type: string}
  systemReservedCgroup: {type: string}
  tlsCertFile: {type: string}
  tlsCipherSuites: {type: list}
  tlsCipherSuites.[]: {type: string}
  tlsCurvePreferences: {type: list, first: 36}
  tlsCurvePreferences.[]: {type: int32, first: 36}
  tlsMinVersion: {type: string}
  tlsPrivateKeyFile: {type: string}
  topologyManagerPolicy: {type: string, values: [best-effort, none, restricted, single-numa-node]}
  topologyManagerPolicyOptions: {type: map}
  topologyManagerPolicyOptions.*: {type: string}
  topologyManagerScope: {type: string, values: [container, pod]}
  tracing: {type: struct, pointer: true}
  tracing.endpoint: {type: string, pointer: true}
  tracing.samplingRatePerMillion: {type: int32, pointer: true}
  userNamespaces: {type: struct, pointer: true, first: 33}
  userNamespaces.idsPerPod: {type: int64, pointer: true, first: 33}
  volumePluginDir: {type: string}
  volumeStatsAggPeriod: {type: duration}
kube-proxy:
  bindAddress: {type: string}
  bindAddressHardFail: {type: bool}
  clientConnection: {type: struct}
  clientConnection.acceptContentTypes: {type: string}
  clientConnection.burst: {type: int32}
  clientConnection.contentType: {type: string}
  clientConnection.kubeconfig: {type: string}
  clientConnection.qps: {type: float32}
  clusterCIDR: {type: string}
  configSyncPeriod: {type: duration}
  conntrack: {type: struct}
  conntrack.maxPerCore: {type: int32, pointer: true}
  conntrack.min: {type: int32, pointer: true}
  conntrack.tcpBeLiberal: {type: bool}
  conntrack.tcpCloseWaitTimeout: {type: duration, pointer: true}
  conntrack.tcpEstablishedTimeout: {type: duration, pointer: true}
  conntrack.udpStreamTimeout: {type: duration}
  conntrack.udpTimeout: {type: duration}
  detectLocal: {type: struct}
  detectLocal.bridgeInterface: {type: string}
  detectLocal.interfaceNamePrefix: {type: string}
  detectLocalMode: {type: string}
  enableProfiling: {type: bool}
  featureGates: {type: map}
  featureGates.*: {type: bool}
  healthzBindAddress: {type: string}
  hostnameOverride: {type: string}
  iptables: {type: struct}
  iptables.localhostNodePorts: {type: bool, pointer: true}
  iptables.masqueradeAll: {type: bool}
  iptables.masqueradeBit: {type: int32, pointer: true}
  iptables.minSyncPeriod: {type: duration}
  iptables.syncPeriod: {type: duration}
  ipvs: {type: struct}
  ipvs.excludeCIDRs: {type: list}
  ipvs.excludeCIDRs.[]: {type: string}
  ipvs.minSyncPeriod: {type: duration}
  ipvs.scheduler: {type: string}
  ipvs.strictARP: {type: bool}
  ipvs.syncPeriod: {type: duration}
  ipvs.tcpFinTimeout: {type: duration}
  ipvs.tcpTimeout: {type: duration}
  ipvs.udpTimeout: {type: duration}
  logging: {type: struct}
  logging.flushFrequency: {type: nanoseconds}
  logging.format: {type: string}
  logging.options: {type: struct}
  logging.options.json: {type: struct}
  logging.options.json.infoBufferSize: {type: quantity}
  logging.options.json.splitStream: {type: bool}
  logging.options.text: {type: struct, first: 30}
  logging.options.text.infoBufferSize: {type: quantity, first: 30}
  logging.options.text.splitStream: {type: bool, first: 30}
  logging.verbosity: {type: uint32}
  logging.vmodule: {type: list}
  logging.vmodule.[]: {type: struct}
  logging.vmodule.[].filePattern: {type: string}
  logging.vmodule.[].verbosity: {type: uint32}
  metricsBindAddress: {type: string}
  mode: {type: string}
  nftables: {type: struct}
  nftables.masqueradeAll: {type: bool}
  nftables.masqueradeBit: {type: int32, pointer: true}
  nftables.minSyncPeriod: {type: duration}
  nftables.syncPeriod: {type: duration}
  nodePortAddresses: {type: list}
  nodePortAddresses.[]: {type: string}
  oomScoreAdj: {type: int32, pointer: true}
  portRange: {type: string}
  showHiddenMetricsForVersion: {type: string}
  windowsRunAsService: {type: bool, first: 31}
  winkernel: {type: struct}
  winkernel.enableDSR: {type: bool}
  winkernel.forwardHealthCheckVip: {type: bool}
  winkernel.networkName: {type: string}
  winkernel.rootHnsEndpointName: {type: string}
  winkernel.sourceVip: {type: string}
