# The built-in add-ons. In "versions", "from" is the first Kubernetes minor that gets the version by default.
# A digest is the SHA-256 of the file at the upstream tag, or of a chart's archive. For a chart with none, its repository gives it.
# "retired" tells a user of an add-on that nobody maintains what to use instead.

calico:
  network: true
  versions: [{version: v3.29.7}, {from: 31, version: v3.30.7}, {from: 34, version: v3.32.1}]
  source: https://raw.githubusercontent.com/projectcalico/calico/${version}/manifests/calico.yaml
  digests:
    v3.27.3: 001eacbb07c01f154f21d49c7f1e027dea8d4202d47347a324b678a7f69efdbe
    v3.27.4: 53250439641223c04f25035d9855f980b640baa73cde99bcfac5457b242fc51f
    v3.28.1: 3349111bfb38ded7c5ddd60018aa1d36f315c4a64902e1c18adba632634c5cf7
    v3.28.5: 206678e7adb2e931bb97385300c408490635616f371941d68468207d6e0f9713
    v3.29.1: ef325a26cb4e0a2d386d0e512c0cf4fd0fa935ac25777b41b0d3737153025a1c
    v3.29.4: aa1a7ebc273a2ea74fb33aae52990136ac79f2f3e64c47bec8c13c2fa7305bc7
    v3.29.5: 87c61207996dd1a97b86c0a5af6c9ca98af7a9f053a5f52ed018ef46029c676a
    v3.29.7: b200cb3c2c7341717abe98e4acc80a13117bcd2c9c46ad46e8c209c5753f0b2f
    v3.30.3: 9382d2b27a76f40c170454b408653e6d71e2205ef0aef069e942bb690e7381d0
    v3.30.7: ed105288f27c7ba4cae143bcaa3f6425f02d84fa94a4786cc8e3d371412c1a36
    v3.31.2: c74c5a073af478dc841c909de708bd93242d685a6543616638c8f81b5d8daa71
    v3.31.7: d6d8a489a4ed8e5b8efd8b339047b496ca657b55ee2e3618e791507b0a853e8d
    v3.32.0: bccabc607685551db918f66da724893eca3e69a50c5a3e3077029b02dbab8d35
    v3.32.1: a1df919d9721cf667accdc3e72848911b0cb25cfab7d2478ad0c996302c95744
  needsX8664V2: {from: v3.31}
  policies:
    - {kind: AdminNetworkPolicy, from: v3.29, before: v3.32, group: policy.networking.k8s.io, version: v1alpha1, resource: adminnetworkpolicies}
    - {kind: BaselineAdminNetworkPolicy, from: v3.30, before: v3.32, group: policy.networking.k8s.io, version: v1alpha1, resource: baselineadminnetworkpolicies}
    - {kind: ClusterNetworkPolicy, from: v3.32, group: policy.networking.k8s.io, version: v1alpha2, resource: clusternetworkpolicies}
  apiServer:
    source: https://raw.githubusercontent.com/projectcalico/calico/${version}/manifests/apiserver.yaml
    digests:
      v3.27.3: 50fc2286cf1689bb8bdf02a6d49ff1fe862201f1c8b5cf09adceeaefbc249428
      v3.27.4: 3e13db049cc17902f374ae2d78ea63239d09df23b9f492335a2f4ab5c0f38c47
      v3.28.1: c2a8c0c23733cab0f7d9ef8542d2e569e0dbb6fd3b7aef1fb4f11ab49c9105f3
      v3.28.5: fcd243a48a75ca4398ab89c65f23b082d7b640538822bc6b676102984b529849
      v3.29.1: c600c96500eca0d47d327b8579f60b2807e74d78e5af0ce57ee23b2d5d709ddc
      v3.29.4: ed010ac1c161bd456938143941933884e236fcd7839dd1548766975309062745
      v3.29.5: 9e4a62ef00f541cb9e81ddcd7978b89357f85296b626e035c4b25594e9c7fa84
      v3.29.7: a66cf5b75256cb94e4c85b2f634da4cf1532bcae648c0ac8a4c8da229a241b7e
      v3.30.3: ccd92ae560ac54e9a379a98c57c8c4a87a27b080003f4cb19d80c482d40d396c
      v3.30.7: 779a21f420b7c387b766a235ef523f746dbf90c447dd28fae8da95ed02eb6fac
      v3.31.2: 4a78f1c59b62dd847fe586c17581d96e09aa535e8aeeddb478152bce995d15d1
      v3.31.7: 82ff7e60063102a1c3fc08634ddad98f6dc22e36c0164db16a799545be394b23
      v3.32.0: e5a85f7d6e6aae9691798f8a352332b2c92bb34d5692a8de19c072eeeae737ca
      v3.32.1: 3b164b382cccfeae8785e070fbc71ae53d615ad3e03667e2d90f99df8dac3c77

# Cilium is upgraded one minor at a time, so no row may skip one.
cilium:
  network: true
  versions: [{version: 1.17.18}, {from: 30, version: 1.18.12}, {from: 33, version: 1.19.6}]
  source: https://helm.cilium.io
  chart: cilium
  namespace: kube-system
  digests:
    1.17.18: 6a9a929a4bfa7a7cbb1fbb429514dde61fdf70622aac3adfd0bed8a4b09e34e9
    1.18.12: 5923f9d9fcb11bc4692ad52353cc791b935d96e09ba0c535c5a8b88ea8a37572
    1.19.6: 21c43cf53841f9ab0375047d95aa4c64051ea52bbd2c679416e6408f5f1c9179

flannel:
  network: true
  versions: [{version: v0.28.9}]
  source: https://raw.githubusercontent.com/flannel-io/flannel/${version}/Documentation/kube-flannel.yml
  digests:
    v0.28.9: e875824be2f552b45711dbda91af81b17eb961d00025d914d9fef18fad8f09c0
    v0.28.10: 944a3c1f925f117727a1b7272a323c80965da642498397ec7e6ea9bef0f9e6c5

routed:
  network: true

nginx-ingress-controller:
  retired: ingress-nginx has had no fixes since March 2026; move to the Gateway API, as with plugins.envoy-gateway
  priority: 1
  versions: [{version: v1.13.9}, {from: 30, version: v1.14.5}, {from: 31, version: v1.15.1}]
  source: https://raw.githubusercontent.com/kubernetes/ingress-nginx/controller-${version}/deploy/static/provider/cloud/deploy.yaml
  digests:
    v1.11.5: a3ae50cb7a5f68641531e116ae1fd289f280717b789a8e5dd0a01ce97b1a74ce
    v1.11.6: f669284aaaf87ae65301c3b95cc91f5887638cd47f551c4af2cc1fd5bfbd5d92
    v1.12.4: 0393347ace1af8d0dfc8f100ffe0d9a7ba0e521da61d147a28c4d5729b7159b6
    v1.13.0: 659b3be1c48c80fd7c9d61798c1fb1fa8cd292f04939f3ee807cf1159dfc483d
    v1.13.1: 35f7f84e1792922da43df915b9aae3f66facd3297faf1385c21e2146a29af29c
    v1.13.9: f39858b97dd8f36604cdc9afae4b3b33b28bdc1c1fb00413e4855aac21cf5307
    v1.14.1: e500f0e308113d30b601d786599fd56b5136f082f58af3dc419939ff82d43e37
    v1.14.5: 1bb3160032cd100ae1edd47d40543ce0dcca8cefeeed39c3ca7bab25b42ab2ec
    v1.15.1: 502fddca66b09c20dd48b6d0a792a9671cd663a3a0d2a8bda5ae990d13b6c5b2

envoy-gateway:
  retired: Envoy Gateway 1.7 has had no fixes since August 2026; set version to a later release
  retiredVersions: [v1.7.]
  priority: 1
  versions: [{version: v1.7.0}]
  aliases: {2.2.0: v1.7.0}
  source: oci://docker.io/envoyproxy/gateway-helm
  chart: gateway-helm
  proxies: {v1.7.0: 'docker.io/envoyproxy/envoy:distroless-v1.37.0'}

local-path-provisioner:
  priority: 3
  versions: [{version: v0.0.37}]
  source: https://raw.githubusercontent.com/rancher/local-path-provisioner/${version}/deploy/local-path-storage.yaml
  digests:
    v0.0.37: 9781b39c24f3f651bd6d6e41b561e04e4904bbdb6d4f8c7a6009df3a702dcd65

metallb:
  priority: 3
  versions: [{version: v0.16.2}]
  source: https://raw.githubusercontent.com/metallb/metallb/${version}/config/manifests/metallb-native.yaml
  digests:
    v0.16.1: bf25feebb7582ca7df845efd52ffbc2960d6cbf4cfc972f47fded9f788b67f0b
    v0.16.2: e5f7c268f114c446dc60aaad71b7cabf861f637743e033e354d7d48592807c6d

metrics-server:
  priority: 3
  versions: [{version: 3.12.2}, {from: 31, version: 3.13.0}]
  source: https://kubernetes-sigs.github.io/metrics-server
  chart: metrics-server
  namespace: kube-system

kubernetes-dashboard:
  retired: the Kubernetes Dashboard is archived and gets no fixes; Headlamp succeeds it, and can be a plugin of your own
  priority: 3
  versions: [{version: v2.7.0}]
  source: https://raw.githubusercontent.com/kubernetes/dashboard/${version}/aio/deploy/recommended.yaml
  digests:
    v2.7.0: 943ae40251f1ba64ef012c53271bf6766d1883dd024093e854567b56443764b8

openstack-cinder-csi:
  priority: 3
  versions: [{version: 2.35.0}]
  source: https://kubernetes.github.io/cloud-provider-openstack
  chart: openstack-cinder-csi
  namespace: openstack-cinder-csi

csi-snapshot-controller:
  priority: 3
  versions: [{version: 5.0.4}]
  aliases: {8.5.0: 5.0.4}
  source: https://piraeus.io/helm-charts
  chart: snapshot-controller
  namespace: csi-snapshot-controller
