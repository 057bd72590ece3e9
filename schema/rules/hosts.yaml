/services/thirdparties:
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
/services/sysctl:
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
/services/modprobe:
  <<: *section
  description: Kernel modules by family of operating system. An item is a name or a map; one with neither groups nor nodes applies to all nodes.
  x-outdated: {rhel: 'RHEL 7 is not supported; use rhel8, rhel9 or rhel10'}
  properties:
    debian: {<<: *modules, description: Modules on Debian and on Ubuntu before 26.04.}
    ubuntu26.04: {<<: *modules, description: Modules on Ubuntu 26.04.}
    rhel8: {<<: *modules, description: Modules on RHEL 8 and its rebuilds.}
    rhel9: {<<: *modules, description: Modules on RHEL 9 and its rebuilds.}
    rhel10: {<<: *modules, description: Modules on RHEL 10 and its rebuilds.}
/services/etc_hosts:
  description: Names for /etc/hosts, by address. A name listed here is not generated for another address.
  x-default: the cluster's name, control-plain, and each node's name with and without the cluster's
  type: object
  default: {}
  propertyNames: {pattern: '^([0-9.]+|[0-9a-fA-F.]*:[0-9a-fA-F:.]*)$', patternErrorMessage: an IP address}
  additionalProperties:
    description: The names of this address.
    type: array
    items: {type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]*$', patternErrorMessage: one host name}
