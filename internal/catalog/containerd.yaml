# What the installer knows about containerd, from its RELEASES.md and source.

# The oldest containerd that a kubelet works with at all.
minimum: 1.6.0

# The first patch of each series that containerd's maintainers support with a minor, oldest first.
# A series after the last one counts as supported too. A minor with no row takes the row before it.
minors:
  - {minor: 29, supported: [1.6.27, 1.7.11]}
  - {minor: 30, supported: [1.6.28, 1.7.13, 2.0.0, 2.1.0]}
  - {minor: 31, supported: [1.6.34, 1.7.20, 2.0.0, 2.1.0]}
  - {minor: 32, supported: [1.6.36, 1.7.24, 2.0.1, 2.1.0]}
  - {minor: 33, supported: [1.6.36, 1.7.24, 2.0.4, 2.1.0]}
  - {minor: 34, supported: [1.6.39, 1.7.28, 2.0.6, 2.1.3]}
  - {minor: 35, supported: [1.7.28, 2.1.5, 2.2.0]}
  - {minor: 36, supported: [2.2.0, 2.3.0]}
  - {minor: 37, supported: [2.3.0, 2.4.0]}

# Both URLs start with "site", which a mirror replaces.
archive:
  version: 2.3.8
  site: https://github.com/containerd/containerd/releases/download
  url: https://github.com/containerd/containerd/releases/download/v2.3.8/containerd-static-2.3.8-linux-${arch}.tar.gz
  checksumURL: https://github.com/containerd/containerd/releases/download/v2.3.8/containerd-static-2.3.8-linux-${arch}.tar.gz.sha256sum
runc:
  version: 1.4.5
  site: https://github.com/opencontainers/runc/releases/download
  url: https://github.com/opencontainers/runc/releases/download/v1.4.5/runc.${arch}
  checksumURL: https://github.com/opencontainers/runc/releases/download/v1.4.5/runc.sha256sum

# The series from which upstream supports a move straight to the archive's.
archiveFollows: ["1.7", "2.2", "2.3"]

# Settings of the CRI plugin's table that containerd ignores or fails on from a version. "*" is any name.
# With values, only those are gone.
removedSettings:
  - {gone: 2.0.0, key: systemd_cgroup, instead: SystemdCgroup in the runtime's options}
  - {gone: 2.0.0, key: disable_cgroup, instead: cgroup v2 delegation}
  - {gone: 2.0.0, key: containerd.default_runtime, instead: default_runtime_name}
  - {gone: 2.0.0, key: containerd.untrusted_workload_runtime, instead: a runtime named untrusted}
  - {gone: 2.0.0, key: containerd.snapshotter, values: [aufs], instead: overlayfs}
  - {gone: 2.0.0, key: containerd.runtimes.*.runtime_type, values: [io.containerd.runtime.v1.linux, io.containerd.runc.v1], instead: io.containerd.runc.v2}
  - {gone: 2.0.0, key: containerd.runtimes.*.runtime_engine, instead: BinaryName in the runtime's options}
  - {gone: 2.0.0, key: containerd.runtimes.*.runtime_root, instead: Root in the runtime's options}
  - {gone: 2.0.0, key: containerd.runtimes.*.options.CriuPath, instead: a criu on the PATH}
  - {gone: 2.0.0, key: registry.configs.*.tls, instead: services.cri.containerdRegistriesConfig}

# From here on images are pulled through the transfer service, which knows only overlayfs and one folder of hosts.toml files.
pullsByTransfer: 2.1.0

# The last series that was seen to read logins from registry.configs. Upstream plans to drop them in 2.7.
readsLogins: "2.4"
