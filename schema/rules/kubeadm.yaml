/services/kubeadm:
  <<: *section
  description: kubeadm's ClusterConfiguration. At every version, flags are a map, with a list as the value of one that is repeated, or v1beta4's list of names and values.
  properties:
    apiVersion: {description: 'The installer replaces it with the one that the version needs: v1beta3 up to 1.30, then v1beta4.', type: string, enum: [kubeadm.k8s.io/v1beta3, kubeadm.k8s.io/v1beta4]}
    kind: {description: The kind of this section., type: string, enum: [ClusterConfiguration], default: ClusterConfiguration}
    kubernetesVersion: {description: 'The Kubernetes release, such as v1.31.4. A bare minor such as 1.31 gets its newest known patch. Without it, a running cluster keeps its version.', type: string}
    controlPlaneEndpoint: {description: The API's shared host and port., type: string, pattern: '^([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?$', patternErrorMessage: 'a host and port, such as k8s.example.com:6443 or [fd00::1]:6443', x-default: 'cluster_name and port 6443'}
    imageRepository: {<<: *repository, description: Where the control plane's images come from., x-default: 'the registry section''s, else registry.k8s.io'}
    clusterName: {<<: *text, description: The cluster's name in kubeadm's kubeconfig files.}
    certificatesDir: {<<: *path, description: The folder of the certificates. It cannot be moved.}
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
      description: etcd. Give either local or external; a cluster cannot move from one to the other.
      properties:
        external:
          <<: *closed
          description: An etcd that you run, in place of members on the control planes. The installer never changes it.
          required: [endpoints]
          properties:
            endpoints: &etcdURLs
              description: Its client URLs.
              type: array
              minItems: 1
              uniqueItems: true
              items: {type: string, pattern: '^https?://([A-Za-z0-9][A-Za-z0-9.-]*|\[[0-9a-fA-F:.]+\]):[0-9]{1,5}$', patternErrorMessage: 'a URL with a port and no path, such as https://etcd1.example.com:2379'}
            httpEndpoints: {<<: *etcdURLs, description: 'Its URLs for health, version and the JSON gateway, where endpoints serve only gRPC. It needs 1.35.'}
            caFile: {<<: *path, description: 'Its CA certificate on each control plane, placed by files or already there.'}
            certFile: {<<: *path, description: The API server's client certificate on each control plane.}
            keyFile: {<<: *path, description: The key of certFile on each control plane.}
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
            enable-admission-plugins: {<<: *flagValue, description: Admission plugins besides the standard ones., default: NodeRestriction}
            profiling: *profiling
            shutdown-watch-termination-grace-period:
              <<: *flagValue
              description: How long it takes to end its watches when it stops. Without this flag it waits for them until it is killed.
              default: 2s
            tls-cipher-suites:
              <<: *flagValue
              description: The cipher suites that it offers below TLS 1.3.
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
            terminated-pod-gc-threshold: {<<: *flagValue, description: How many finished pods are kept., default: "1000"}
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
/files:
  description: Files of your own, placed before kubeadm runs. An item with neither groups nor nodes goes to all nodes. One that leaves the list leaves the hosts.
  type: array
  items:
    <<: *closed
    required: [path]
    properties:
      path: {description: Where it goes on the host. Missing folders are created., type: string, pattern: '^(/[^/]+)+$', patternErrorMessage: a file's absolute path}
      content: {description: 'Its text. It is masked in all output unless permissions lets everyone read it.', type: string, x-text: true}
      source: {<<: *text, description: 'A file on this machine to copy as it is, in place of content. A relative path starts at the inventory''s folder.'}
      owner: {description: 'Its owner, as user or user:group.', type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]*(:[A-Za-z0-9_][A-Za-z0-9_.-]*)?$', patternErrorMessage: 'user or user:group', default: 'root:root'}
      permissions: {description: 'Its permissions, always read as octal.', type: string, pattern: '^(0o?)?[0-7]{3}$', patternErrorMessage: 'three octal digits, such as 0644', default: '0644'}
      <<: *selector
/hooks: &hooks
  <<: *closed
  description: Commands that each control plane and worker runs as root with sh -e, around its kubeadm init, join or upgrade.
  properties:
    pre_kubeadm: {description: 'Commands to run first, in order. They run again with each new attempt.', type: array, items: {<<: *text, x-text: true}}
    post_kubeadm: {description: 'Commands to run afterwards, in order. They stay pending until all have succeeded.', type: array, items: {<<: *text, x-text: true}}
    timeout: {<<: *duration, description: The limit of each command., x-default: 30m}
