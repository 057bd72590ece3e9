/services/audit:
  <<: *section
  description: What the API server and the hosts record.
  properties:
    cluster_policy:
      <<: *closed
      description: The API server's audit Policy.
      x-default: who changed what, and who read a Secret; an audit-policy-file flag of your own keeps your file
      properties:
        apiVersion: {description: The format of this section., type: string, enum: [audit.k8s.io/v1], x-default: audit.k8s.io/v1}
        kind: {description: The kind of this section., type: string, enum: [Policy], x-default: Policy}
        metadata: {description: The Policy's name and labels., type: object}
        omitStages: &auditStages
          description: Stages of a request that make no event.
          x-default: RequestReceived
          type: array
          items: {type: string, pattern: '^(RequestReceived|ResponseStarted|ResponseComplete|Panic)$', patternErrorMessage: 'RequestReceived, ResponseStarted, ResponseComplete or Panic'}
        omitManagedFields: &omitManagedFields {<<: *flag, description: Leaves managedFields out of recorded bodies.}
        rules:
          description: The first rule that matches a request sets its level. They replace the default rules unless the list has a merge marker.
          type: array
          minItems: 1
          items:
            <<: *closed
            required: [level]
            properties:
              level: {description: How much of a request is recorded., type: string, title: level, enum: [None, Metadata, Request, RequestResponse]}
              users: {description: The users that the rule matches., type: array, items: *text}
              userGroups: {description: The groups that the rule matches., type: array, items: *text}
              verbs: {description: The verbs that the rule matches., type: array, items: *text}
              namespaces: {description: The namespaces that the rule matches; "" stands for resources with none., type: array, items: {type: string}}
              nonResourceURLs:
                description: The paths that the rule matches.
                type: array
                items: {type: string, pattern: '^(\*|/[^*]*\*?)$', patternErrorMessage: 'a path that starts with a slash and has * only at its end'}
              resources:
                description: The resources that the rule matches.
                type: array
                items:
                  <<: *closed
                  properties:
                    group: {description: The API group; "" is the core group., type: string, x-empty: true, pattern: '^(\*|[a-z0-9.-]*)$', patternErrorMessage: 'an API group with no version, such as apps'}
                    resources: {description: 'Resources of the group, such as pods or pods/log.', type: array, items: *text}
                    resourceNames: {description: Names of single objects., type: array, items: *text}
              omitStages: {<<: *auditStages, x-default: none}
              omitManagedFields: *omitManagedFields
    rules:
      description: Rules for auditd on the Kubernetes nodes, which is installed if there are any. A merge marker adds a watch on containerd.
      type: array
      items: {type: string, pattern: '^\s*[-#]', patternErrorMessage: 'options of auditctl, such as -w /etc/kubernetes -p wa'}
/services/encryption_at_rest:
  <<: *flag
  description: Encrypts Secrets in etcd, with a key that only the control planes and the backups hold.
  default: false
/services/coredns:
  <<: *closed
  description: CoreDNS's configuration. Without this section, CoreDNS stays as kubeadm makes it.
  properties:
    add_etc_hosts_generated: {<<: *flag, description: Adds the names of the cluster and its nodes to Hosts., default: true}
    configmap:
      description: The files in /etc/coredns, by name.
      type: object
      default: {}
      propertyNames: {pattern: '^[A-Za-z0-9_][A-Za-z0-9_.-]*$', patternErrorMessage: 'a file name of letters, digits, dots, dashes and underscores'}
      additionalProperties: {type: string, x-text: true}
      properties:
        Corefile:
          description: Server blocks such as .:53, each a map of plugins. A plugin is true, false, its arguments, or a map of named sections.
          x-default: a block for .:53, which yours is merged into
          type: object
          additionalProperties: {type: object}
        Hosts: {description: 'Addresses and their names, as in /etc/hosts.', type: string, x-text: true, x-empty: true, x-default: localhost}
    deployment:
      description: A strategic merge patch for the coredns Deployment.
      x-default: a nodeSelector for the workers, if there are any
      type: object
/rbac:
  <<: *section
  description: Service accounts and Pod Security.
  properties:
    account_defaults:
      <<: *section
      description: Keys for each account that does not have them itself.
      properties:
        namespace: &accountNamespace
          description: The account's namespace, which is created if it is missing.
          type: string
          pattern: &namespacePattern '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$'
          patternErrorMessage: &namespaceMessage a namespace's name, of lower-case letters, digits and dashes
          x-default: kube-system
        configs: &accountConfigs
          description: The account's ServiceAccount, ClusterRoleBinding and Secret, in that order. Names that they lack come from the account.
          x-default: those three with nothing added
          type: array
          items:
            type: object
            required: [apiVersion, kind]
            properties:
              apiVersion: {description: The object's format., type: string, enum: [v1, rbac.authorization.k8s.io/v1]}
              kind: {description: The object's kind., type: string, title: kind, enum: [ServiceAccount, ClusterRoleBinding, Secret]}
              metadata:
                description: The object's metadata.
                type: object
                properties:
                  name: {<<: *text, description: The object's name.}
                  namespace: {<<: *accountNamespace, description: The object's namespace., x-default: the account's}
                  labels: {description: The object's labels., type: object, additionalProperties: {type: string, x-empty: true}}
                  annotations: {description: The object's annotations., type: object, additionalProperties: {type: string, x-empty: true, x-text: true}}
    accounts:
      description: Service accounts with a cluster role each. Their tokens are written to account-tokens.yaml beside the inventory.
      type: array
      items:
        <<: *closed
        required: [name, role]
        properties:
          name: {<<: *name, description: The name of the ServiceAccount and its ClusterRoleBinding.}
          role: {description: 'The ClusterRole, such as view or cluster-admin.', type: string, pattern: '^[^/%\s]+$', patternErrorMessage: a ClusterRole's name}
          namespace: *accountNamespace
          configs: *accountConfigs
    admission:
      description: How pods are admitted. Pod Security is the only way, and the pss section configures it.
      type: string
      enum: [pss]
      x-outdated: {psp: 'Kubernetes 1.25 removed PodSecurityPolicy; write "pss"'}
    authenticated-issuer-discovery:
      <<: *flag
      description: With false, anybody may read the service account issuer's discovery document and public keys.
      x-default: as the cluster has it, which in a new one is true
    pss:
      <<: *closed
      description: Pod Security. Without this section, a namespace that has no labels of its own for it admits any pod.
      properties:
        pod-security: {description: Whether this section applies., type: string, enum: [enabled, disabled], default: enabled}
        defaults:
          <<: *section
          description: The profile for each mode.
          properties:
            enforce: &podProfile {description: Pods beyond this profile are refused., type: string, title: profile, enum: [privileged, baseline, restricted], default: baseline}
            enforce-version: &podProfileVersion
              description: The Kubernetes minor whose definition of the profile counts.
              type: string
              pattern: &profileVersionPattern '^(latest|v1\.(0|[1-9][0-9]{0,2}))$'
              patternErrorMessage: latest, or a minor such as v1.31
              default: latest
            audit: {<<: *podProfile, description: Pods beyond this profile are marked in the audit log.}
            audit-version: *podProfileVersion
            warn: {<<: *podProfile, description: Pods beyond this profile bring their creator a warning.}
            warn-version: *podProfileVersion
        exemptions:
          <<: *section
          description: What Pod Security passes over.
          properties:
            usernames: {description: Users whose requests are not checked., type: array, items: *text}
            runtimeClasses: {description: Runtime classes whose pods are not checked., type: array, items: *name}
            namespaces: {description: Namespaces whose pods are not checked., type: array, items: *accountNamespace, default: [kube-system]}
        namespaces:
          description: Namespaces to label with profiles of their own, which are created if they are missing. An item is a name, or a map from a name to its profiles.
          type: array
          items:
            type: [object, string]
            pattern: *namespacePattern
            patternErrorMessage: *namespaceMessage
            propertyNames: {pattern: *namespacePattern, patternErrorMessage: *namespaceMessage}
            additionalProperties: &namespaceProfiles
              <<: *closed
              description: The namespace's profiles, over those of namespaces_defaults.
              x-empty: true
              properties:
                enforce: &namespaceProfile {description: Pods beyond this profile are refused., type: string, title: profile, enum: [privileged, baseline, restricted]}
                enforce-version: &namespaceProfileVersion
                  description: The Kubernetes minor whose definition of the profile counts.
                  type: string
                  pattern: *profileVersionPattern
                  patternErrorMessage: latest, or a minor such as v1.31
                audit: {<<: *namespaceProfile, description: Pods beyond this profile are marked in the audit log.}
                audit-version: *namespaceProfileVersion
                warn: {<<: *namespaceProfile, description: Pods beyond this profile bring their creator a warning.}
                warn-version: *namespaceProfileVersion
        namespaces_defaults: {<<: *namespaceProfiles, description: Profiles for every item of namespaces.}
