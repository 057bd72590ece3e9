/services/loadbalancer:
  <<: *section
  description: The balancers.
  x-unsupported: [target_backend, target_ports]
  properties:
    haproxy:
      <<: *section
      description: haproxy.
      x-unsupported: [maintenance_mode, mntc_config_location]
      properties:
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
