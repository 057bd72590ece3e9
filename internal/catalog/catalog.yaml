# What the installer knows about each Kubernetes minor. A minor is its second number: 31 is 1.31.
# In every range, "from" is the first minor that has the thing and "gone" the first that lacks it.

# "patch" is the newest known, and "ends" the last day of upstream's support. Image tags are in tags.yaml.
releases:
  - {minor: 29, patch: 15, ends: "2025-02-28", crictl: v1.29.0}
  - {minor: 30, patch: 14, ends: "2025-07-15", crictl: v1.30.1}
  - {minor: 31, patch: 14, ends: "2025-11-11", crictl: v1.31.1}
  - {minor: 32, patch: 13, ends: "2026-02-28", crictl: v1.32.0}
  - {minor: 33, patch: 13, ends: "2026-06-28", crictl: v1.33.0}
  - {minor: 34, patch: 13, ends: "2026-10-27", crictl: v1.34.0}
  - {minor: 35, patch: 12, ends: "2027-02-28", crictl: v1.35.0}
  - {minor: 36, patch: 8, ends: "2027-06-28", crictl: v1.36.0}
  - {minor: 37, patch: 3, ends: "2027-10-28", crictl: v1.37.0}

defaultMinor: 37
kubeadmV1beta4: {from: 31}
kubeadmKeepsFlagOrder: {minor: 35, patch: 1}
refusesCgroupV1: {from: 35}
kubeletAlwaysLocal: {from: 35}
# kubeadm's check SystemVerification fails on an older kernel; later minors only warn. An upgrade has not always run it.
leastKernel: {from: 32, gone: 34, version: "4.19"}
upgradeVerifiesSystem: {from: 33}
# kubeadm's upgrade of a node reads the kubelet's instance-config.yaml, which only earlier minors write if it is missing.
upgradeNeedsInstanceConfig: {from: 37}
# Values of encryptionAlgorithm and swapBehavior, kube-proxy's modes, and fields of v1beta4, that not every known minor takes.
firstWith: {ECDSA-P384: 34, nftables: 31, httpEndpoints: 35, NoSwap: 30}
firstWithout: {UnlimitedSwap: 30}

# kubeadm's own feature gates. "enabled" is where kubeadm turns one on, "ours" where the installer does.
# "becomes" is the field that keeps a gate's effect once the gate is gone.
gates:
  - name: ControlPlaneKubeletLocalMode
    description: Points each control plane's kubelet at its own API server, so that an upgraded kubelet never reaches an older one.
    known: {from: 31, gone: 36}
    enabled: {from: 33}
    locked: {from: 35}
    ours: {from: 31, gone: 36}
  - name: WaitForAllControlPlaneComponents
    description: Makes kubeadm wait for the controller manager and scheduler as well as the API server. The installer always does.
    known: {from: 30, gone: 35}
    enabled: {from: 33}
    locked: {from: 34}
  - name: EtcdLearnerMode
    description: Adds a new etcd member as a learner, and promotes it once it has caught up.
    known: {gone: 33}
    enabled: {}
    locked: {from: 32}
  - name: NodeLocalCRISocket
    description: Keeps the container runtime's socket in a file on the node instead of a Node annotation.
    known: {from: 32, gone: 37}
    enabled: {from: 34}
    locked: {from: 36}
  - name: PublicKeysECDSA
    description: Creates ECDSA keys instead of RSA ones. From 1.31, encryptionAlgorithm replaces it.
    known: {gone: 37}
    becomes: {field: encryptionAlgorithm, whenOn: ECDSA-P256, whenOff: RSA-2048}
  - name: RootlessControlPlane
    description: Runs the control plane's containers as users other than root.
    known: {}
  - name: UpgradeAddonsBeforeControlPlane
    description: Upgrades CoreDNS and kube-proxy with the first control plane instead of the last.
    known: {gone: 31}

phases:
  init:
    - names: [preflight, certs, certs/ca, certs/apiserver, certs/apiserver-kubelet-client, certs/front-proxy-ca,
        certs/front-proxy-client, certs/etcd-ca, certs/etcd-server, certs/etcd-peer, certs/etcd-healthcheck-client,
        certs/apiserver-etcd-client, certs/sa, kubeconfig, kubeconfig/admin, kubeconfig/super-admin, kubeconfig/kubelet,
        kubeconfig/controller-manager, kubeconfig/scheduler, etcd, etcd/local, control-plane, control-plane/apiserver,
        control-plane/controller-manager, control-plane/scheduler, kubelet-start, wait-control-plane, upload-config,
        upload-config/kubeadm, upload-config/kubelet, upload-certs, mark-control-plane, bootstrap-token, kubelet-finalize,
        addon, addon/coredns, addon/kube-proxy, show-join-command]
    - {gone: 32, names: [kubelet-finalize/experimental-cert-rotation]}
    - {from: 31, names: [kubelet-finalize/enable-client-cert-rotation]}
  join:
    - names: [preflight, control-plane-prepare, control-plane-prepare/download-certs, control-plane-prepare/certs,
        control-plane-prepare/kubeconfig, control-plane-prepare/control-plane, check-etcd, kubelet-start, control-plane-join,
        control-plane-join/mark-control-plane]
    - {gone: 31, names: [control-plane-join/update-status]}
    - {gone: 36, names: [control-plane-join/etcd]}
    - {from: 30, names: [wait-control-plane]}
    - {from: 31, names: [etcd-join, kubelet-wait-bootstrap]}
  upgrade apply:
    - from: 32
      names: [preflight, control-plane, upload-config, upload-config/kubeadm, upload-config/kubelet, kubeconfig, kubelet-config,
        bootstrap-token, addon, addon/coredns, addon/kube-proxy, post-upgrade]
  upgrade node:
    - names: [preflight, control-plane, kubelet-config]
    - {from: 31, names: [kubeconfig]}
    - {from: 32, names: [addon, addon/coredns, addon/kube-proxy, post-upgrade]}

# Items that are gone from a flag's comma-separated list. Whole flags are in flags.yaml.
removedValues:
  - {gone: 30, component: kube-apiserver, names: [enable-admission-plugins, disable-admission-plugins], value: SecurityContextDeny}
  - {gone: 31, component: kube-apiserver, names: [enable-admission-plugins, disable-admission-plugins], value: PersistentVolumeLabel}
  - {gone: 32, component: kubelet, names: [runonce], value: "true"}

# The host's folders of CA certificates that kubeadm mounts for the API server and the controller manager.
kubeadmCAFolders:
  - names: [/etc/ssl/certs, /etc/ca-certificates, /usr/share/ca-certificates, /usr/local/share/ca-certificates]
  - {gone: 31, names: [/etc/pki]}
  - {from: 31, names: [/etc/pki/ca-trust, /etc/pki/tls/certs]}

cloudProvider:
  kubelet: {}
  kube-controller-manager: {}
  kube-apiserver: {gone: 33}

# etcd's series, oldest first.
#   with           the minors whose kubeadm writes flags that the series takes
#   prerequisite   the oldest etcd that every member must run before the cluster moves to the series
#   advised        what etcd's upgrade guide asks for beyond that, and risk is why
etcdSeries:
  - {series: "3.5", with: {gone: 36}}
  - series: "3.6"
    with: {}
    prerequisite: 3.5.20
    advised: 3.5.32
    risk: records of removed members can come back and stop etcd
  - series: "3.7"
    with: {from: 34}
    prerequisite: 3.6.0
    advised: 3.6.11
    risk: a rolling upgrade is not sure to work

# What kubeadm gives etcd 3.5 by itself, and replaces when etcd moves on.
kubeadmEtcdFlags: [experimental-initial-corrupt-check, experimental-watch-progress-notify-interval]

downloads:
  cni:
    version: 1.9.1
    url: https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-${arch}-v1.9.1.tgz
    checksumURL: https://github.com/containernetworking/plugins/releases/download/v1.9.1/cni-plugins-linux-${arch}-v1.9.1.tgz.sha256
