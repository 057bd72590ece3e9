# The source of cluster.schema.json and docs/reference.md; `go test ./schema -update` rewrites both.
# The files of this folder are read as one document, this one first, so the others can use its anchors.
# In them, a key such as /services/cri says where a rule goes.
# This is JSON Schema draft-07 for a file whose templates are rendered, with these additions:
#   default              is filled in by the loader; {} opens a section so that the defaults in it apply
#   patternErrorMessage  says what the pattern expects
#   writeOnly            marks a secret
#   x-default            describes a default that a stage computes
#   x-partial            stops defaults below this point
#   x-short              names the key that a lone scalar stands for
#   x-upstream           adds the fields of the kubelet or kube-proxy, as kubelet.yaml explains
#   x-text               allows line ends, and x-empty a missing value
#   x-group              takes a pool's name, or what this rule lists
#   x-outdated           explains keys and values that are gone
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
  - &group {type: string, x-group: *role, examples: [control-plane, worker, balancer]}
  - &selector
    groups: {description: Roles or pools of the nodes that this applies to., type: array, minItems: 1, items: *group}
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
    pool: {description: 'The name of its entry in pools; '''' is none.', type: string}
    labels: &labels
      description: Labels of the Kubernetes Node. A node's own labels replace those in node_defaults, unless it is in a pool, where they all merge.
      x-default: node-role.kubernetes.io/worker=worker on workers
      type: object
      additionalProperties: {type: string, x-empty: true}
    taints: &taints
      description: Taints of the Kubernetes Node, as key=value:Effect. A dash at the end removes the taint.
      type: array
      items: *text
    annotations: &annotations
      description: Annotations of the Kubernetes Node. They replace or merge as labels do.
      type: object
      additionalProperties: {type: string, x-empty: true, x-text: true}
  - &flagValue {type: [string, array], minItems: 1, items: {type: string}}
  - &flags
    type: [object, array] # the loader turns a list of names and values into a map
    propertyNames: {pattern: '^[A-Za-z0-9][A-Za-z0-9_.-]*$', patternErrorMessage: a flag's name without the leading dashes}
    additionalProperties: *flagValue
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
  - &profiling {<<: *flagValue, description: Serves profiling data., default: "false"}
  - &flagPatches
    type: array
    items:
      <<: *closed
      required: [patch]
      properties:
        <<: *selector
        patch: {<<: *flags, description: 'Flags to set, by name without the dashes.'}
  - &ownConfig
    config: {description: 'The whole configuration file, in place of the generated one.', type: string, x-text: true}
    config_file: {<<: *text, description: 'A local Jinja template, rendered for each balancer in place of the generated file. config wins over it.'}
    keep_configs_updated: {<<: *flag, description: 'With false, a configuration that is already on the host is left alone.', default: true}
  - &modules
    type: array
    x-default: overlay, br_netfilter and nf_conntrack on Kubernetes nodes; three more with IPv6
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
properties:
  cluster_name: {<<: *name, description: The cluster's DNS name. Every node resolves it to control_plain.internal.}
  values: {description: 'Your own variables for templates, and a place for YAML anchors.', type: object}
  node_defaults:
    <<: *closed
    description: Settings for every node that does not have its own. Takes the login keys of a node, and its gateway, boot, pool, labels, taints and annotations.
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
        secondary_address: {<<: *ip, description: 'In a dual-stack cluster, its address of the other IP family.', x-default: the only such address on the interface of internal_address}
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
            maintenance-type: {description: 'With "not bind", the cluster does not use the address, and haproxy stays off it: always, or with maintenance_mode only in maintenance.', type: string, enum: [not bind]}
  control_plain:
    <<: *section
    description: Where the cluster's API is reached. Set it for a balancer that the installer does not manage.
    properties:
      internal: {<<: *ip, description: The address that nodes use., x-default: 'the first VIP, else the first balancer, else the first control plane'}
      external: {<<: *host, description: The address from outside., x-default: 'the first floating_ip, else the first address of a balancer or control plane unless it repeats its internal_address, else internal'}
  public_cluster_ip: {<<: *host, description: The address in the kubeconfig that the installer writes., x-default: control_plain.external}
  downloads:
    <<: *section
    description: File mirrors.
    properties:
      kubernetes: {<<: *url, description: 'A site laid out like the upstream one, with stable-1.31.txt and v1.31.4/bin/linux/amd64/kubeadm.', default: 'https://dl.k8s.io/release'}
      containerd:
        <<: *url
        description: For hosts with no supported package of containerd, a site with its releases, such as v2.3.8/containerd-static-2.3.8-linux-amd64.tar.gz and that name with .sha256sum.
        x-default: https://github.com/containerd/containerd/releases/download
      runc:
        <<: *url
        description: For the same hosts, a site with runc's releases, such as v1.4.5/runc.amd64 and v1.4.5/runc.sha256sum.
        x-default: https://github.com/opencontainers/runc/releases/download
  cloud_provider: {description: Sets cloud-provider on each component that takes it. The API server does only below 1.33., type: string, title: cloud provider, enum: [external]}
  services:
    <<: *section
    description: Everything that runs on the hosts.
    properties: {}
