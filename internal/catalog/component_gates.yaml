# Written by scripts/refresh-catalog, which has the programs confirm each name that is added by hand.
# Kubernetes' own feature gates. The oldest minor also stands for those before it.

# By the first minor whose components take the name.
added:
  29: [APIListChunking, APIPriorityAndFairness, APIResponseCompression, APISelfSubjectReview, APIServerIdentity, APIServerTracing,
    AdmissionWebhookMatchConditions, AggregatedDiscoveryEndpoint, AllowServiceLBStatusOnNonLB, AnyVolumeDataSource, AppArmor,
    CPUManager, CPUManagerPolicyAlphaOptions, CPUManagerPolicyBetaOptions, CPUManagerPolicyOptions, CRDValidationRatcheting,
    CSIMigrationAzureFile, CSIMigrationPortworx, CSIMigrationRBD, CSINodeExpandSecret, CSIVolumeHealth,
    CloudControllerManagerWebhook, CloudDualStackNodeIPs, ClusterTrustBundle, ClusterTrustBundleProjection, ComponentSLIs,
    ConsistentHTTPGetHandlers, ConsistentListFromCache, ContainerCheckpoint, ContextualLogging, CronJobsScheduledAnnotation,
    CrossNamespaceVolumeDataSource, CustomCPUCFSQuotaPeriod, CustomResourceValidationExpressions,
    DefaultHostNetworkHostPortsInPodTemplates, DevicePluginCDIDevices, DisableCloudProviders,
    DisableKubeletCloudCredentialProviders, DisableNodeKubeProxyVersion, DynamicResourceAllocation, EfficientWatchResumption,
    ElasticIndexedJob, EventedPLEG, ExecProbeTimeout, ExpandedDNSConfig, ExperimentalHostUserNamespaceDefaulting,
    GracefulNodeShutdown, GracefulNodeShutdownBasedOnPodPriority, HPAContainerMetrics, HPAScaleToZero, HonorPVReclaimPolicy,
    IPTablesOwnershipCleanup, ImageMaximumGCAge, InPlacePodVerticalScaling, InTreePluginAWSUnregister,
    InTreePluginAzureDiskUnregister, InTreePluginAzureFileUnregister, InTreePluginGCEUnregister, InTreePluginOpenStackUnregister,
    InTreePluginPortworxUnregister, InTreePluginRBDUnregister, InTreePluginvSphereUnregister, JobBackoffLimitPerIndex,
    JobPodFailurePolicy, JobPodReplacementPolicy, JobReadyPods, KMSv1, KMSv2, KMSv2KDF, KubeProxyDrainingTerminatingNodes,
    KubeletCgroupDriverFromCRI, KubeletInUserNamespace, KubeletPodResources, KubeletPodResourcesDynamicResources,
    KubeletPodResourcesGet, KubeletPodResourcesGetAllocatable, KubeletSeparateDiskGC, KubeletTracing,
    LegacyServiceAccountTokenCleanUp, LegacyServiceAccountTokenTracking, LoadBalancerIPMode,
    LocalStorageCapacityIsolationFSQuotaMonitoring, LogarithmicScaleDown, LoggingAlphaOptions, LoggingBetaOptions,
    MatchLabelKeysInPodAffinity, MatchLabelKeysInPodTopologySpread, MaxUnavailableStatefulSet, MemoryManager, MemoryQoS,
    MinDomainsInPodTopologySpread, MinimizeIPTablesRestore, MultiCIDRServiceAllocator, NFTablesProxyMode,
    NewVolumeManagerReconstruction, NodeInclusionPolicyInPodTopologySpread, NodeLogQuery, NodeOutOfServiceVolumeDetach, NodeSwap,
    OpenAPIEnums, PDBUnhealthyPodEvictionPolicy, PersistentVolumeLastPhaseTransitionTime, PodAndContainerStatsFromCRI,
    PodDeletionCost, PodDisruptionConditions, PodHostIPs, PodIndexLabel, PodLifecycleSleepAction,
    PodReadyToStartContainersCondition, PodSchedulingReadiness, ProcMountType, ProxyTerminatingEndpoints, QOSReserved,
    ReadWriteOncePod, RecoverVolumeExpansionFailure, RemainingItemCount, RemoveSelfLink, RotateKubeletServerCertificate,
    RuntimeClassInImageCriApi, SELinuxMountReadWriteOncePod, SchedulerQueueingHints, SecurityContextDeny, SeparateCacheWatchRPC,
    SeparateTaintEvictionController, ServerSideApply, ServerSideFieldValidation, ServiceAccountTokenJTI,
    ServiceAccountTokenNodeBinding, ServiceAccountTokenNodeBindingValidation, ServiceAccountTokenPodNodeInfo,
    ServiceNodePortStaticSubrange, SidecarContainers, SizeMemoryBackedVolumes, SkipReadOnlyValidationGCE,
    StableLoadBalancerNodeSet, StatefulSetAutoDeletePVC, StatefulSetStartOrdinal, StorageVersionAPI, StorageVersionHash,
    StructuredAuthenticationConfiguration, StructuredAuthorizationConfiguration, TopologyAwareHints,
    TopologyManagerPolicyAlphaOptions, TopologyManagerPolicyBetaOptions, TopologyManagerPolicyOptions,
    TranslateStreamCloseWebsocketRequests, UnauthenticatedHTTP2DOSMitigation, UnknownVersionInteroperabilityProxy,
    UserNamespacesPodSecurityStandards, UserNamespacesSupport, ValidatingAdmissionPolicy, VolumeAttributesClass,
    VolumeCapacityPriority, WatchBookmark, WatchFromStorageWithoutResourceVersion, WatchList, WinDSR, WinOverlay,
    WindowsHostNetwork, ZeroLimitedNominalConcurrencyShares]
  30: [APIServingWithRoutine, AppArmorFields, CustomResourceFieldSelectors, InformerResourceVersion, JobManagedBy,
    JobSuccessPolicy, MutatingAdmissionPolicy, PortForwardWebsockets, RecursiveReadOnlyMounts,
    RelaxedEnvironmentVariableValidation, RetryGenerateName, SELinuxMount, ServiceTrafficDistribution, StorageNamespaceIndex,
    StorageVersionMigrator, StrictCostEnforcementForVAP, StrictCostEnforcementForWebhooks, WatchListClient]
  31: [AllowDNSOnlyNodeCSR, AllowInsecureKubeletCertificateSigningRequests, AnonymousAuthConfigurableEndpoints,
    AuthorizeNodeWithSelectors, AuthorizeWithSelectors, ConcurrentWatchObjectDecode, CoordinatedLeaderElection,
    DRAControlPlaneController, DisableAllocatorDualWrite, ImageVolume, ReloadKubeletServerCertificateFile,
    ResilientWatchCacheInitialization, ResourceHealthStatus, SupplementalGroupsPolicy, WatchCacheInitializationPostStartHook]
  32: [AllowOverwriteTerminationGracePeriodSeconds, AllowUnsafeMalformedObjectDeletion, BtreeWatchCache, CBORServingAndStorage,
    ClientsAllowCBOR, ClientsPreferCBOR, ComponentFlagz, ComponentStatusz, DRAAdminAccess, DRAResourceClaimDeviceStatus,
    ExternalServiceAccountTokenSigner, InPlacePodVerticalScalingAllocatedStatus, InPlacePodVerticalScalingExclusiveCPUs,
    KubeletCrashLoopBackOffMax, KubeletFineGrainedAuthz, KubeletRegistrationGetOnExistsOnly, OrderedNamespaceDeletion,
    PodLevelResources, PodLifecycleSleepActionAllowZero, PodLogsQuerySplitStreams, RelaxedDNSSearchValidation,
    RemoteRequestHeaderUID, SELinuxChangePolicy, SchedulerAsyncPreemption, ServiceAccountNodeAudienceRestriction, SystemdWatchdog,
    WindowsCPUAndMemoryAffinity, WindowsGracefulNodeShutdown]
  33: [AggregatedDiscoveryRemoveBetaType, AllowParsingUserUIDFromCertAuth, ContainerStopSignals, DRADeviceTaints,
    DRAPartitionableDevices, DRAPrioritizedList, DeclarativeValidation, DeclarativeValidationTakeover,
    DeploymentReplicaSetTerminatingReplicas, DisableCPUQuotaWithExclusiveCPUs, GitRepoVolumeDriver, HPAConfigurableTolerance,
    InOrderInformers, KubeletEnsureSecretPulledImages, KubeletPSI, KubeletServiceAccountTokenForCredentialProviders,
    LegacySidecarContainers, ListFromCacheSnapshot, MutableCSINodeAllocatableCount, PodObservedGenerationTracking,
    PodTopologyLabelsAdmission, PreferSameTrafficDistribution, ReduceDefaultCrashLoopBackOffDecay, SchedulerPopFromBackoffQ,
    StorageCapacityScoring, StreamingCollectionEncodingToJSON, StreamingCollectionEncodingToProtobuf, StrictIPCIDRValidation]
  34: [ClearingNominatedNodeNameAfterBinding, ContainerRestartRules, DRAConsumableCapacity, DRADeviceBindingConditions,
    DRAExtendedResource, DRASchedulerFilterTimeout, DetectCacheInconsistency, EnvFiles, HostnameOverride,
    InPlacePodVerticalScalingExclusiveMemory, KubeletPodResourcesListUseActivePods,
    MatchLabelKeysInPodTopologySpreadSelectorMerge, NominatedNodeNameForExpectation, PodCertificateRequest,
    PreventStaticPodAPIReferences, ProbeHostPodSecurityStandards, RelaxedServiceNameValidation, SchedulerAsyncAPICalls,
    SizeBasedListCostEstimate, StatefulSetSemanticRevisionComparison, StructuredAuthenticationConfigurationEgressSelector,
    TokenRequestServiceAccountUIDValidation]
  35: [AuthorizePodWebsocketUpgradeCreatePermission, CRDObservedGenerationTracking, CSIServiceAccountTokenSecrets,
    ChangeContainerStatusOnKubeletRestart, CloudControllerManagerWatchBasedRoutesReconciliation, ConstrainedImpersonation,
    DRADeviceTaintRules, GangScheduling, GenericWorkload, InOrderInformersBatchProcess, InPlacePodLevelResourcesVerticalScaling,
    MutablePVNodeAffinity, MutablePodResourcesForSuspendedJobs, MutableSchedulingDirectivesForSuspendedJobs, NodeDeclaredFeatures,
    OpportunisticBatching, RestartAllContainersOnContainerExits, StructuredAuthenticationConfigurationJWKSMetrics,
    TaintTolerationComparisonOperators, UserNamespacesHostNetworkSupport, VolumeLimitScaling]
  36: [AllowServiceExternalIPs, AtomicFIFO, CRIListStreaming, ClientsAllowCARotation, ClientsAllowTLSCacheGC,
    ControllerManagerReleaseLeaderElectionLockOnExit, DRAListTypeAttributes, DRANodeAllocatableResources,
    DRAResourceClaimGranularStatusAuthorization, DRAResourcePoolStatus, DRAWorkloadResourceClaims, DeclarativeValidationBeta,
    ExtendWebSocketsToKubelet, ImageVolumeWithDigest, InPlacePodVerticalScalingInitContainers,
    ManifestBasedAdmissionControlConfig, NativeHistograms, PLEGOnDemandRelist, PersistentVolumeClaimUnusedSinceTime,
    PodLevelResourceManagers, PodsAPI, ReloadKubeletClientCAFile, ResourceHealthStatusMessage, ServiceCIDRStatusFieldWiping,
    ShardedListAndWatch, StaleControllerConsistencyDaemonSet, StaleControllerConsistencyJob, StaleControllerConsistencyReplicaSet,
    StaleControllerConsistencyStatefulSet, TopologyAwareWorkloadScheduling, UnlockWhileProcessingFIFO, WorkloadAwarePreemption,
    WorkloadWithJob]
  37: [APIServerWebhookAuthenticationToken, AtomicWriteVolumeUserFields, CompositePodGroup,
    ConsistentListFromCacheSkipTimeoutFallback, DRADerivedAttributes, DRADeviceCompatibilityGroups, DRAFractionalCapacityRange,
    DRAOptionalNodeOperations, DRAPartitionableDevicesType, DefaultPodSysctls, EmptyDirVolumeMode, EtcdRangeStream,
    EvictionRequestAPI, ExcludeAdmissionWebhookVirtualResources, GRPCContainerProbeTLS, H2CContainerProbe, HPAGeneration,
    HPAOptimizedSelectorStore, HugepageAwareEviction, InPlacePodVerticalScalingMemoryBackedVolumes,
    InPlacePodVerticalScalingSchedulerPreemption, InterPodAffinityHostnameFastPath, KubeProxyIPVS,
    KubeProxyNFTablesLocalhostNodePorts, KubeletAllocatedPodsEndpoint, NFTablesNetlink, NodeControllerLeaseCircuitBreaker,
    NodeLifecycleConditions, PodGroupPreemptionPolicy, PodLevelResourcesFixDefaulting, PodLevelResourcesFixKubeletQOSClass,
    SchedulerPreQueueingHints, StaleControllerConsistencyHPA, StatefulSetRecreateStrategy, VolumeBindMountOptions,
    WatchListCompression, WebhookRoundTripLoadBalancing]

# By the first minor whose components refuse the name.
removed:
  29: [AdvancedAuditing, AllowInsecureBackendProxy, AttachVolumeLimit, BalanceAttachedNodeVolumes, BlockVolume,
    BoundServiceAccountTokenVolume, CRIContainerLogRotation, CSIBlockVolume, CSIDriverRegistry, CSIInlineVolume, CSIMigration,
    CSIMigrationAWS, CSIMigrationAWSComplete, CSIMigrationAzureDisk, CSIMigrationAzureDiskComplete, CSIMigrationAzureFileComplete,
    CSIMigrationGCE, CSIMigrationGCEComplete, CSIMigrationOpenStack, CSIMigrationOpenStackComplete, CSIMigrationvSphere,
    CSIMigrationvSphereComplete, CSINodeInfo, CSIServiceAccountToken, CSIStorageCapacity, CSIVolumeFSGroupPolicy, CSRDuration,
    ConfigurableFSGroupPolicy, ControllerManagerLeaderMigration, CronJobControllerV2, CronJobTimeZone, DaemonSetUpdateSurge,
    DefaultPodTopologySpread, DelegateFSGroupToCSIDriver, DevicePlugins, DisableAcceleratorUsageMetrics, DownwardAPIHugePages,
    DryRun, DynamicKubeletConfig, EndpointSlice, EndpointSliceNodeName, EndpointSliceProxying, EndpointSliceTerminatingCondition,
    EphemeralContainers, EvenPodsSpread, ExpandCSIVolumes, ExpandInUsePersistentVolumes, ExpandPersistentVolumes,
    ExternalPolicyForExternalIP, GRPCContainerProbe, GenericEphemeralVolume, HugePageStorageMediumSize, HyperVContainer,
    IPv6DualStack, IdentifyPodOS, ImmutableEphemeralVolumes, IndexedJob, IngressClassNamespacedParams,
    JobMutableNodeSchedulingDirectives, JobTrackingWithFinalizers, KubeletCredentialProviders, LegacyNodeRoleBehavior,
    LegacyServiceAccountTokenNoAutoGeneration, LocalStorageCapacityIsolation, MixedProtocolLBService, MultiCIDRRangeAllocator,
    NamespaceDefaultLabelName, NetworkPolicyEndPort, NetworkPolicyStatus, NodeDisruptionExclusion, NodeLease,
    NonPreemptingPriority, OpenAPIV3, PodAffinityNamespaceSelector, PodDisruptionBudget, PodHasNetworkCondition, PodOverhead,
    PodSecurity, PreferNominatedNode, ProbeTerminationGracePeriod, RetroactiveDefaultStorageClass, RootCAConfigMap,
    RotateKubeletClientCertificate, RunAsGroup, RuntimeClass, SCTPSupport, SeccompDefault, SelectorIndex,
    ServiceAccountIssuerDiscovery, ServiceAppProtocol, ServiceIPStaticSubrange, ServiceInternalTrafficPolicy,
    ServiceLBNodePortControl, ServiceLoadBalancerClass, ServiceNodeExclusion, ServiceTopology, SetHostnameAsFQDN, StartupProbe,
    StatefulSetMinReadySeconds, StorageObjectInUseProtection, StreamingProxyRedirects, SupportNodePidsLimit, SupportPodPidsLimit,
    SuspendJob, Sysctls, TTLAfterFinished, TokenRequest, TokenRequestProjection, TopologyManager,
    UserNamespacesStatelessPodsSupport, ValidateProxyRedirects, VolumePVCDataSource, VolumeSnapshotDataSource, VolumeSubpath,
    WarningHeaders, WindowsEndpointSliceProxying, WindowsGMSA, WindowsHostProcessContainers, WindowsRunAsUserName]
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
    ResilientWatchCacheInitialization, RetryGenerateName, SchedulerQueueingHints, SidecarContainers,
    StreamingCollectionEncodingToJSON, StreamingCollectionEncodingToProtobuf, StructuredAuthenticationConfiguration,
    WorkloadAwarePreemption]

# By the first minor whose components refuse the value false.
lockedOn:
  29: [APIListChunking, APIPriorityAndFairness, APISelfSubjectReview, CPUManager, CSIMigrationAzureFile, CSINodeExpandSecret,
    CustomResourceValidationExpressions, EfficientWatchResumption, ExpandedDNSConfig, IPTablesOwnershipCleanup, JobReadyPods,
    KMSv2, KMSv2KDF, KubeletPodResources, KubeletPodResourcesGetAllocatable, LegacyServiceAccountTokenTracking,
    MinimizeIPTablesRestore, NodeOutOfServiceVolumeDetach, ProxyTerminatingEndpoints, ReadWriteOncePod, RemainingItemCount,
    RemoveSelfLink, ServerSideApply, ServerSideFieldValidation, ServiceNodePortStaticSubrange, WatchBookmark]
  30: [AdmissionWebhookMatchConditions, AggregatedDiscoveryEndpoint, CloudDualStackNodeIPs, ConsistentHTTPGetHandlers,
    HPAContainerMetrics, LegacyServiceAccountTokenCleanUp, MinDomainsInPodTopologySpread, NewVolumeManagerReconstruction,
    PodHostIPs, PodSchedulingReadiness, StableLoadBalancerNodeSet, ValidatingAdmissionPolicy, ZeroLimitedNominalConcurrencyShares]
  31: [AppArmor, AppArmorFields, DevicePluginCDIDevices, DisableCloudProviders, DisableKubeletCloudCredentialProviders,
    ElasticIndexedJob, JobPodFailurePolicy, KubeProxyDrainingTerminatingNodes, LogarithmicScaleDown,
    PDBUnhealthyPodEvictionPolicy, PersistentVolumeLastPhaseTransitionTime, PodDisruptionConditions, StatefulSetStartOrdinal]
  32: [ComponentSLIs, CronJobsScheduledAnnotation, CustomResourceFieldSelectors, LoadBalancerIPMode, MemoryManager, PodIndexLabel,
    RetryGenerateName, ServiceAccountTokenJTI, ServiceAccountTokenNodeBindingValidation, ServiceAccountTokenPodNodeInfo,
    SizeMemoryBackedVolumes, StatefulSetAutoDeletePVC, StrictCostEnforcementForVAP, StrictCostEnforcementForWebhooks,
    StructuredAuthorizationConfiguration]
  33: [AnyVolumeDataSource, BtreeWatchCache, CPUManagerPolicyOptions, CRDValidationRatcheting, CSIMigrationPortworx,
    HonorPVReclaimPolicy, JobBackoffLimitPerIndex, JobSuccessPolicy, MatchLabelKeysInPodAffinity, NFTablesProxyMode,
    NodeInclusionPolicyInPodTopologySpread, RecursiveReadOnlyMounts, ServiceAccountTokenNodeBinding, ServiceTrafficDistribution,
    SidecarContainers, TopologyAwareHints]
  34: [APIServerTracing, AnonymousAuthConfigurableEndpoints, AuthorizeNodeWithSelectors, AuthorizeWithSelectors,
    ConsistentListFromCache, JobPodReplacementPolicy, KubeletCgroupDriverFromCRI, KubeletTracing, MultiCIDRServiceAllocator,
    NodeSwap, OrderedNamespaceDeletion, PodLifecycleSleepAction, PodLifecycleSleepActionAllowZero, ProbeHostPodSecurityStandards,
    RecoverVolumeExpansionFailure, RelaxedDNSSearchValidation, RelaxedEnvironmentVariableValidation,
    ResilientWatchCacheInitialization, SchedulerQueueingHints, SeparateTaintEvictionController, StreamingCollectionEncodingToJSON,
    StreamingCollectionEncodingToProtobuf, StructuredAuthenticationConfiguration, WinDSR, WinOverlay]
  35: [AggregatedDiscoveryRemoveBetaType, DisableAllocatorDualWrite, DynamicResourceAllocation, ExecProbeTimeout,
    ImageMaximumGCAge, InPlacePodVerticalScaling, JobManagedBy, PodObservedGenerationTracking, PreferSameTrafficDistribution,
    SupplementalGroupsPolicy, SystemdWatchdog]
  36: [CSIServiceAccountTokenSecrets, DRAAdminAccess, DeclarativeValidation, DisableNodeKubeProxyVersion,
    ExternalServiceAccountTokenSigner, ImageVolume, InOrderInformers, KubeletFineGrainedAuthz, KubeletPSI,
    KubeletPodResourcesDynamicResources, KubeletPodResourcesGet, MutableCSINodeAllocatableCount, NodeLogQuery, ProcMountType,
    SELinuxChangePolicy, SELinuxMountReadWriteOncePod, TopologyManagerPolicyOptions, UserNamespacesSupport, VolumeAttributesClass]
  37: [DRAExtendedResource, DRAPrioritizedList, DRAResourceClaimDeviceStatus, DisableCPUQuotaWithExclusiveCPUs,
    HPAConfigurableTolerance, HostnameOverride, InPlacePodVerticalScalingInitContainers, NodeDeclaredFeatures, PLEGOnDemandRelist,
    PodReadyToStartContainersCondition, RelaxedServiceNameValidation, WatchCacheInitializationPostStartHook]

# The same for true.
lockedOff:
  29: [ExperimentalHostUserNamespaceDefaulting]
  32: [AllowServiceLBStatusOnNonLB]
  33: [WatchFromStorageWithoutResourceVersion]
  35: [AllowOverwriteTerminationGracePeriodSeconds]
  36: [GitRepoVolumeDriver, SeparateCacheWatchRPC]
  37: [DeclarativeValidationTakeover]
