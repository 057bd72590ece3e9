x-components:
  - &componentGates {type: object, additionalProperties: *flag}
  - &kubelet
    type: object
    properties:
      apiVersion: {description: The format of this section., type: string, enum: [kubelet.config.k8s.io/v1beta1], default: kubelet.config.k8s.io/v1beta1}
      kind: {description: The kind of this section., type: string, enum: [KubeletConfiguration], default: KubeletConfiguration}
      readOnlyPort: {description: The port that needs no authentication; 0 closes it., type: integer, minimum: 0, maximum: 65535, default: 0}
      protectKernelDefaults: {<<: *flag, description: Makes the kubelet fail rather than change kernel settings. The installer sets them., default: true}
      podPidsLimit: {description: The most processes in one pod; -1 is no limit., type: integer, minimum: -1, maximum: 4194304, default: 4096}
      maxPods: {<<: *count, description: The most pods on one node., default: 110}
      cgroupDriver: {description: What manages cgroups. containerd follows it., type: string, title: cgroup driver, enum: [systemd, cgroupfs], default: systemd}
      serializeImagePulls: {<<: *flag, description: Pulls one image at a time., default: false}
      enableDebuggingHandlers: {<<: *flag, description: 'Serves logs, exec and port forwarding.', default: true}
      tlsCipherSuites:
        description: The cipher suites that the kubelet offers below TLS 1.3.
        type: array
        items: *text
        default: [TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256, TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,
          TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384, TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256, TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256]
      featureGates: {<<: *componentGates, description: Kubernetes feature gates of the kubelet.}
      failCgroupV1: {<<: *flag, description: 'Refuses to start on a host with cgroup v1. The kubelet has it from 1.31, and turns it on from 1.35. A node with false also skips kubeadm''s check SystemVerification from then on.'}
      failSwapOn: {<<: *flag, description: Refuses to start while swap is on.}
      evictionHard: &quantities {description: 'Thresholds at which pods are evicted at once, such as memory.available: 100Mi.', type: object, additionalProperties: {type: string}}
      evictionSoft: {<<: *quantities, description: Thresholds at which pods are evicted after a grace period.}
      evictionSoftGracePeriod: {<<: *quantities, description: The grace period of each soft threshold.}
      evictionMinimumReclaim: {<<: *quantities, description: The least that an eviction must free of each resource.}
      systemReserved: {<<: *quantities, description: 'Resources kept for the operating system, such as cpu: 500m.'}
      kubeReserved: {<<: *quantities, description: Resources kept for the kubelet and containerd.}
      qosReserved: {<<: *quantities, description: Shares of resources kept for pods of a higher service class.}
      cpuManagerPolicyOptions: {<<: *quantities, description: Options of the CPU manager's policy.}
      topologyManagerPolicyOptions: {<<: *quantities, description: Options of the topology manager's policy.}
      defaultPodSysctls: {<<: *quantities, description: Kernel settings that every pod starts with.}
    x-fields:
      boolean: [enableServer, rotateCertificates, serverTLSBootstrap, enableContentionProfiling, cgroupsPerQOS, runOnce, cpuCFSQuota,
        enableControllerAttachDetach, makeIPTablesUtilChains, kernelMemcgNotification, enableSystemLogHandler, enableSystemLogQuery,
        enableProfilingHandler, enableDebugFlagsHandler, seccompDefault, registerNode, localStorageCapacityIsolation, singleProcessOOMKill,
        mergeDefaultEvictionSettings]
      string: [staticPodPath, syncFrequency, fileCheckFrequency, httpCheckFrequency, staticPodURL, address, tlsCertFile, tlsPrivateKeyFile,
        tlsMinVersion, healthzBindAddress, clusterDomain, streamingConnectionIdleTimeout, nodeStatusUpdateFrequency, nodeStatusReportFrequency,
        imageMinimumGCAge, imageMaximumGCAge, volumeStatsAggPeriod, kubeletCgroups, systemCgroups, cgroupRoot, cpuManagerPolicy,
        cpuManagerReconcilePeriod, memoryManagerPolicy, topologyManagerPolicy, topologyManagerScope, runtimeRequestTimeout, hairpinMode, podCIDR,
        resolvConf, cpuCFSQuotaPeriod, contentType, evictionPressureTransitionPeriod, containerLogMaxSize, reservedSystemCPUs,
        showHiddenMetricsForVersion, systemReservedCgroup, kubeReservedCgroup, volumePluginDir, providerID, shutdownGracePeriod,
        shutdownGracePeriodCriticalPods, containerRuntimeEndpoint, imageServiceEndpoint, podLogsDir, containerLogMonitorInterval,
        configMapAndSecretChangeDetectionStrategy, imagePullCredentialsVerificationPolicy, memoryReservationPolicy]
      integer: [port, registryPullQPS, registryBurst, eventRecordQPS, eventBurst, healthzPort, oomScoreAdj, nodeLeaseDurationSeconds,
        imageGCHighThresholdPercent, imageGCLowThresholdPercent, nodeStatusMaxImages, maxOpenFiles, kubeAPIQPS, kubeAPIBurst,
        maxParallelImagePulls, evictionMaxPodGracePeriod, podsPerCore, iptablesMasqueradeBit, iptablesDropBit, containerLogMaxFiles,
        containerLogMaxWorkers]
      number: [memoryThrottlingFactor]
      array: [clusterDNS, enforceNodeAllocatable, allowedUnsafeSysctls, preloadedImagesVerificationAllowlist, shutdownGracePeriodByPodPriority,
        reservedMemory, registerWithTaints, tlsCurvePreferences]
      object: [staticPodURLHeader, authentication, authorization, memorySwap, logging, tracing, crashLoopBackOff, userNamespaces]
/services/kubeadm_kubelet: {<<: *kubelet, description: The KubeletConfiguration. Its other fields are passed on too., default: {}}
/services/kubeadm_kube-proxy:
  description: The KubeProxyConfiguration. Its other fields are passed on too.
  type: object
  default: {}
  properties:
    apiVersion: {description: The format of this section., type: string, enum: [kubeproxy.config.k8s.io/v1alpha1], default: kubeproxy.config.k8s.io/v1alpha1}
    kind: {description: The kind of this section., type: string, enum: [KubeProxyConfiguration], default: KubeProxyConfiguration}
    mode: {description: 'How Services are implemented. nftables needs its feature gate below 1.31, and ipvs is deprecated from 1.35.', type: string, title: mode, enum: [iptables, nftables, ipvs], default: iptables}
    featureGates: {<<: *componentGates, description: Kubernetes feature gates of kube-proxy.}
    conntrack:
      description: Connection tracking.
      type: object
      properties:
        min: {description: The least size of the table., type: integer, minimum: 0, x-default: 'the net.netfilter.nf_conntrack_max sysctl, if that is installed'}
        maxPerCore: {description: Entries for each core; 0 leaves the kernel's limit alone., type: integer, minimum: 0}
      x-fields: {string: [tcpEstablishedTimeout, tcpCloseWaitTimeout, udpTimeout, udpStreamTimeout], boolean: [tcpBeLiberal]}
  x-fields:
    boolean: [bindAddressHardFail, enableProfiling, windowsRunAsService]
    string: [hostnameOverride, bindAddress, healthzBindAddress, metricsBindAddress, showHiddenMetricsForVersion, clusterCIDR, configSyncPeriod, portRange, detectLocalMode]
    integer: [oomScoreAdj]
    array: [nodePortAddresses]
    object: [clientConnection, logging, iptables, ipvs, nftables, winkernel, detectLocal]
/services/kubeadm_patches:
  <<: *closed
  description: Settings for some nodes only. An item with neither groups nor nodes applies to all, and later items win.
  properties:
    apiServer: {<<: *flagPatches, description: Flags of the API server.}
    controllerManager: {<<: *flagPatches, description: Flags of the controller manager.}
    scheduler: {<<: *flagPatches, description: Flags of the scheduler.}
    etcd: {<<: *flagPatches, description: Flags of etcd.}
    kubelet:
      description: Fields of the KubeletConfiguration.
      type: array
      items:
        <<: *closed
        required: [patch]
        properties:
          <<: *selector
          patch: {<<: *kubelet, description: 'Fields to set, as in kubeadm_kubelet.', x-partial: true}
/services/kubeadm_flags:
  <<: *closed
  description: Options of the kubeadm commands.
  properties:
    ignorePreflightErrors: {description: 'Checks whose failures become warnings, separated by commas.', type: string}
    skipPhases:
      description: Phases to skip, upgrades included. Each kubeadm command gets those that it has. One that a node cannot be installed without, such as etcd or control-plane, is refused.
      type: array
      items: {type: string, title: phase} # the enum comes from the catalog
