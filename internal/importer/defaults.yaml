# Values that nobody has chosen, beside the catalog's defaults: kubeadm's own, the zeros that it writes for fields that
# are not set, and the defaults that follow from other fields.
kubeadm:
  clusterName: kubernetes
  certificatesDir: /etc/kubernetes/pki
  imageRepository: registry.k8s.io
  encryptionAlgorithm: RSA-2048
  certificateValidityPeriod: 8760h
  caCertificateValidityPeriod: 87600h
  networking: {dnsDomain: cluster.local}
  etcd: {local: {dataDir: /var/lib/etcd}}
  apiServer: {timeoutForControlPlane: 4m}
  dns: {disabled: false}
  proxy: {disabled: false}
kubelet:
  containerRuntimeEndpoint: unix:///var/run/containerd/containerd.sock
  nodeStatusUpdateFrequency: 10s
  logging: &logging {flushFrequency: 0, options: {json: {infoBufferSize: "0"}, text: {infoBufferSize: "0"}}}
kube-proxy:
  clientConnection: {burst: 0, qps: 0}
  winkernel: {enableDSR: false, forwardHealthCheckVip: false}
  logging: *logging
