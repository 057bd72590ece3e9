/registry:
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
/services/cri:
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
