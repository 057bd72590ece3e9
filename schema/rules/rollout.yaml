/rollout:
  <<: *section
  description: How a change spreads over the nodes.
  properties:
    max_unavailable:
      <<: &window {type: string, pattern: '^([1-9][0-9]{0,5}|([1-9][0-9]?|100)%)$', patternErrorMessage: 'a count from 1, or a percentage from 1% to 100%'}
      description: Workers at a time, as a count or a percentage; at least one.
      default: 10%
    drain_timeout: {<<: *duration, description: The limit of one node's drain., default: 10m}
    canary: {description: 'Workers of each pool that go first, before the others; 0 switches canaries off.', type: integer, minimum: 0, maximum: 999999, default: 1}
    soak: {<<: *duration, description: How long the canaries must stay healthy before the others follow., default: 0s}
    gates:
      description: Your own tests, which must pass after each node. Each has a command or an http address; one with neither groups nor nodes follows every node.
      type: array
      items:
        <<: *closed
        properties:
          command: {<<: *text, description: A shell command that runs as root on the node., x-text: true}
          http: {<<: *url, description: A URL that is requested from this machine. A login in it is masked.}
          timeout: {<<: *duration, description: How long the test is tried before it fails., default: 2m}
          <<: *selector
/pools:
  description: Settings that a group of nodes shares, by the pool's name. Maps merge with the cluster's, and a list replaces the cluster's unless it has the merge marker.
  type: object
  propertyNames: {pattern: '^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$', patternErrorMessage: 'a pool''s name of at most 63 lower-case letters, digits and dashes'}
  additionalProperties:
    <<: *closed
    x-empty: true
    properties:
      labels: {<<: *labels, description: Labels of the pool's Nodes., x-default: those in node_defaults}
      taints: {<<: *taints, description: 'Taints of the pool''s Nodes, as key=value:Effect.', x-default: those in node_defaults}
      annotations: {<<: *annotations, description: Annotations of the pool's Nodes., x-default: those in node_defaults}
      rollout:
        <<: *closed
        description: How a change spreads over the pool.
        properties:
          max_unavailable: {<<: *window, description: 'Workers of the pool at a time, as a count or a percentage.', x-default: rollout.max_unavailable}
      hooks: {<<: *hooks, description: 'What differs from the top-level hooks, with the same keys.', x-partial: true}
      services:
        <<: *closed
        description: What differs from the cluster's services. Takes kubeadm_kubelet, cri, packages, sysctl and modprobe, each with the same keys as there.
        x-partial: true
        properties:
          kubeadm_kubelet: {<<: *kubelet, description: Fields of the KubeletConfiguration.}
          cri: *cri
          packages: *packages
          sysctl: *sysctl
          modprobe: *modprobe
