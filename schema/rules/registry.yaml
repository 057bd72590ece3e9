/registry:
  <<: *closed
  description: A private registry for every image. Give either endpoints or address; credentials may also stand alone.
  properties:
    endpoints: {description: 'URLs at which containerd reaches the registry, tried in this order.', type: array, minItems: 1, items: *url}
    mirror_registry: {<<: *repository, description: 'With endpoints: the registry''s name in image references.', x-default: registry.cluster.local}
    thirdparties: {<<: *url, description: 'With endpoints: a file server with the binaries under kubernetes/NAME and kubernetes-sigs/cri-tools, and plugins'' manifests at their paths on raw.githubusercontent.com.'}
    address: {<<: *repository, description: The registry's host.}
    docker_port: {<<: *port, description: 'With address: the registry''s port.'}
    ssl: {<<: *flag, description: 'With address: uses HTTPS.', x-default: "false"}
    webserver: {<<: *flag, description: 'With address: the host also serves the binaries, laid out as for thirdparties.', x-default: "false"}
    credentials:
      description: Logins for image pulls.
      type: array
      items:
        <<: *closed
        required: [username, password]
        properties:
          hosts:
            description: The servers that take this login, each as host or host:port.
            x-default: those of endpoints or address
            type: array
            minItems: 1
            items: {type: string, pattern: '^[A-Za-z0-9_\[][A-Za-z0-9_.:\[\]-]*$', patternErrorMessage: 'a registry''s host and port, with no http:// and no path'}
          username: {<<: *text, description: The user.}
          password: {description: 'The password or token, best given as a template that reads the environment.', type: string, writeOnly: true}
/proxy:
  <<: *closed
  description: An HTTP proxy for the hosts' package managers, downloads and image pulls.
  properties:
    http: {type: string, description: 'The proxy for http:// addresses, such as http://user:password@proxy.example.com:3128.'}
    https: {type: string, description: 'The proxy for https:// addresses.', x-default: the same as http}
    no_proxy:
      description: Hosts, domains and subnets that are reached directly, besides the cluster's own. An item may hold several, with commas.
      type: array
      items: {type: string, pattern: '^[A-Za-z0-9_.:/*, \[\]-]+$', patternErrorMessage: 'a host, a domain such as .example.com, or a subnet'}
/trusted_cas:
  description: Private certificate authorities for the hosts, containerd and the installer to trust. An item is PEM text, or the path of a local PEM file.
  type: array
  items: {<<: *text, x-text: true}
/services/cri: &cri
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
        version: {description: 'The format of these settings. Those of 3 and 4 are translated to 2, which every containerd from 1.3 on reads.', type: integer, enum: [2, 3, 4], default: 2}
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
