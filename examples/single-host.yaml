# yaml-language-server: $schema=../schema/cluster.schema.json
# One host that is the whole cluster.
cluster_name: dev.example.com

nodes:
  - name: dev
    internal_address: 192.0.2.10
    username: admin
    roles: [control-plane, worker]
