# A section with x-upstream gets that program's fields from internal/catalog/fields.yaml, each with the rule of its type in x-types.
# What is written here wins. A field that has no description here only adds what Go's type does not say.
#   x-zero       is the value that means "not set", as null then does too
#   x-keys       names the keys of a map whose values all have one rule
#   x-generated  is put on the rules that have no description here, and x-first and x-last on fields that only some minors have
x-types:
  struct: {type: object, x-zero: '{}'}
  map: {type: object}
  list: {type: array}
  bool: *flag
  string: {type: string, x-zero: ''}
  int32: {type: integer, minimum: -2147483648, maximum: 2147483647}
  uint32: {type: integer, minimum: 0, maximum: 4294967295}
  int64: {type: integer}
  float32: {type: number}
  float64: {type: number}
  duration: &goDuration
    type: string
    pattern: '^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$'
    patternErrorMessage: a duration with a unit, such as 30s, 5m or 1h30m
    x-zero: 0s
  nanoseconds: {<<: *goDuration, type: [integer, string]}
  quantity: &quantity
    type: string
    pattern: '^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
    patternErrorMessage: a quantity, such as 500m, 100Mi or 2G
    x-zero: '0'
x-components:
  - &componentGates {type: object, additionalProperties: *flag}
  - &threshold
    type: string
    pattern: '^\+?([0-9]+\.?[0-9]*|\.[0-9]+)(%|[KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]+)?$'
    patternErrorMessage: a quantity or a percentage, such as 100Mi or 10%
  - &signals [memory.available, allocatableMemory.available, nodefs.available, nodefs.inodesFree, imagefs.available, imagefs.inodesFree,
    containerfs.available, containerfs.inodesFree, pid.available]
  - &thresholds {x-keys: *signals, additionalProperties: *threshold}
  - &reserved {x-keys: [cpu, memory, ephemeral-storage, pid], additionalProperties: *quantity}
  - &natural {minimum: 0}
  - &percent {minimum: 0, maximum: 100}
  - &bit {minimum: 0, maximum: 31}
  - &oomScore {minimum: -1000, maximum: 1000}
  - &listener {pattern: '^([0-9.]+|[0-9a-fA-F.:\[\]]*:[0-9a-fA-F.:\[\]]*)$', patternErrorMessage: 'an IP address, and optionally a port'}
  - &logging {properties: {format: {enum: [text, json]}}}
  - &kubelet
    type: object
    x-upstream: kubelet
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
      evictionHard: {<<: *thresholds, description: 'Thresholds at which pods are evicted at once, such as memory.available: 100Mi.'}
      evictionSoft: {<<: *thresholds, description: Thresholds at which pods are evicted after a grace period.}
      evictionSoftGracePeriod: {description: The grace period of each soft threshold., x-keys: *signals, additionalProperties: *goDuration}
      evictionMinimumReclaim: {<<: *thresholds, description: The least that an eviction must free of each resource.}
      systemReserved: {<<: *reserved, description: 'Resources kept for the operating system, such as cpu: 500m.'}
      kubeReserved: {<<: *reserved, description: Resources kept for the kubelet and containerd.}
      qosReserved: {description: Shares of resources kept for pods of a higher service class.}
      cpuManagerPolicyOptions: {description: Options of the CPU manager's policy.}
      topologyManagerPolicyOptions: {description: Options of the topology manager's policy.}
      defaultPodSysctls: {description: Kernel settings that every pod starts with.}
      address: *ip
      healthzBindAddress: *host
      port: {minimum: 0, maximum: 65535}
      healthzPort: {minimum: 0, maximum: 65535}
      tlsMinVersion: {enum: [VersionTLS10, VersionTLS11, VersionTLS12, VersionTLS13]}
      cpuManagerPolicy: {enum: [none, static]}
      reservedSystemCPUs: {pattern: '^[0-9]+(-[0-9]+)?(,[0-9]+(-[0-9]+)?)*$', patternErrorMessage: 'a list of CPUs with no spaces, such as 0-1,4'}
      hairpinMode: {enum: [promiscuous-bridge, hairpin-veth, none]}
      memorySwap: {properties: {swapBehavior: {enum: [NoSwap, LimitedSwap, UnlimitedSwap]}}}
      enforceNodeAllocatable: {items: {enum: [pods, system-reserved, kube-reserved, system-reserved-compressible, kube-reserved-compressible, none]}}
      containerLogMaxSize: {<<: *quantity, x-zero: ''}
      containerLogMaxFiles: {minimum: 2}
      maxParallelImagePulls: {minimum: 1}
      imageGCHighThresholdPercent: *percent
      imageGCLowThresholdPercent: *percent
      iptablesMasqueradeBit: *bit
      iptablesDropBit: *bit
      oomScoreAdj: *oomScore
      eventBurst: *natural
      eventRecordQPS: *natural
      kubeAPIBurst: *natural
      kubeAPIQPS: *natural
      registryBurst: *natural
      registryPullQPS: *natural
      maxOpenFiles: *natural
      podsPerCore: *natural
      logging: *logging
/services/kubeadm_kubelet: {<<: *kubelet, description: The KubeletConfiguration. Upstream's other fields are checked and passed on too., default: {}}
/services/kubeadm_kube-proxy:
  description: The KubeProxyConfiguration. Upstream's other fields are checked and passed on too.
  type: object
  default: {}
  x-upstream: kube-proxy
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
    bindAddress: *ip
    healthzBindAddress: *listener
    metricsBindAddress: *listener
    detectLocalMode: {enum: [ClusterCIDR, NodeCIDR, BridgeInterface, InterfaceNamePrefix]}
    nodePortAddresses: {items: {pattern: '^([0-9a-fA-F.:]+/[0-9]+|primary|localhost|all)$', patternErrorMessage: 'a subnet such as 192.0.2.0/24, or primary'}}
    ipvs: {properties: {excludeCIDRs: {items: {pattern: '^[0-9a-fA-F.:]+/[0-9]+$', patternErrorMessage: a subnet such as 192.0.2.0/24}}}}
    iptables: {properties: {masqueradeBit: *bit}}
    nftables: {properties: {masqueradeBit: *bit}}
    oomScoreAdj: *oomScore
    logging: *logging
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
