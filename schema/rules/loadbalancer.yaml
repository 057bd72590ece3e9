/services/loadbalancer:
  <<: *section
  description: The balancers.
  properties:
    mode:
      description: >-
        How the nodes reach the API. With shared they all use control_plain.internal. With node-local each runs its own
        haproxy on loopback, which needs no VIP and no balancer. It cannot change on a running cluster.
      x-default: shared
      type: string
      title: mode
      enum: [shared, node-local]
    ingress:
      <<: *flag
      description: Has haproxy forward ports 80 and 443 to the workers.
      x-default: true if an ingress plugin is installed or target_backend or target_ports is set
    proxy_protocol: {<<: *flag, description: 'Tells the ingress controller each client''s address, by the PROXY protocol.', default: true}
    target_backend:
      description: The ingress controller whose target_ports the balancers use. An empty text means the default.
      x-default: envoy if only it is installed or only its ports are set, else nginx
      type: string
      title: backend
      enum: [nginx, envoy, ""]
    target_ports:
      <<: *section
      description: The workers' ports on which the ingress controllers listen.
      properties:
        http: {<<: *port, description: nginx's port for HTTP., x-default: '20080 with a balancer, else 80'}
        https: {<<: *port, description: nginx's port for HTTPS., x-default: '20443 with a balancer, else 443'}
        envoy_http: {<<: *port, description: Envoy's port for HTTP., x-default: '21080 with a balancer, else 80'}
        envoy_https: {<<: *port, description: Envoy's port for HTTPS., x-default: '21443 with a balancer, else 443'}
    haproxy:
      <<: *section
      description: haproxy.
      properties:
        maintenance_mode: {<<: *flag, description: 'Writes a second configuration, which alone stays off the VIPs marked "not bind".', default: false}
        mntc_config_location: {<<: *path, description: Where that second configuration goes., default: /etc/haproxy/haproxy_mntc.cfg}
        global:
          <<: *section
          description: Its global section.
          properties:
            maxconn: {<<: *count, description: The most connections in all., default: 10000}
        defaults:
          <<: *section
          description: Its defaults section.
          properties:
            timeout_connect: {<<: *timeout, description: The wait for a backend to accept., default: 2s}
            timeout_client: {<<: *timeout, description: How long a client may be idle., default: 1m}
            timeout_server: {<<: *timeout, description: How long a backend may be idle., default: 1m}
            timeout_tunnel: {<<: *timeout, description: How long an established connection may be idle., default: 60m}
            timeout_client_fin: {<<: *timeout, description: How long a half-closed client may be idle., default: 1m}
            maxconn: {<<: *count, description: The most connections of one listener., default: 10000}
        <<: *ownConfig
    keepalived:
      <<: *section
      description: keepalived.
      properties:
        global:
          <<: *closed
          description: Its global_defs section.
          properties:
            vrrp_garp_master_refresh: {description: Seconds between the holder's repeated ARP announcements., type: integer, minimum: 0, maximum: 2000000000}
        <<: *ownConfig
