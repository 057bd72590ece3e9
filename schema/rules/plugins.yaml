/plugins:
  <<: *section
  description: Add-ons.
  x-unsupported: [calico, cilium, flannel, metrics-server, nginx-ingress-controller, envoy-gateway, kubernetes-dashboard, local-path-provisioner, openstack-cinder-csi, csi-snapshot-controller]
  x-unknown: custom plugins are not supported yet
  properties:
    routed:
      <<: *section
      description: The built-in pod network, made of the bridge plugin and host routes. It needs the nodes on one L2 segment.
      properties:
        install: {<<: *flag, description: 'With false, you bring your own pod network.', default: true}
