# What the installer knows about each Kubernetes minor. A minor is its second number: 31 is 1.31.
# In every range, "from" is the first minor that has the thing and "gone" the first that lacks it.

# Image tags are those of the newest patch that was examined; they move within a minor.
releases:
  - {minor: 29, patch: 15, etcd: 3.5.12-0, coredns: v1.11.1, pause: "3.9", crictl: v1.29.0, containerdMinimum: 1.6.0, containerdRecommended: 1.7.11}
  - {minor: 30, patch: 14, etcd: 3.5.15-0, coredns: v1.11.3, pause: "3.9", crictl: v1.30.1, containerdMinimum: 1.6.0, containerdRecommended: 1.7.13}
  - {minor: 31, patch: 14, etcd: 3.5.24-0, coredns: v1.11.3, pause: "3.10", crictl: v1.31.1, containerdMinimum: 1.6.0, containerdRecommended: 1.7.20}
  - {minor: 32, patch: 13, etcd: 3.5.24-0, coredns: v1.11.3, pause: "3.10", crictl: v1.32.0, containerdMinimum: 1.6.0, containerdRecommended: 1.7.24}
  - {minor: 33, patch: 13, etcd: 3.5.24-0, coredns: v1.12.0, pause: "3.10", crictl: v1.33.0, containerdMinimum: 1.6.0, containerdRecommended: 1.7.24}
  - {minor: 34, patch: 9, etcd: 3.6.5-0, coredns: v1.12.1, pause: 3.10.1, crictl: v1.34.0, containerdMinimum: 1.6.0, containerdRecommended: 1.7.28}
  - {minor: 35, patch: 12, etcd: 3.6.6-0, coredns: v1.13.1, pause: 3.10.1, crictl: v1.35.0, containerdMinimum: 1.6.0, containerdRecommended: 1.7.28}
  - {minor: 36, patch: 8, etcd: 3.6.8-0, coredns: v1.14.2, pause: 3.10.2, crictl: v1.36.0, containerdMinimum: 1.6.0, containerdRecommended: 2.2.0}
  - {minor: 37, patch: 4, etcd: 3.7.0-0, coredns: v1.14.6, pause: 3.10.2, crictl: v1.37.0, containerdMinimum: 1.6.0, containerdRecommended: 2.2.0}

defaultMinor: 34
kubeadmV1beta4: {from: 31}
refusesCgroupV1: {from: 35}
kubeletAlwaysLocal: {from: 35}
# Values of encryptionAlgorithm and of kube-proxy's mode that not every known minor takes as it is.
firstWith: {ECDSA-P384: 34, nftables: 31}

# kubeadm's own feature gates. "enabled" is where kubeadm turns one on, "ours" where the installer does.
gates:
  - name: ControlPlaneKubeletLocalMode
    description: Points each control plane's kubelet at its own API server, so that an upgraded kubelet never reaches an older one.
    known: {from: 31, gone: 36}
    enabled: {from: 33}
    locked: {from: 35}
    ours: {from: 31, gone: 36}
  - name: WaitForAllControlPlaneComponents
    description: Makes kubeadm wait for the controller manager and scheduler as well as the API server. The installer always does.
    known: {from: 30, gone: 35}
    enabled: {from: 33}
    locked: {from: 34}
  - name: EtcdLearnerMode
    description: Adds a new etcd member as a learner, and promotes it once it has caught up.
    known: {gone: 33}
    enabled: {}
    locked: {from: 32}
  - name: NodeLocalCRISocket
    description: Keeps the container runtime's socket in a file on the node instead of a Node annotation.
    known: {from: 32, gone: 37}
    enabled: {from: 34}
    locked: {from: 36}
  - name: PublicKeysECDSA
    description: Creates ECDSA keys instead of RSA ones. From 1.31, encryptionAlgorithm replaces it.
    known: {gone: 37}
  - name: RootlessControlPlane
    description: Runs the control plane's containers as users other than root.
    known: {}
  - name: UpgradeAddonsBeforeControlPlane
    description: Upgrades CoreDNS and kube-proxy with the first control plane instead of the last.
    known: {gone: 31}

phases:
  init:
    - names: [preflight, certs, certs/ca, certs/apiserver, certs/apiserver-kubelet-client, certs/front-proxy-ca,
        certs/front-proxy-client, certs/etcd-ca, certs/etcd-server, certs/etcd-peer, certs/etcd-healthcheck-client,
        certs/apiserver-etcd-client, certs/sa, kubeconfig, kubeconfig/admin, kubeconfig/super-admin, kubeconfig/kubelet,
        kubeconfig/controller-manager, kubeconfig/scheduler, etcd, etcd/local, control-plane, control-plane/apiserver,
        control-plane/controller-manager, control-plane/scheduler, kubelet-start, wait-control-plane, upload-config,
        upload-config/kubeadm, upload-config/kubelet, upload-certs, mark-control-plane, bootstrap-token, kubelet-finalize,
        addon, addon/coredns, addon/kube-proxy, show-join-command]
    - {gone: 32, names: [kubelet-finalize/experimental-cert-rotation]}
    - {from: 31, names: [kubelet-finalize/enable-client-cert-rotation]}
  join:
    - names: [preflight, control-plane-prepare, control-plane-prepare/download-certs, control-plane-prepare/certs,
        control-plane-prepare/kubeconfig, control-plane-prepare/control-plane, check-etcd, kubelet-start, control-plane-join,
        control-plane-join/mark-control-plane]
    - {gone: 36, names: [control-plane-join/etcd]}
    - {from: 30, names: [wait-control-plane]}
    - {from: 31, names: [etcd-join, kubelet-wait-bootstrap]}
  upgrade apply:
    - from: 32
      names: [preflight, control-plane, upload-config, upload-config/kubeadm, upload-config/kubelet, kubeconfig, kubelet-config,
        bootstrap-token, addon, addon/coredns, addon/kube-proxy, post-upgrade]
  upgrade node:
    - names: [preflight, control-plane, kubelet-config]
    - {from: 31, names: [kubeconfig]}
    - {from: 32, names: [addon, addon/coredns, addon/kube-proxy, post-upgrade]}

# A name that ends in * is a prefix. With a value, only that item of the flag's comma-separated list is gone.
removedFlags:
  - {gone: 29, component: kubelet, names: [container-runtime]}
  - {gone: 29, component: kube-apiserver, names: [basic-auth-file]}
  - {gone: 29, component: kube-controller-manager, names: [pod-eviction-timeout]}
  - {gone: 30, component: kubelet, names: [azure-container-registry-config]}
  - {gone: 31, component: kubelet, names: [keep-terminated-pod-volumes, iptables-drop-bit]}
  - {gone: 31, component: kube-controller-manager, names: [volume-host-cidr-denylist, horizontal-pod-autoscaler-upscale-delay]}
  - {gone: 31, component: kube-apiserver, names: [enable-admission-plugins, disable-admission-plugins], value: PersistentVolumeLabel}
  - {gone: 33, component: kube-apiserver, names: [cloud-provider, cloud-config]}
  - {gone: 34, component: kubelet, names: [cloud-config, register-schedulable]}
  - {gone: 35, component: kubelet, names: [pod-infra-container-image]}
  - {gone: 37, component: kube-controller-manager, names: [concurrent-service-syncs]}
  - gone: 37
    component: kubelet
    names: [containerd, containerd-namespace, boot-id-file, machine-id-file, container-hints, enable-load-reader,
      log-cadvisor-usage, global-housekeeping-interval, application-metrics-count-limit, event-storage-*, storage-driver-*]

cloudProvider:
  kubelet: {}
  kube-controller-manager: {}
  kube-apiserver: {gone: 33}

# The oldest etcd that every member must run before the cluster moves to a series.
etcdPrerequisites:
  "3.6": 3.5.20
  "3.7": 3.6.0

# What etcd's maintainers advise beyond that. 3.5.26 repairs stale membership records, which 3.6 would bring back as members.
etcdAdvised:
  "3.6": 3.5.26

downloads:
  containerd:
    version: 2.3.8
    url: https://github.com/containerd/containerd/releases/download/v2.3.8/containerd-static-2.3.8-linux-${arch}.tar.gz
    checksumURL: https://github.com/containerd/containerd/releases/download/v2.3.8/containerd-static-2.3.8-linux-${arch}.tar.gz.sha256sum
  runc:
    version: 1.4.5
    url: https://github.com/opencontainers/runc/releases/download/v1.4.5/runc.${arch}
    checksumURL: https://github.com/opencontainers/runc/releases/download/v1.4.5/runc.sha256sum
  cni:
    version: 1.9.1
    url: https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-${arch}-v1.9.1.tgz
    checksumURL: https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-${arch}-v1.9.1.tgz.sha256

# Kubernetes' own feature gates, by the first minor whose components refuse the name.
# Found by comparing the feature lists in the modules k8s.io/kubernetes and k8s.io/apiserver, one release of each minor.
removedComponentGates:
  30: [APISelfSubjectReview, CSIMigrationAzureFile, ExpandedDNSConfig, ExperimentalHostUserNamespaceDefaulting,
    IPTablesOwnershipCleanup, KubeletPodResources, KubeletPodResourcesGetAllocatable, LegacyServiceAccountTokenTracking,
    MinimizeIPTablesRestore, ProxyTerminatingEndpoints, RemoveSelfLink, SecurityContextDeny]
  31: [APIPriorityAndFairness, CSIMigrationRBD, CSINodeExpandSecret, ConsistentHTTPGetHandlers,
    CustomResourceValidationExpressions, DefaultHostNetworkHostPortsInPodTemplates, InTreePluginAWSUnregister,
    InTreePluginAzureDiskUnregister, InTreePluginAzureFileUnregister, InTreePluginGCEUnregister, InTreePluginOpenStackUnregister,
    InTreePluginRBDUnregister, InTreePluginvSphereUnregister, JobReadyPods, ReadWriteOncePod, ServiceNodePortStaticSubrange,
    SkipReadOnlyValidationGCE]
  32: [CloudDualStackNodeIPs, DRAControlPlaneController, HPAContainerMetrics, KMSv2, KMSv2KDF, LegacyServiceAccountTokenCleanUp,
    MinDomainsInPodTopologySpread, NewVolumeManagerReconstruction, NodeOutOfServiceVolumeDetach, PodHostIPs, ServerSideApply,
    ServerSideFieldValidation, StableLoadBalancerNodeSet, ValidatingAdmissionPolicy, ZeroLimitedNominalConcurrencyShares]
  33: [APIListChunking, AdmissionWebhookMatchConditions, AggregatedDiscoveryEndpoint, AppArmor, AppArmorFields, CPUManager,
    DisableCloudProviders, DisableKubeletCloudCredentialProviders, EfficientWatchResumption, JobPodFailurePolicy,
    KubeProxyDrainingTerminatingNodes, PDBUnhealthyPodEvictionPolicy, PersistentVolumeLastPhaseTransitionTime, RemainingItemCount,
    VolumeCapacityPriority, WatchBookmark]
  34: [DevicePluginCDIDevices, ElasticIndexedJob, LegacySidecarContainers, PodDisruptionConditions, StatefulSetStartOrdinal]
  35: [AllowServiceLBStatusOnNonLB, ComponentSLIs, CronJobsScheduledAnnotation, LoadBalancerIPMode, PodIndexLabel,
    ProbeHostPodSecurityStandards, SizeMemoryBackedVolumes, StatefulSetAutoDeletePVC, StrictCostEnforcementForVAP,
    StrictCostEnforcementForWebhooks, UserNamespacesPodSecurityStandards]
  36: [CSIMigrationPortworx, HonorPVReclaimPolicy, InPlacePodVerticalScalingAllocatedStatus, InTreePluginPortworxUnregister,
    MemoryManager, ServiceTrafficDistribution, StructuredAuthorizationConfiguration, TopologyAwareHints,
    WatchFromStorageWithoutResourceVersion]
  37: [APIServerTracing, AnonymousAuthConfigurableEndpoints, AnyVolumeDataSource, AuthorizeNodeWithSelectors,
    AuthorizeWithSelectors, BtreeWatchCache, ConsistentListFromCache, GangScheduling, JobBackoffLimitPerIndex,
    JobPodReplacementPolicy, JobSuccessPolicy, LogarithmicScaleDown, OrderedNamespaceDeletion, PodLifecycleSleepAction,
    PodLifecycleSleepActionAllowZero, PreventStaticPodAPIReferences, RelaxedDNSSearchValidation,
    ResilientWatchCacheInitialization, RetryGenerateName, RuntimeClassInImageCriAPI, SchedulerQueueingHints, SidecarContainers,
    StreamingCollectionEncodingToJSON, StreamingCollectionEncodingToProtobuf, StructuredAuthenticationConfiguration,
    WorkloadAwarePreemption]
