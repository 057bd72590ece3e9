# The source of cluster.schema.json and docs/reference.md; `go test ./schema -update` rewrites both.
# This is JSON Schema draft-07 for a file whose templates are rendered, with these additions:
#   default              is filled in by the loader; {} opens a section so that the defaults in it apply
#   patternErrorMessage  says what the pattern expects
#   writeOnly            marks a secret
#   x-default            describes a default that a stage computes
#   x-partial            stops defaults below this point
#   x-short              names the key that a lone scalar stands for
#   x-fields             lists a passthrough section's other fields by type; a field in neither list gets a warning
#   x-text               allows line ends, and x-empty a missing value
#   x-unsupported        lists KubeMarine keys that we cannot honour; x-outdated explains keys and values that are gone
#   x-unknown            is added to the message for any other key
#   x-v1beta4            marks a field that only kubeadm's v1beta4 has
x-shared:
  - &text {type: string, pattern: '\S', patternErrorMessage: some text}
  - &flag {type: boolean}
  - &count {type: integer, minimum: 1, maximum: 2000000000}
  - &port {type: integer, minimum: 1, maximum: 65535}
  - &ip {type: string, pattern: '^([0-9.]+|[0-9a-fA-F.]*:[0-9a-fA-F:.]*)$', patternErrorMessage: 'an IP address, with no prefix length'}
  - &host
    type: string
    pattern: '^([A-Za-z0-9_][A-Za-z0-9_.-]{0,252}|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*)$'
    patternErrorMessage: a host name or an IP address, with no port
  - &name
    type: string
    pattern: '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?(\.[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)*$'
    patternErrorMessage: a DNS name of lower-case letters, digits, dashes and dots
    maxLength: 253
  - &url {type: string, pattern: '^https?://[^\s/"]+[^\s"]*$', patternErrorMessage: 'a URL that starts with http:// or https://'}
  - &path {type: string, pattern: '^/', patternErrorMessage: an absolute path}
  - &repository {type: string, pattern: '^[A-Za-z0-9\[][A-Za-z0-9_.:\[\]-]*(/[a-z0-9_.-]+)*$', patternErrorMessage: 'a registry''s host, then optionally a port and a path, with no http:// and no slash at the end'}
  - &duration {type: string, pattern: '^([0-9]{1,6}(\.[0-9]+)?(ms|s|m|h))+$', patternErrorMessage: 'a duration with a unit, such as 90s, 10m or 24h'}
  - &timeout {type: string, pattern: '^[0-9]{1,9}(us|ms|s|m|h|d)?$', patternErrorMessage: 'a whole number and one unit (us, ms, s, m, h or d), such as 90s'}
  - &interface {type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,14}$', patternErrorMessage: 'a network interface''s name, or auto'}
  - &closed {type: object, additionalProperties: false}
  - &section {<<: *closed, default: {}}
  - &role
    type: string
    title: role
    enum: [control-plane, worker, balancer]
    x-outdated: {master: 'write "control-plane"'}
  - &selector
    groups: {description: Roles of the nodes that this applies to., type: array, minItems: 1, items: *role}
    nodes: {description: 'Names of the nodes that this applies to, besides those in groups.', type: array, minItems: 1, items: *text}
  - &login
    username: {<<: *text, description: The SSH user. Any but root needs sudo., x-default: 'from ~/.ssh/config, else root'}
    keyfile: {<<: *text, description: 'The private key. A relative path starts at the inventory''s folder.', x-default: the SSH agent and ~/.ssh/config}
    password: {description: 'The SSH password, best given as a template that reads the environment.', type: string, writeOnly: true}
    known_hosts: {<<: *text, description: The file of trusted host keys., x-default: ~/.ssh/known_hosts}
    host_key:
      description: The host's pinned public key, or its fingerprint. It takes the place of known_hosts.
      type: string
      pattern: '^SHA256:[A-Za-z0-9+/]{43}=?$|(^| )(ssh|ecdsa|sk)-\S+ +[A-Za-z0-9+/=]+'
      patternErrorMessage: a public key such as ssh-ed25519 AAAA..., or a fingerprint that starts with SHA256
    connection_port: {<<: *port, description: The SSH port., x-default: 'from ~/.ssh/config, else 22'}
    connection_timeout: {<<: *count, description: Seconds to wait for an SSH connection., default: 10}
  - &nodeSettings
    <<: *login
    sudo_password: {description: The password that sudo asks for., type: string, writeOnly: true}
    gateway: {<<: *text, description: The name of the entry in gateway_nodes to connect through.}
    boot:
      <<: *section
      description: Restarts of the host.
      properties:
        timeout: {<<: *count, description: Seconds to wait for the host to come back., default: 600}
    labels:
      description: Labels of the Kubernetes Node. A node's own labels replace those in node_defaults.
      x-default: node-role.kubernetes.io/worker=worker on workers
      type: object
      additionalProperties: {type: string, x-empty: true}
    taints:
      description: Taints of the Kubernetes Node, as key=value:Effect. A dash at the end removes the taint.
      type: array
      items: *text
  - &flags
    type: object
    propertyNames: {pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]*$', patternErrorMessage: a flag's name without the leading dashes}
    additionalProperties: {type: string}
    x-list: 'write flags as a map, as in profiling: false; the installer converts them for kubeadm'
  - &extraEnvs
    description: Environment variables of the container.
    x-v1beta4: true
    type: array
    items:
      <<: *closed
      required: [name]
      properties:
        name: {<<: *text, description: The variable's name.}
        value: {description: Its value., type: string}
        valueFrom: {description: 'Where its value comes from, as in a Pod.', type: object}
  - &extraVolumes
    description: Host paths to mount in the container.
    type: array
    items:
      <<: *closed
      required: [name, hostPath, mountPath]
      properties:
        name: {<<: *name, description: The volume's name.}
        hostPath: {<<: *path, description: The path on the host.}
        mountPath: {<<: *path, description: The path in the container.}
        readOnly: {<<: *flag, description: Mounts the path read-only.}
        pathType: {description: What must be at hostPath., type: string, title: path type, enum: [DirectoryOrCreate, Directory, FileOrCreate, File, Socket, CharDevice, BlockDevice]}
  - &sans
    type: array
    items: {type: string, pattern: '^((\*\.)?[A-Za-z0-9][A-Za-z0-9.-]*|[0-9a-fA-F.]*:[0-9a-fA-F.]*:[0-9a-fA-F:.]*)$', patternErrorMessage: a DNS name or an IP address}
  - &profiling {description: Serves profiling data., type: string, default: "false"}
  - &componentGates {type: object, additionalProperties: *flag}
  - &flagPatches
    type: array
    items:
      <<: *closed
      required: [patch]
      properties:
        <<: *selector
        patch: {<<: *flags, description: 'Flags to set, by name without the dashes.'}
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
      failCgroupV1: {<<: *flag, description: 'Refuses to start on a host with cgroup v1. The kubelet has it from 1.31, and turns it on from 1.35.'}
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
  - &ownConfig
    config: {description: 'The whole configuration file, in place of the generated one.', type: string, x-text: true}
    config_file: {<<: *text, description: 'A local file to use as it is, in place of the generated one. config wins over it.'}
    keep_configs_updated: {<<: *flag, description: 'With false, a configuration that is already on the host is left alone.', default: true}
  - &modules
    type: array
    x-default: overlay, br_netfilter and nf_conntrack on Kubernetes nodes; four more with IPv6
    items:
      <<: *closed
      x-short: modulename
      required: [modulename]
      properties:
        <<: *selector
        modulename: {description: The module., type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_-]*$', patternErrorMessage: a kernel module's name}
        install: {<<: *flag, description: 'With false, the module is left out.', default: true}

$schema: http://json-schema.org/draft-07/schema#
title: cluster.yaml
description: A Kubernetes cluster and the hosts that it runs on.
type: object
additionalProperties: false
required: [cluster_name, nodes]
x-unsupported: [plugin_defaults, rbac, patches, globals, procedure_history, files, hooks]
properties:
  cluster_name: {<<: *name, description: The cluster's DNS name. Every node resolves it to control_plain.internal.}
  values: {description: 'Your own variables for templates, and a place for YAML anchors.', type: object}
  node_defaults:
    <<: *closed
    description: Settings for every node that does not have its own. Takes the login keys of a node, and its gateway, boot, labels and taints.
    x-partial: true
    properties: *nodeSettings
  nodes:
    description: The hosts.
    type: array
    minItems: 1
    items:
      <<: *closed
      required: [internal_address, roles]
      properties:
        name: {<<: *name, description: 'The node''s name, in Kubernetes too.', x-default: 'its role and a number, such as worker-1'}
        internal_address: {<<: *ip, description: The address at which the other nodes reach it.}
        address: {<<: *host, description: The address at which it is reached from outside.}
        connect_to: {<<: *host, description: Where SSH connects., x-default: 'address, else internal_address'}
        roles: {description: The node's jobs., type: array, minItems: 1, uniqueItems: true, items: *role}
        control_endpoint: {<<: *flag, description: Makes this node's addresses the cluster's., default: false}
        <<: *nodeSettings
  gateway_nodes:
    description: Bastions that nodes are reached through.
    type: array
    items:
      <<: *closed
      required: [name, address]
      properties:
        name: {<<: *text, description: The name that a node's gateway refers to.}
        address: {<<: *host, description: Where SSH connects.}
        <<: *login
  vrrp_ips:
    description: Virtual addresses that keepalived keeps on one live balancer. An item is an address or a map.
    type: array
    items:
      <<: *closed
      x-short: ip
      required: [ip]
      properties:
        ip: {<<: *ip, description: An unused address on the balancers' network.}
        floating_ip: {<<: *host, description: The outside address that leads to it.}
        hosts:
          description: The balancers that may hold it. An item is a name or a map.
          x-default: every balancer
          type: array
          items:
            <<: *closed
            x-short: name
            required: [name]
            properties:
              name: {<<: *text, description: The balancer's name.}
              priority: {description: The highest takes the address first., type: integer, minimum: 1, maximum: 255, x-default: '254, 253 and so on'}
              interface: {<<: *interface, description: The interface on this balancer., x-default: the address's interface}
        interface: {<<: *interface, description: The interface to put it on; auto is the one with the node's internal address., default: auto}
        id: {description: Names the keepalived instance., type: string, pattern: '^[A-Za-z0-9_-]{1,11}$', patternErrorMessage: at most 11 letters and digits, x-default: derived from the address}
        router_id: {description: 'The VRRP router id, unique on the network segment.', type: integer, minimum: 1, maximum: 255, x-default: the address's last byte}
        password:
          description: The VRRP password. Only 8 characters count.
          type: string
          writeOnly: true
          pattern: '^[^\s"''#!{}\\$]+$'
          patternErrorMessage: 'text without spaces, quotes or any of # ! { } \ $'
          x-default: derived from the cluster's name and the address
        control_endpoint: {<<: *flag, description: Makes this address the cluster's., default: false}
        params:
          <<: *closed
          description: Rarely used settings.
          properties:
            maintenance-type: {description: 'With "not bind", haproxy does not listen on the address and the cluster does not use it.', type: string, enum: [not bind]}
  control_plain:
    <<: *section
    description: Where the cluster's API is reached. Set it for a balancer that the installer does not manage.
    properties:
      internal: {<<: *ip, description: The address that nodes use., x-default: 'the first VIP, else the first balancer, else the first control plane'}
      external: {<<: *host, description: The address from outside., x-default: 'the first floating_ip, else the first address of a balancer or control plane unless it repeats its internal_address, else internal'}
  public_cluster_ip: {<<: *host, description: The address in the kubeconfig that the installer writes., x-default: control_plain.external}
  registry:
    <<: *closed
    description: A private registry for every image. Give either endpoints or address.
    properties:
      endpoints: {description: URLs at which containerd reaches the registry., type: array, minItems: 1, items: *url}
      mirror_registry: {<<: *repository, description: 'With endpoints: the registry''s name in image references.', x-default: registry.cluster.local}
      thirdparties: {<<: *url, description: 'With endpoints: a file server with the binaries under kubernetes/NAME and kubernetes-sigs/cri-tools.'}
      address: {<<: *repository, description: The registry's host.}
      docker_port: {<<: *port, description: 'With address: the registry''s port.'}
      ssl: {<<: *flag, description: 'With address: uses HTTPS.', x-default: "false"}
      webserver: {<<: *flag, description: 'With address: the host also serves the binaries, laid out as for thirdparties.', x-default: "false"}
  downloads:
    <<: *section
    description: File mirrors.
    properties:
      kubernetes: {<<: *url, description: 'A site laid out like the upstream one, with stable-1.31.txt and v1.31.4/bin/linux/amd64/kubeadm.', default: 'https://dl.k8s.io/release'}
  cloud_provider: {description: Sets cloud-provider on each component that takes it. The API server does only below 1.33., type: string, title: cloud provider, enum: [external]}
  rollout:
    <<: *section
    description: How much of the cluster is disrupted at once.
    properties:
      max_unavailable: {description: 'Workers at a time, as a count or a percentage; at least one.', type: string, pattern: '^([1-9][0-9]{0,5}|([1-9][0-9]?|100)%)$', patternErrorMessage: 'a count from 1, or a percentage from 1% to 100%', default: 10%}
      drain_timeout: {<<: *duration, description: The limit of one node's drain., default: 10m}
  plugins:
    <<: *section
    description: Add-ons.
    x-unsupported: [calico, cilium, flannel, metrics-server, nginx-ingress-controller, envoy-gateway, kubernetes-dashboard, local-path-provisioner, openstack-cinder-csi, csi-snapshot-controller]
    x-unknown: custom plugins are not supported yet
    properties:
      routed:
        <<: *section
        description: The built-in pod network, made of the bridge plugin and host routes. It needs the nodes on one L2 segment.
        properties:
          install: {<<: *flag, description: 'With false, you bring your own pod network.', default: true}
  services:
    <<: *section
    description: Everything that runs on the hosts.
    x-unsupported: [packages, ntp, resolv.conf, audit, coredns, kernel_security]
    x-outdated: {etc_hosts_generated: 'remove it; the generated names are added to etc_hosts'}
    properties:
      kubeadm:
        <<: *section
        description: kubeadm's ClusterConfiguration. Flags are maps at every version.
        properties:
          apiVersion: {description: 'The installer replaces it with the one that the version needs: v1beta3 up to 1.30, then v1beta4.', type: string, enum: [kubeadm.k8s.io/v1beta3, kubeadm.k8s.io/v1beta4]}
          kind: {description: The kind of this section., type: string, enum: [ClusterConfiguration], default: ClusterConfiguration}
          kubernetesVersion: {description: 'The Kubernetes release, such as v1.31.4. A bare minor such as 1.31 gets its newest known patch.', type: string}
          controlPlaneEndpoint: {description: The API's shared host and port., type: string, pattern: '^([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?$', patternErrorMessage: 'a host and port, such as k8s.example.com:6443 or [fd00::1]:6443', x-default: 'cluster_name and port 6443'}
          imageRepository: {<<: *repository, description: Where the control plane's images come from., x-default: 'the registry section''s, else registry.k8s.io'}
          clusterName: {<<: *text, description: The cluster's name in kubeadm's kubeconfig files.}
          certificatesDir: {description: The folder of the certificates. It cannot be moved., type: string, enum: [/etc/kubernetes/pki]}
          encryptionAlgorithm: {description: The type of the certificates' keys. ECDSA-P384 needs 1.34., x-v1beta4: true, type: string, enum: [RSA-2048, RSA-3072, RSA-4096, ECDSA-P256, ECDSA-P384]}
          certificateValidityPeriod: {<<: *duration, description: The life of a certificate; kubeadm gives 8760h., x-v1beta4: true}
          caCertificateValidityPeriod: {<<: *duration, description: The life of a CA; kubeadm gives 87600h., x-v1beta4: true}
          featureGates:
            <<: *closed
            description: kubeadm's own feature gates.
            x-unknown: only kubeadm's own gates go here; those of Kubernetes go in a component's feature-gates flag, or in kubeadm_kubelet.featureGates
            properties: {} # from the catalog
          networking:
            <<: *section
            description: The cluster's own networks.
            properties:
              podSubnet: {<<: *text, description: The pods' addresses., x-default: '10.128.0.0/14, or fd02::/48 with IPv6 nodes'}
              serviceSubnet: {<<: *text, description: The Services' addresses., x-default: '172.30.0.0/16, or fd03::/112 with IPv6 nodes'}
              dnsDomain: {<<: *name, description: The domain of the Services' names., default: cluster.local}
          dns:
            <<: *section
            description: CoreDNS.
            properties:
              imageRepository: {<<: *repository, description: Where its image comes from., x-default: imageRepository and /coredns}
              imageTag: {<<: *text, description: 'Its image''s tag, in place of kubeadm''s choice.'}
              disabled: {<<: *flag, description: Leaves CoreDNS out., x-v1beta4: true}
          proxy:
            <<: *closed
            description: kube-proxy.
            x-v1beta4: true
            properties:
              disabled: {<<: *flag, description: Leaves kube-proxy out.}
          etcd:
            <<: *closed
            description: etcd.
            x-unsupported: [external]
            properties:
              local:
                <<: *closed
                description: The members on the control planes.
                properties:
                  imageRepository: {<<: *repository, description: Where its image comes from.}
                  imageTag: {<<: *text, description: 'Its image''s tag, in place of kubeadm''s choice.'}
                  dataDir: {<<: *path, description: The folder of its data; kubeadm uses /var/lib/etcd.}
                  extraArgs: {<<: *flags, description: 'Its flags, by name without the dashes.'}
                  extraEnvs: *extraEnvs
                  serverCertSANs: {<<: *sans, description: More names for its serving certificate.}
                  peerCertSANs: {<<: *sans, description: More names for its peer certificate.}
          apiServer:
            <<: *section
            description: The API server.
            properties:
              certSANs: {<<: *sans, description: 'More names for its certificate. Those of the balancers, control planes and VIPs are always added.'}
              timeoutForControlPlane: {<<: *duration, description: How long kubeadm waits for it.}
              extraArgs:
                <<: *flags
                description: Its flags, by name without the dashes.
                default: {}
                properties:
                  enable-admission-plugins: {description: Admission plugins besides the standard ones., type: string, default: NodeRestriction}
                  profiling: *profiling
                  tls-cipher-suites:
                    description: The cipher suites that it offers below TLS 1.3.
                    type: string
                    default: TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256,TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384,TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256,TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256
              extraVolumes: *extraVolumes
              extraEnvs: *extraEnvs
          controllerManager:
            <<: *section
            description: The controller manager.
            properties:
              extraArgs:
                <<: *flags
                description: Its flags, by name without the dashes.
                default: {}
                properties:
                  profiling: *profiling
                  terminated-pod-gc-threshold: {description: How many finished pods are kept., type: string, default: "1000"}
              extraVolumes: *extraVolumes
              extraEnvs: *extraEnvs
          scheduler:
            <<: *section
            description: The scheduler.
            properties:
              extraArgs:
                <<: *flags
                description: Its flags, by name without the dashes.
                default: {}
                properties:
                  profiling: *profiling
              extraVolumes: *extraVolumes
              extraEnvs: *extraEnvs
      kubeadm_kubelet: {<<: *kubelet, description: The KubeletConfiguration. Its other fields are passed on too., default: {}}
      kubeadm_kube-proxy:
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
      kubeadm_patches:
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
      kubeadm_flags:
        <<: *closed
        description: Options of the kubeadm commands.
        properties:
          ignorePreflightErrors: {description: 'Checks whose failures become warnings, separated by commas.', type: string}
          skipPhases:
            description: Phases to skip, upgrades included. Each kubeadm command gets those that it has. One that a node cannot be installed without, such as etcd or control-plane, is refused.
            type: array
            items: {type: string, title: phase} # the enum comes from the catalog
      cri:
        <<: *section
        description: The container runtime.
        x-outdated: {dockerConfig: 'Kubernetes no longer runs on Docker; use containerdConfig'}
        properties:
          containerRuntime: {description: The runtime., type: string, title: runtime, enum: [containerd], default: containerd}
          containerdConfig:
            description: containerd's config.toml. A key is a setting or a table's dotted name, such as plugins."io.containerd.grpc.v1.cri".
            x-default: runc, the kubelet's cgroup driver, the version's pause image, and registries in /etc/containerd/certs.d
            type: object
            default: {}
            properties:
              version: {description: The file's format. Every containerd from 1.3 on reads version 2., type: integer, enum: [2], default: 2}
              plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options:
                description: Options of runc.
                type: object
                properties:
                  SystemdCgroup: {<<: *flag, description: Lets systemd manage cgroups., x-default: follows the kubelet's cgroupDriver}
          containerdRegistriesConfig:
            description: The hosts.toml of each registry, by the registry's name. A key in it is a setting or a table, such as host."https://mirror.example.com".
            x-default: the endpoints of the registry section
            type: object
            propertyNames: {pattern: '^[A-Za-z0-9_\[][A-Za-z0-9_.:\[\]-]*$', patternErrorMessage: 'a registry''s host and port, with no http:// and no path'}
            additionalProperties: {type: object}
      loadbalancer:
        <<: *section
        description: The balancers.
        x-unsupported: [target_backend, target_ports]
        properties:
          haproxy:
            <<: *section
            description: haproxy.
            x-unsupported: [maintenance_mode, mntc_config_location]
            properties:
              global:
                <<: *section
                description: Its global section.
                properties:
                  maxconn: {<<: *count, description: The most connections in all., default: 10000}
              defaults:
                <<: *section
                description: Its defaults section.
                properties:
                  timeout_connect: {<<: *timeout, description: The wait for a backend to accept., default: 2s}
                  timeout_client: {<<: *timeout, description: How long a client may be idle., default: 1m}
                  timeout_server: {<<: *timeout, description: How long a backend may be idle., default: 1m}
                  timeout_tunnel: {<<: *timeout, description: How long an established connection may be idle., default: 60m}
                  timeout_client_fin: {<<: *timeout, description: How long a half-closed client may be idle., default: 1m}
                  maxconn: {<<: *count, description: The most connections of one listener., default: 10000}
              <<: *ownConfig
          keepalived:
            <<: *section
            description: keepalived.
            properties:
              global:
                <<: *closed
                description: Its global_defs section.
                properties:
                  vrrp_garp_master_refresh: {description: Seconds between the holder's repeated ARP announcements., type: integer, minimum: 0, maximum: 2000000000}
              <<: *ownConfig
      thirdparties:
        description: Files that hosts download, by destination. A value is a URL or a map.
        x-default: kubeadm, kubelet, kubectl and crictl.tar.gz in /usr/bin
        type: object
        default: {}
        propertyNames: {pattern: '^(/[^/]+)+$', patternErrorMessage: a file's absolute path}
        additionalProperties:
          <<: *closed
          x-short: source
          required: [source]
          properties:
            source: {<<: *url, description: 'Where it comes from. ${arch} stands for the host''s amd64 or arm64.'}
            sha256: {description: Its SHA-256., type: string, pattern: '^[0-9a-fA-F]{64}$', patternErrorMessage: 64 hexadecimal digits, x-default: read from the source's URL with .sha256 added}
            sha1: {description: Its SHA-1., type: string, pattern: '^[0-9a-fA-F]{40}$', patternErrorMessage: 40 hexadecimal digits}
            owner: {description: 'Its owner, as user or user:group.', type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]*(:[A-Za-z0-9_][A-Za-z0-9_.-]*)?$', patternErrorMessage: 'user or user:group', default: root}
            mode: {description: 'Its permissions, always read as octal.', type: string, pattern: '^(0o?)?[0-7]{3}$', patternErrorMessage: 'three octal digits, such as 0644', x-default: '0755 for the default files, else 0700'}
            unpack: {<<: *path, description: The folder to unpack this archive into.}
            groups: {description: Roles of the nodes that get it., type: array, minItems: 1, items: *role, x-default: 'control-plane and worker, unless nodes is set'}
            nodes: {description: Names of more nodes that get it., type: array, minItems: 1, items: *text}
            group: {<<: *role, description: One more item of groups.}
            node: {<<: *text, description: One more item of nodes.}
      sysctl:
        description: Kernel settings by name. A value is the setting's value or a map; one with neither groups nor nodes applies to all nodes.
        x-default: forwarding, bridge filtering, the conntrack table, kernel.pid_max and what protectKernelDefaults expects; ip_nonlocal_bind on balancers
        type: object
        default: {}
        propertyNames: {pattern: '^[a-z][a-z0-9_]*([./][A-Za-z0-9_@:-]+)+$', patternErrorMessage: 'a kernel setting''s name, such as vm.swappiness'}
        additionalProperties:
          <<: *closed
          x-short: value
          required: [value]
          properties:
            value: {<<: *text, description: The value.}
            install: {<<: *flag, description: 'With false, the setting is left as the host has it.', default: true}
            <<: *selector
      modprobe:
        <<: *section
        description: Kernel modules by family of operating system. An item is a name or a map; one with neither groups nor nodes applies to all nodes.
        x-outdated: {rhel: 'RHEL 7 is not supported; use rhel8, rhel9 or rhel10'}
        properties:
          debian: {<<: *modules, description: Modules on Debian and on Ubuntu before 26.04.}
          ubuntu26.04: {<<: *modules, description: Modules on Ubuntu 26.04.}
          rhel8: {<<: *modules, description: Modules on RHEL 8 and its rebuilds.}
          rhel9: {<<: *modules, description: Modules on RHEL 9 and its rebuilds.}
          rhel10: {<<: *modules, description: Modules on RHEL 10 and its rebuilds.}
      etc_hosts:
        description: Names for /etc/hosts, by address. A name listed here is not generated for another address.
        x-default: the cluster's name, control-plain, and each node's name with and without the cluster's
        type: object
        default: {}
        propertyNames: {pattern: '^([0-9.]+|[0-9a-fA-F.]*:[0-9a-fA-F:.]*)$', patternErrorMessage: an IP address}
        additionalProperties:
          description: The names of this address.
          type: array
          items: {type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]*$', patternErrorMessage: one host name}
