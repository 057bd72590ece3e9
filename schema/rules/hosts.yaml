/services/thirdparties:
  description: Files that hosts download, by destination. A value is a source or a map.
  x-default: kubeadm, kubelet, kubectl and crictl.tar.gz in /usr/bin
  type: object
  default: {}
  propertyNames: {pattern: '^(/[^/]+)+$', patternErrorMessage: a file's absolute path}
  additionalProperties:
    <<: *closed
    x-short: source
    required: [source]
    properties:
      source: {type: string, pattern: '^(https?://[^\s/"]+[^\s"]*|[^:/\n]+(/.*)?|/.+)$', patternErrorMessage: 'a URL that starts with http:// or https://, or the path of a local file', description: 'A URL, or a file on this machine that is sent to the hosts. ${arch} stands for the host''s amd64 or arm64.'}
      sha256: {description: Its SHA-256., type: string, pattern: '^[0-9a-fA-F]{64}$', patternErrorMessage: 64 hexadecimal digits, x-default: 'read from the source''s URL with .sha256 added, or else the catalog''s'}
      sha1: {description: Its SHA-1., type: string, pattern: '^[0-9a-fA-F]{40}$', patternErrorMessage: 40 hexadecimal digits}
      owner: {description: 'Its owner, as user or user:group.', type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]*(:[A-Za-z0-9_][A-Za-z0-9_.-]*)?$', patternErrorMessage: 'user or user:group', default: root}
      mode: {description: 'Its permissions, always read as octal.', type: string, pattern: '^(0o?)?[0-7]{3}$', patternErrorMessage: 'three octal digits, such as 0644', x-default: '0755 for the default files, else 0700'}
      unpack: {<<: *path, description: The folder to unpack this tar or zip archive into.}
      groups: {description: Roles or pools of the nodes that get it., type: array, minItems: 1, items: *group, x-default: 'control-plane and worker, unless nodes is set'}
      nodes: {description: Names of more nodes that get it., type: array, minItems: 1, items: *text}
      group: {<<: *group, description: One more item of groups.}
      node: {<<: *text, description: One more item of nodes.}
/services/sysctl: &sysctl
  description: Kernel settings by name. A value is the setting's value or a map; one with neither groups nor nodes applies to all nodes.
  x-default: forwarding, bridge filtering, the conntrack table, kernel.pid_max and what protectKernelDefaults expects; ip_nonlocal_bind on balancers
  type: object
  default: {}
  propertyNames: &sysctlName {pattern: '^[a-z][a-z0-9_]*([./][A-Za-z0-9_@:-]+)+$', patternErrorMessage: 'a kernel setting''s name, such as vm.swappiness'}
  additionalProperties:
    <<: *closed
    x-short: value
    required: [value]
    properties: &sysctlEntry
      value: {<<: *text, description: The value.}
      install: {<<: *flag, description: 'With false, the setting is left as the host has it.', default: true}
      <<: *selector
/services/modprobe: &modprobe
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
    description: The names of this address, as a list or with spaces between them.
    type: [array, string]
    items: {type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]*$', patternErrorMessage: one host name}
/services/etc_hosts_generated: {type: object, description: 'Loads with a warning: these names are computed in every run, and added to etc_hosts.'}
/services/packages: &packages
  <<: *section
  description: Packages of the operating system, and their repositories.
  properties:
    install:
      description: Packages for every node, as a list or as include and exclude. A version is written name=1.2.* for apt and name-1.2* for dnf.
      <<: &packageChoice
        type: [object, array]
        additionalProperties: false
        items: &package
          type: string
          pattern: '^[A-Za-z0-9*?][A-Za-z0-9._+*?:~^-]*(=[A-Za-z0-9._+*?:~-]+)?$'
          patternErrorMessage: 'one package, such as socat, haproxy=2.6.* (apt) or haproxy-2.4* (dnf)'
        properties:
          include: {description: 'The packages; * and ? are wildcards.', type: array, items: *package}
          exclude: {description: 'Packages to leave alone; * and ? are wildcards.', type: array, items: *package}
    upgrade: {<<: *packageChoice, description: 'Installed packages to keep at their newest version, as a list or as include and exclude. With exclude alone, all the others.'}
    remove: {<<: *packageChoice, description: 'Packages to remove from every node, as a list or as include and exclude.'}
    package_manager:
      <<: *section
      description: Where packages come from.
      properties:
        replace-repositories: {<<: *flag, description: Sets the host's other repositories aside., default: false}
        repositories:
          description: 'More repositories: a list of apt''s lines, a map of dnf''s repositories by id, or the path of a local file in either format.'
          type: [object, array, string]
          items: {type: string, pattern: '^\s*(#|deb(-src)?\s+(\[[^\]]*\]\s*)?[a-z][a-z0-9+.-]*:\S+\s+\S)', patternErrorMessage: 'a line such as deb https://example.com/debian bookworm main'}
          propertyNames: {pattern: '^[A-Za-z0-9_.:-]+$', patternErrorMessage: 'a repository''s id, of letters, digits and _ . : -'}
          additionalProperties:
            description: One repository's options, as dnf names them.
            type: object
            propertyNames: {pattern: '^[A-Za-z0-9_]+$', patternErrorMessage: the name of one of dnf's options}
            additionalProperties: {type: string}
            properties:
              name: {description: What dnf calls it., type: string}
              baseurl: {description: Its URL., type: string}
              enabled: {description: 1 or 0., type: string}
              gpgcheck: {description: 'With 1, signatures are checked.', type: string}
              password: {description: The password that goes with username., type: string, writeOnly: true}
              proxy_password: {description: The password that goes with proxy_username., type: string, writeOnly: true}
    mandatory:
      <<: *section
      description: Helper programs. With false, one is never installed.
      properties:
        conntrack: {<<: *flag, description: Installs conntrack on Kubernetes nodes., default: true}
        iptables: {<<: *flag, description: Installs iptables on Kubernetes nodes., default: true}
        curl: {<<: *flag, description: Installs curl on every node., x-default: 'where something needs it'}
        age: {<<: *flag, description: Installs age on control planes that upload backups., default: true}
        openssl: {<<: *flag, description: Installs openssl on every node., default: false}
        unzip: {<<: *flag, description: Installs unzip on every node., x-default: where a zip archive is unpacked}
        semanage: {<<: *flag, description: Installs semanage on nodes of the RHEL family., default: false}
        kmod: {<<: *flag, description: Installs kmod on every node., default: false}
    cache_versions: {<<: *flag, description: Gives a new node the versions of the associated packages that the cluster's nodes have., default: true}
    associations:
      <<: *closed
      description: The packages and services behind each program. What is under a family's key wins on that family.
      x-outdated: {rhel: 'RHEL 7 is not supported; use rhel8, rhel9 or rhel10', docker: only containerd is supported}
      properties:
        <<: &associations
          conntrack: &association
            <<: *closed
            description: The package behind this program.
            properties: &associationKeys
              package_name: {<<: *package, description: 'The package, or a list of them, each with an optional version.', type: [array, string], minItems: 1, items: *package, x-default: the distribution's}
              cache_versions: {<<: *flag, description: 'With false, a new node gets the newest version.', x-default: 'true, except for openssl, curl, unzip, semanage and kmod'}
          iptables: *association
          openssl: *association
          curl: *association
          unzip: *association
          semanage: *association
          kmod: *association
          containerd: &serviceAssociation
            <<: *closed
            description: The package and the service behind this program.
            properties:
              <<: *associationKeys
              executable_name: {description: The program's name or path., type: string, pattern: '^[A-Za-z0-9_/][A-Za-z0-9_./+-]*$', patternErrorMessage: a program's name or path, x-default: the usual one}
              service_name: {description: The systemd service., type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9_.@-]*$', patternErrorMessage: a systemd service's name, x-default: the usual one}
              config_location: {description: The configuration file that the service reads., type: string, pattern: '^(/[A-Za-z0-9_.+-]+)+$', patternErrorMessage: a file's absolute path with no spaces, x-default: the usual one}
          haproxy: *serviceAssociation
          keepalived: *serviceAssociation
          audit: *serviceAssociation
        debian: {<<: *closed, properties: *associations, description: Associations on Debian and on Ubuntu before 26.04.}
        ubuntu26.04: {<<: *closed, properties: *associations, description: Associations on Ubuntu 26.04.}
        rhel8: {<<: *closed, properties: *associations, description: Associations on RHEL 8 and its rebuilds.}
        rhel9: {<<: *closed, properties: *associations, description: Associations on RHEL 9 and its rebuilds.}
        rhel10: {<<: *closed, properties: *associations, description: Associations on RHEL 10 and its rebuilds.}
/services/ntp:
  <<: *closed
  description: Time synchronisation. With both sections, Debian and Ubuntu before 26.04 take timesyncd, and the others chrony.
  properties:
    chrony:
      <<: *closed
      description: Settings of chrony. Without servers, the host is left as it is.
      properties:
        servers: {description: 'Time servers, each with its options, such as ntp.example.com iburst.', type: array, items: *text}
        makestep: {description: 'The offset in seconds above which the clock is stepped, and for how many updates; -1 is always.', type: string, pattern: '^[0-9]*\.?[0-9]+ +-?[0-9]+$', patternErrorMessage: 'two numbers, such as 5 -1', default: 5 -1}
        rtcsync: {<<: *flag, description: Has the kernel keep the hardware clock in step., default: true}
    timesyncd:
      <<: *closed
      description: Settings of systemd-timesyncd. Without servers, the host is left as it is.
      properties:
        Time:
          description: The Time section of timesyncd.conf. Other keys are passed on.
          type: object
          propertyNames: {pattern: '^[A-Za-z]+$', patternErrorMessage: a key of timesyncd.conf}
          additionalProperties: {type: string}
          x-fields: {string: [ConnectionRetrySec, SaveIntervalSec]}
          properties:
            NTP: {description: Time servers., type: array, items: *host}
            FallbackNTP: {description: Servers for a host that knows of no other., type: array, items: *host}
            RootDistanceMaxSec: {<<: *count, description: The greatest root distance of a usable server., default: 5}
            PollIntervalMinSec: {<<: *count, description: The shortest time between two requests., minimum: 16, default: 32}
            PollIntervalMaxSec: {<<: *count, description: The longest time between two requests., default: 2048}
/services/resolv.conf:
  <<: *closed
  description: What /etc/resolv.conf holds on every node. Without it, the file is left as it is.
  properties:
    search: {description: 'Search domains, with spaces between them.', type: string, pattern: '^[A-Za-z0-9_. -]*$', patternErrorMessage: domain names with spaces between them}
    nameservers: {description: DNS servers. Resolvers use the first three., type: array, items: *ip, x-default: the host's own}
/services/kernel_security:
  <<: *closed
  description: SELinux and AppArmor, each on the hosts that have it.
  properties:
    selinux:
      <<: *closed
      description: SELinux.
      properties:
        state: {description: The mode. A change to or from disabled is complete after a reboot., type: string, title: SELinux state, enum: [enforcing, permissive, disabled], x-default: as the host has it}
        policy: {description: 'The policy, which must be installed. A change is complete after a reboot.', type: string, title: SELinux policy, enum: [targeted, strict, mls, minimum], x-default: as the host has it}
        permissive: {description: Types whose denials are only logged., type: array, items: {type: string, pattern: '^[A-Za-z][A-Za-z0-9_]*$', patternErrorMessage: 'an SELinux type, such as haproxy_t'}}
    apparmor:
      <<: *closed
      description: The modes of AppArmor profiles that the hosts have, by name or by program. A mode holds for all the profiles of one file.
      properties:
        enforce: &profiles {description: Profiles that are enforced., type: array, items: {type: string, pattern: '^[A-Za-z0-9_/][^\s"]*$', patternErrorMessage: a profile's name or a program's path}}
        complain: {<<: *profiles, description: Profiles whose denials are only logged.}
        disable: {<<: *profiles, description: Profiles that are not loaded.}
/patches:
  description: Settings for some of the nodes. A later item wins over an earlier one.
  type: array
  items:
    <<: *closed
    properties:
      <<: *selector
      services:
        <<: *closed
        description: What differs on those nodes.
        properties:
          sysctl:
            description: Kernel settings, as in services.sysctl.
            type: object
            propertyNames: *sysctlName
            additionalProperties: {<<: *closed, x-short: value, properties: *sysctlEntry}
/globals:
  <<: *section
  description: Limits of waits. Each ends as soon as its condition holds, and fails after retries times timeout seconds.
  properties:
    expect:
      <<: *section
      description: Waits for workloads.
      properties:
        deployments:
          <<: *section
          description: The wait for an add-on's Deployments, DaemonSets, ReplicaSets and StatefulSets.
          properties:
            timeout: &waitSeconds {description: Seconds for each of the retries., type: integer, minimum: 1, maximum: 86400, default: 5}
            retries: &waitRetries {description: How many times timeout the wait may last., type: integer, minimum: 1, maximum: 100000, default: 120}
        pods:
          <<: *section
          description: Waits for pods.
          properties:
            kubernetes: {<<: *section, description: The wait for a control plane's pods. apiServer.timeoutForControlPlane wins over it., properties: {timeout: *waitSeconds, retries: {<<: *waitRetries, default: 48}}}
            plugins: {<<: *section, description: The wait for an add-on's pods., properties: {timeout: *waitSeconds, retries: {<<: *waitRetries, default: 150}}}
    nodes:
      <<: *section
      description: Waits for hosts.
      properties:
        ready: {<<: *section, description: The wait for a node to be Ready., properties: {timeout: *waitSeconds, retries: {<<: *waitRetries, default: 60}}}
        dpkg_lock_timeout_seconds: {description: 'Seconds to wait for the lock of apt, dpkg, dnf or rpm; -1 is no limit.', type: integer, minimum: -1, maximum: 2000000000, default: 1200}
    timeout_download: {<<: *count, description: Seconds for which a download of services.thirdparties may stall., default: 60}
    ignore_unavailable_nodes_for_etchosts_update: {<<: *flag, description: 'Has no effect, and gives a warning: the hosts that answer are always updated, and the others reported.'}
/procedure_history:
  <<: *closed
  description: How many logs of runs are kept in .installer/logs. Without this section, all are.
  properties:
    archive_threshold: {description: Logs older than this many runs are compressed., type: integer, minimum: 0, maximum: 2000000000, default: 5}
    delete_threshold: {<<: *count, description: Logs older than this many runs are deleted., default: 10}
