apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  # Heartbeats and access checks would bury everything else.
  - level: None
    resources:
      - {group: "", resources: [events, nodes/status, pods/status]}
      - {group: events.k8s.io}
      - {group: coordination.k8s.io, resources: [leases]}
      - {group: authentication.k8s.io, resources: [tokenreviews]}
      - {group: authorization.k8s.io, resources: [subjectaccessreviews]}
  # A way into a pod or a node can be a GET.
  - level: Metadata
    resources:
      - {group: "", resources: [pods/exec, pods/attach, pods/portforward, pods/proxy, nodes/proxy, services/proxy]}
  - level: None
    verbs: [get, list, watch]
    userGroups: ["system:nodes"]
  - level: None
    verbs: [get, list, watch]
    users: ["system:apiserver", "system:kube-controller-manager"]
  - level: Metadata
    resources:
      - {group: "", resources: [secrets]}
  - level: None
    verbs: [get, list, watch]
  # No rule records a body, so no secret reaches the log.
  - level: Metadata
    verbs: [create, update, patch, delete, deletecollection]
