# What the installer knows about containerd.

minors:
  - {minor: 29, minimum: 1.6.0, recommended: 1.7.11}
  - {minor: 30, minimum: 1.6.0, recommended: 1.7.13}
  - {minor: 31, minimum: 1.6.0, recommended: 1.7.20}
  - {minor: 32, minimum: 1.6.0, recommended: 1.7.24}
  - {minor: 33, minimum: 1.6.0, recommended: 1.7.24}
  - {minor: 34, minimum: 1.6.0, recommended: 1.7.28}
  - {minor: 35, minimum: 1.6.0, recommended: 1.7.28}
  - {minor: 36, minimum: 1.6.0, recommended: 2.2.0}
  - {minor: 37, minimum: 1.6.0, recommended: 2.2.0}

archive:
  version: 2.3.8
  url: https://github.com/containerd/containerd/releases/download/v2.3.8/containerd-static-2.3.8-linux-${arch}.tar.gz
  checksumURL: https://github.com/containerd/containerd/releases/download/v2.3.8/containerd-static-2.3.8-linux-${arch}.tar.gz.sha256sum
runc:
  version: 1.4.5
  url: https://github.com/opencontainers/runc/releases/download/v1.4.5/runc.${arch}
  checksumURL: https://github.com/opencontainers/runc/releases/download/v1.4.5/runc.sha256sum
