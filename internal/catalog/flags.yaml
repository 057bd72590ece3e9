# Written by scripts/refresh-catalog, which has the programs confirm each name that is added by hand.
# Flags, by the first minor whose component refuses them. The oldest minor also stands for those before it.

kube-apiserver:
  29: [basic-auth-file]
  31: [cloud-provider-gce-l7lb-src-cidrs]
  33: [cloud-config, cloud-provider]

kube-controller-manager:
  29: [pod-eviction-timeout]
  31: [horizontal-pod-autoscaler-downscale-delay, horizontal-pod-autoscaler-upscale-delay, volume-host-allow-local-loopback,
    volume-host-cidr-denylist]
  37: [concurrent-service-syncs]

kube-scheduler: {}

kubelet:
  29: [container-runtime]
  30: [azure-container-registry-config]
  31: [iptables-drop-bit, iptables-masquerade-bit, keep-terminated-pod-volumes]
  34: [cloud-config, register-schedulable]
  35: [pod-infra-container-image]
  37: [application-metrics-count-limit, boot-id-file, container-hints, containerd, containerd-namespace, enable-load-reader,
    event-storage-age-limit, event-storage-event-limit, global-housekeeping-interval, log-cadvisor-usage, machine-id-file,
    storage-driver-buffer-duration, storage-driver-db, storage-driver-host, storage-driver-password, storage-driver-secure,
    storage-driver-table, storage-driver-user]
