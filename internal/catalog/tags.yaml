# Written by scripts/refresh-catalog, which has the programs confirm each name that is added by hand.
# The image tags of each patch whose kubeadm was examined, oldest first. A patch that it is not given stays as it is.
- {version: v1.29.4, etcd: 3.5.12-0, coredns: v1.11.1, pause: "3.9"}
- {version: v1.29.15, etcd: 3.5.16-0, coredns: v1.11.1, pause: "3.9"}
- {version: v1.30.3, etcd: 3.5.12-0, coredns: v1.11.1, pause: "3.9"}
- {version: v1.30.14, etcd: 3.5.15-0, coredns: v1.11.3, pause: "3.9"}
- {version: v1.31.4, etcd: 3.5.15-0, coredns: v1.11.3, pause: "3.10"}
- {version: v1.31.14, etcd: 3.5.24-0, coredns: v1.11.3, pause: "3.10"}
- {version: v1.32.3, etcd: 3.5.16-0, coredns: v1.11.3, pause: "3.10"}
- {version: v1.32.13, etcd: 3.5.24-0, coredns: v1.11.3, pause: "3.10"}
- {version: v1.33.4, etcd: 3.5.21-0, coredns: v1.12.0, pause: "3.10"}
- {version: v1.33.13, etcd: 3.5.24-0, coredns: v1.12.0, pause: "3.10"}
- {version: v1.34.3, etcd: 3.6.5-0, coredns: v1.12.1, pause: "3.10.1"}
- {version: v1.35.12, etcd: 3.6.6-0, coredns: v1.13.1, pause: "3.10.1"}
- {version: v1.36.8, etcd: 3.6.8-0, coredns: v1.14.2, pause: "3.10.2"}
- {version: v1.37.3, etcd: 3.7.0-0, coredns: v1.14.6, pause: "3.10.2"}
