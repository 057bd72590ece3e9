# Written by scripts/refresh-catalog, which has the programs confirm each name that is added by hand.
# Flags, by the first minor whose component refuses them. The oldest minor also stands for those before it.

kube-apiserver:
  29: [basic-auth-file]
  33: [cloud-provider, cloud-config]

kube-controller-manager:
  29: [pod-eviction-timeout]
  31: [volume-host-cidr-denylist, volume-host-allow-local-loopback, horizontal-pod-autoscaler-upscale-delay,
    horizontal-pod-autoscaler-downscale-delay]
  37: [concurrent-service-syncs]

kube-scheduler: {}

kubelet:
  29: [container-runtime]
  30: [azure-container-registry-config]
  31: [keep-terminated-pod-volumes, iptables-drop-bit, iptables-masquerade-bit]
  34: [cloud-config, register-schedulable]
  35: [pod-infra-container-image]
  37: [containerd, containerd-namespace, boot-id-file, machine-id-file, container-hints, enable-load-reader, log-cadvisor-usage,
    global-housekeeping-interval, application-metrics-count-limit, event-storage-age-limit, event-storage-event-limit,
    storage-driver-buffer-duration, storage-driver-db, storage-driver-host, storage-driver-password, storage-driver-secure,
    storage-driver-table, storage-driver-user]
