/plugin_defaults:
  <<: *section
  description: Settings that every plugin starts from.
  properties:
    installation:
      <<: *section
      description: How plugins are installed.
      properties: &pluginDefaults
        registry: {type: string, pattern: '^([A-Za-z0-9\[][A-Za-z0-9_.:\[\]-]*(/[a-z0-9_.-]+)*)?$', patternErrorMessage: 'a registry''s host, then optionally a port and a path, with no http:// and no slash at the end', description: The registry that takes the place of each image's own., x-default: 'from plugin_defaults, else from the registry section'}
        wait: {<<: *flag, description: 'With false, nothing waits for the plugin''s pods, expect steps are skipped, and for a pod network nothing waits for Ready nodes.', x-default: "true"}
        timeout: {<<: *duration, description: The limit of each wait for the plugin., x-default: 'globals.expect.deployments, which comes to 10m'}
/plugins:
  type: object
  default: {}
  description: Add-ons. A name that is not built in is a plugin of your own.
  propertyNames: {pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$', patternErrorMessage: 'a plugin''s name of at most 63 letters, digits, dashes, dots and underscores'}
  additionalProperties:
    type: object
    description: A plugin of your own. Its other keys are for its templates to read.
    properties:
      install: &install {<<: *flag, description: 'Installs the plugin. With false, one that was installed is removed.', default: false}
      installation:
        <<: *section
        description: How the plugin is installed.
        properties:
          <<: &installation
            <<: *pluginDefaults
            priority: {type: integer, description: 'Plugins run from the lowest number up, and by name within one.', x-default: '0 for a pod network, 1 for an ingress controller, 3 for other built-in plugins, else 100'}
            rewrite_images: {<<: *flag, description: Takes every container's image from registry., x-default: true for a built-in plugin and for one that names its own registry}
          procedures:
            description: The steps, in order.
            type: array
            items:
              <<: *closed
              properties:
                manifest:
                  <<: *closed
                  description: Kubernetes objects, applied as they are. A lone text is the source.
                  x-short: source
                  properties:
                    source: {<<: *text, description: 'A URL, or a file or glob that starts at the inventory''s folder.'}
                    sha256: &pluginDigest {type: string, pattern: '^[0-9a-fA-F]{64}$', patternErrorMessage: 64 hexadecimal digits, description: The SHA-256 that the source must have.}
                    content: {type: string, x-text: true, description: 'The objects as YAML text, in place of source.'}
                helm:
                  <<: *closed
                  description: A Helm release.
                  required: [chart_path]
                  properties:
                    chart_path: {<<: *text, description: 'A folder, an archive, an archive''s URL, an oci:// reference, or the chart''s name in repository.'}
                    repository: {<<: *url, description: The chart repository.}
                    version: {<<: *text, description: 'The chart''s exact version, for a repository or an oci:// reference.'}
                    sha256: *pluginDigest
                    release: &release {<<: *name, maxLength: 53, description: The Helm release's name., x-default: the chart's name}
                    namespace: {<<: *name, description: 'The release''s namespace, which is created if it is missing.', default: default}
                    pod_security: {type: string, title: level, enum: [privileged, baseline, restricted], description: The Pod Security level to label the namespace with.}
                    values: &chartValues {type: object, description: The chart's values.}
                    values_file: {<<: *text, description: 'A file of values, which those in values override.'}
                template: &pluginFile
                  <<: *closed
                  description: A Jinja template of Kubernetes objects, or of a file for the hosts. A lone text is the source.
                  x-short: source
                  required: [source]
                  properties:
                    source: {<<: *text, description: A file or glob that starts at the inventory's folder.}
                    do_render: {<<: *flag, description: Reads the source as a template., default: true}
                    apply_required: {<<: *flag, description: 'With false, the file is only placed.', default: true}
                    apply_command: {<<: *text, x-text: true, description: A command to run once the file is placed., x-default: the objects are applied through the API}
                    timeout: {<<: *duration, description: The limit of apply_command on each host., x-default: 30m}
                    sudo: {<<: *flag, description: 'With false, the SSH user owns the file and runs the command.', default: true}
                    destination: {<<: *path, description: The file's place on the hosts., x-default: the source's name in /etc/kubernetes}
                    destination_groups: {description: Roles or pools of the hosts that get the file., type: array, items: *group, x-default: control-plane}
                    destination_nodes: {description: Names of the hosts that get the file., type: array, items: *text}
                    apply_groups: {description: Roles or pools of the hosts that run apply_command., type: array, items: *group, x-default: the first control plane}
                    apply_nodes: {description: Names of the hosts that run apply_command., type: array, items: *text}
                config: {<<: *pluginFile, description: The same as template.}
                shell:
                  <<: *closed
                  description: Commands for bash, run when the plugin is installed or changed. A lone text is the command.
                  x-short: command
                  required: [command]
                  properties:
                    <<: *selector
                    command: {description: 'A command, or several that stop at the first failure. They run on the first control plane unless groups or nodes say otherwise.', type: [array, string], minItems: 1, items: {<<: *text, x-text: true}}
                    sudo: {<<: *flag, description: Runs the commands as root instead of the SSH user., default: false}
                    timeout: {<<: *duration, description: The limit of the step on each host., x-default: 30m}
                    in_vars:
                      description: Variables for the commands' environment.
                      type: array
                      items:
                        <<: *closed
                        required: [name]
                        properties:
                          name: &shellVariable {type: string, pattern: '^[A-Za-z_][A-Za-z0-9_]*$', patternErrorMessage: a shell variable's name, description: The variable's name.}
                          value: {type: string, x-text: true, description: Its value., x-default: what an earlier step has saved under the name}
                    out_vars:
                      description: Variables to save for later steps. Templates see them in runtime_vars.
                      type: array
                      items:
                        <<: *closed
                        required: [name]
                        properties:
                          name: *shellVariable
                          save_as: {<<: *text, description: The name to save it under., x-default: its own}
                expect:
                  <<: *closed
                  description: Waits until workloads exist and are ready. Each key takes its list alone, too.
                  properties:
                    deployments: &expected
                      <<: *closed
                      description: Workloads of this kind.
                      type: [object, array]
                      required: [list]
                      properties:
                        list:
                          description: Their names. For pods, a name is what comes before a dash.
                          type: array
                          items:
                            <<: *closed
                            x-short: name
                            required: [name]
                            properties:
                              name: {<<: *text, description: The name.}
                              namespace: {<<: *name, description: The namespace., x-default: that of the list}
                        namespace: {<<: *name, description: The namespace., x-default: 'kube-system, and for pods every one'}
                        timeout: &pause {<<: *count, maximum: 86400, description: 'Seconds for each try. The wait''s limit is this times retries.', x-default: "5"}
                        retries: &retries {<<: *count, maximum: 100000, description: The number of tries., x-default: 'as many as fit into installation.timeout, and for pods into globals.expect.pods.plugins'}
                    daemonsets: *expected
                    statefulsets: *expected
                    replicasets: *expected
                    pods: *expected
                thirdparty: {<<: *path, description: 'A file of services.thirdparties that the plugin needs. It is in place before any plugin runs.'}
                builtin: {<<: *text, description: 'In a built-in plugin, its own name, which stands for its own steps.'}
                python: {type: object, description: 'Not supported: the file loads with a warning, and commands that would run the plugin refuse it.'}
                ansible: {type: object, x-short: playbook, description: 'Not supported, like python.'}
  properties:
    routed:
      <<: *section
      description: A pod network made of the bridge plugin and host routes, with no images. It needs the nodes on one L2 segment.
      properties:
        install: {<<: *flag, description: Chooses it as the pod network., default: false}
    calico:
      <<: *section
      description: Calico, the default pod network.
      properties:
        <<: &builtin
          install: *install
          version: {type: string, pattern: '^([A-Za-z0-9][A-Za-z0-9_.+-]*)?$', patternErrorMessage: a version such as v1.2.3, description: The version of the manifest or chart., x-default: the one that is pinned for the Kubernetes version}
          source: &builtinSource {<<: *text, description: 'A URL or a local path in place of the upstream one. For a chart, also a repository or an oci:// reference.', x-default: the upstream URL}
          sha256: &builtinDigest {<<: *pluginDigest, x-default: 'for a manifest''s URL, the version''s pinned digest'}
          installation:
            <<: *section
            description: How the plugin is installed.
            properties:
              <<: *installation
              procedures: {type: array, description: 'Steps as in a plugin of your own. The item ''<<'': merge keeps the built-in ones.'}
        install: {<<: *flag, description: 'Chooses it as the pod network. With false and no other, you bring your own.', x-default: 'true unless routed, cilium or flannel is chosen'}
        mode: {type: string, title: mode, enum: [ipip, vxlan, none], default: vxlan, description: 'The encapsulation. Only vxlan needs no BGP. IPv6 has no ipip, and is routed natively in that mode. Without the key, a running cluster keeps its own.'}
        crossSubnet: {<<: *flag, default: false, description: 'Encapsulates only between nodes of different subnets. Without the key, a running cluster keeps its own.'}
        natOutgoing: {<<: *flag, default: true, description: Masquerades what pods send out of the cluster.}
        mtu: {<<: &mtu {type: integer, minimum: 0, maximum: 65535}, default: 0, description: 'The MTU of pods and tunnels. With 0, Calico detects it. Without the key, a running cluster keeps its own.'}
        fullmesh: {<<: *flag, default: true, description: 'Peers every node with every other. With false, they peer with the nodes that have the label route-reflector: True.'}
        announceServices: {<<: *flag, default: false, description: Announces serviceSubnet over BGP.}
        defaultAsNumber: {<<: &asNumber {type: integer, minimum: 1, maximum: 4294967295}, default: 64512, description: The nodes' AS number.}
        globalBgpPeers:
          description: Routers that every node peers with.
          type: array
          items:
            <<: *closed
            required: [ip, as]
            properties:
              ip: {<<: *ip, description: The router's address.}
              as: {<<: *asNumber, description: Its AS number.}
        env: {type: object, description: 'Variables of calico-node. A map is a valueFrom.'}
        node:
          <<: *closed
          description: The calico-node DaemonSet.
          properties: &workload
            image: &pluginImage {type: string, pattern: '^[A-Za-z0-9\[][A-Za-z0-9_.:/@\[\]-]*$', patternErrorMessage: an image's name, description: The image., x-default: the manifest's}
            resources: {type: object, description: The container's requests and limits., x-default: the manifest's}
            nodeSelector: {type: object, additionalProperties: {type: string}, description: Labels of the nodes to run on.}
            tolerations:
              description: Tolerations besides the manifest's, as in a Pod.
              type: array
              items: {type: object, properties: {value: {type: string, x-empty: true, description: The value of the taint.}}}
        kube-controllers: {<<: *closed, description: The calico-kube-controllers Deployment., properties: *workload}
        typha:
          <<: *section
          description: Typha, which stands between the nodes and the API.
          properties:
            <<: *workload
            enabled: {<<: *flag, description: Runs Typha., x-default: true from 4 nodes on}
            replicas: {type: integer, minimum: 0, description: The number of its pods., x-default: '2, and one more for every 50 nodes'}
        cni:
          <<: *closed
          description: The CNI plugin.
          properties:
            image: *pluginImage
            ipam:
              <<: *closed
              description: Keys for the ipam section of the CNI configuration.
              properties:
                ipv4: {type: object, description: 'Keys for a cluster with IPv4. A subnet at the head of ipv4_pools is the pool.'}
                ipv6: {type: object, description: 'Keys for a cluster with IPv6. A subnet at the head of ipv6_pools is the pool.'}
        flexvol: {type: object, description: 'Loads with a warning: Calico''s manifest no longer has this container.'}
        apiserver:
          <<: *closed
          description: Calico's API server, which serves projectcalico.org/v3.
          properties:
            <<: *workload
            enabled: {<<: *flag, default: false, description: Runs it.}
            source: {<<: *builtinSource, description: A URL or a local path of its manifest.}
            sha256: *builtinDigest
            expect:
              <<: *closed
              description: The wait for it.
              properties:
                apiservice: {<<: *closed, description: The wait for its APIService., properties: {timeout: *pause, retries: *retries}}
    cilium:
      <<: *closed
      description: The Cilium pod network, from its chart. It replaces kube-proxy where that is skipped.
      properties: &chart
        <<: *builtin
        namespace: {<<: *name, description: The release's namespace., x-default: 'kube-system for cilium and metrics-server, else the plugin''s name'}
        releaseName: {<<: *release, x-default: the plugin's name}
        values: *chartValues
    flannel:
      <<: *closed
      description: The flannel pod network.
      properties:
        <<: [*builtin, *workload]
        backend: {type: string, title: backend, enum: [vxlan, host-gw, wireguard], default: vxlan, description: How packets travel between nodes.}
        mtu: {<<: *mtu, description: 'The MTU of the nodes'' network, from which vxlan and wireguard take their overhead.', x-default: the interface's}
    local-path-provisioner:
      <<: *closed
      description: Volumes in a folder of the node.
      properties:
        <<: [*builtin, *workload]
        helper-pod-image: {<<: *pluginImage, description: The image that makes and deletes the folders.}
        volume-dir: {<<: *path, default: /opt/local-path-provisioner, description: The folder that holds the volumes.}
        storage-class:
          <<: *section
          description: Its StorageClass.
          properties:
            name: {<<: *name, default: local-path, description: The name.}
            is-default: {<<: *flag, default: false, description: Makes it the cluster's default class.}
    metallb:
      <<: *closed
      description: MetalLB, which gives Services of the type LoadBalancer an address and announces it on the nodes' network segment.
      properties:
        <<: *builtin
        addresses: {type: array, items: *text, description: 'The addresses to hand out, of either IP family: ranges such as 192.0.2.200-192.0.2.220, subnets, or single addresses. With an empty list, you make the pools yourself.'}
        controller: {<<: *closed, description: The Deployment that assigns addresses., properties: *workload}
        speaker: {<<: *closed, description: The DaemonSet that announces them., properties: *workload}
    metrics-server: {<<: *closed, description: 'The metrics API, for kubectl top and autoscaling, from its chart.', properties: *chart}
    nginx-ingress-controller:
      <<: *closed
      description: The ingress-nginx controller, as a DaemonSet on the host ports that the balancers forward to.
      properties:
        <<: *builtin
        controller:
          <<: *closed
          description: The controller.
          properties:
            <<: *workload
            args: {type: array, items: *text, description: 'More flags. One that the controller already has is replaced.'}
            ssl:
              <<: *closed
              description: Its TLS settings.
              properties:
                enableSslPassthrough: {<<: *flag, default: false, description: Lets an Ingress pass TLS on to its backend.}
                default-certificate:
                  <<: *closed
                  description: The certificate of hosts that have none of their own. Give data or paths.
                  properties:
                    data:
                      <<: *closed
                      description: The certificate and key as text.
                      required: [cert, key]
                      properties: &keyPair
                        cert: {type: string, x-text: true, description: The certificate in PEM.}
                        key: {type: string, x-text: true, writeOnly: true, description: Its key in PEM.}
                    paths:
                      <<: *closed
                      description: The certificate and key as local files.
                      required: [cert, key]
                      properties:
                        cert: {<<: *text, description: The certificate's file.}
                        key: {<<: *text, description: The key's file.}
        webhook: {<<: *closed, description: The Jobs that make the admission webhook's certificate., properties: *workload}
        ports: {type: array, items: {type: object}, description: 'The container''s ports. For http and https, hostPort 0 follows services.loadbalancer.target_ports.', x-default: 'http, https, prometheus and webhook'}
        config_map: {type: object, default: {}, additionalProperties: {type: string, x-text: true}, description: The controller's ConfigMap., x-default: use-proxy-protocol where there is a balancer}
        custom_headers: {type: object, additionalProperties: {type: string}, description: Headers to add to every request to a backend.}
    envoy-gateway:
      <<: *closed
      description: Envoy Gateway from its chart, and one Gateway on the host ports that the balancers forward to.
      properties:
        <<: *builtin
        namespace: {<<: *name, default: gateway-system, description: The namespace of the release and the Gateway.}
        releaseName: {<<: *release, x-default: the plugin's name}
        valuesOverride: {type: object, description: 'The chart''s values, at the top or under gateway-helm.'}
        crValuesOverride: {type: object, description: 'Settings of Envoy''s pods: nodeSelector, tolerations and resources under gatewayClasses.external.envoyDeployment.'}
        crReleaseName: {type: string, description: 'Loads with a warning: the Gateway is not a Helm release.'}
        kubectlRegistry: {type: string, description: 'Loads with a warning: no kubectl image is used.'}
        externalGateway:
          <<: *closed
          description: The Gateway.
          properties:
            certificate: {<<: *closed, description: 'Its certificate. Without one, it serves only HTTP.', properties: *keyPair}
            hostPorts:
              <<: *closed
              description: Its ports on the nodes.
              properties:
                http: {<<: *port, minimum: 0, description: The port for HTTP., x-default: services.loadbalancer.target_ports.envoy_http}
                https: {<<: *port, minimum: 0, description: The port for HTTPS., x-default: services.loadbalancer.target_ports.envoy_https}
    kubernetes-dashboard:
      <<: *closed
      description: The Kubernetes Dashboard, with an Ingress.
      properties:
        <<: *builtin
        hostname: {<<: *name, description: The name that it is served under., x-default: dashboard. and the cluster's name}
        dashboard: {<<: *closed, description: Its Deployment., properties: *workload}
        metrics-scraper: {<<: *closed, description: The Deployment that gathers its metrics., properties: *workload}
        ingress: {type: object, description: The Ingress's metadata and spec., x-default: 'hostname over TLS, in the class nginx'}
    openstack-cinder-csi: {<<: *closed, description: 'The CSI driver of OpenStack Cinder, from its chart.', properties: *chart}
    csi-snapshot-controller:
      <<: *closed
      description: The controller and CRDs of volume snapshots, from Piraeus's chart.
      properties:
        <<: *chart
        additionalResources: {type: string, x-text: true, description: 'More objects as YAML text, such as a VolumeSnapshotClass.'}
