cluster_name: k8s.example.com
nodes: [{name: cp1, internal_address: 192.0.2.11, roles: [control-plane]}]
services:
  kubeadm:
    apiServer:
      extraArgs:
        - {name: service-account-issuer, value: "https://b"}
        - {name: authorization-config, value: /srv/authorization.yaml}
        - {name: service-account-issuer, value: "https://c"}
        - {name: service-account-issuer, value: "https://a"}
    controllerManager: {extraArgs: {controllers: [tokencleaner, "*"]}}
    scheduler: {extraArgs: {config: /srv/scheduler.yaml}}
    etcd: {local: {extraArgs: {client-crl-file: /srv/crl.pem, log-outputs: "stderr,/var/log/etcd/etcd.log"}}}
  kubeadm_patches:
    apiServer: [{nodes: [cp1], patch: {service-account-issuer: "https://node", token-auth-file: /srv/tokens.csv}}]
