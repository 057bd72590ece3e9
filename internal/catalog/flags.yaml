# Written by scripts/refresh-catalog, which has the programs confirm each name that is added by hand.
# Flags, by the first minor whose component takes them, and the first that refuses them. For etcd, 5 is 3.5.
# The oldest minor also stands for those before it. A repeatable flag keeps every value.

etcd:
  added:
    5: [advertise-client-urls, auth-token, auth-token-ttl, auto-compaction-mode, auto-compaction-retention, auto-tls,
      backend-batch-interval, backend-batch-limit, backend-bbolt-freelist-type, bcrypt-cost, cert-file, cipher-suites,
      client-cert-allowed-hostname, client-cert-auth, client-cert-file, client-crl-file, client-key-file, cluster-active-size,
      cluster-remove-delay, cluster-sync-interval, config, config-file, cors, data-dir, discovery, discovery-fallback,
      discovery-proxy, discovery-srv, discovery-srv-name, election-timeout, enable-grpc-gateway, enable-log-rotation, enable-pprof,
      enable-v2, experimental-bootstrap-defrag-threshold-megabytes, experimental-compact-hash-check-enabled,
      experimental-compact-hash-check-time, experimental-compaction-batch-limit, experimental-compaction-sleep-interval,
      experimental-corrupt-check-time, experimental-distributed-tracing-address, experimental-distributed-tracing-instance-id,
      experimental-distributed-tracing-sampling-rate, experimental-distributed-tracing-service-name,
      experimental-downgrade-check-time, experimental-enable-distributed-tracing, experimental-enable-lease-checkpoint,
      experimental-enable-lease-checkpoint-persist, experimental-enable-v2v3, experimental-initial-corrupt-check,
      experimental-memory-mlock, experimental-peer-skip-client-san-verification, experimental-snapshot-catchup-entries,
      experimental-stop-grpc-service-on-defrag, experimental-txn-mode-write-with-shared-buffer, experimental-warning-apply-duration,
      experimental-watch-progress-notify-interval, force, force-new-cluster, grpc-keepalive-interval, grpc-keepalive-min-time,
      grpc-keepalive-timeout, heartbeat-interval, host-whitelist, initial-advertise-peer-urls, initial-cluster,
      initial-cluster-state, initial-cluster-token, initial-election-tick-advance, key-file, listen-client-http-urls,
      listen-client-urls, listen-metrics-urls, listen-peer-urls, log-level, log-outputs, log-rotation-config-json, logger,
      max-concurrent-streams, max-request-bytes, max-result-buffer, max-retry-attempts, max-snapshots, max-txn-ops, max-wals,
      metrics, name, peer-auto-tls, peer-cert-allowed-cn, peer-cert-allowed-hostname, peer-cert-file, peer-client-cert-auth,
      peer-client-cert-file, peer-client-key-file, peer-crl-file, peer-election-timeout, peer-heartbeat-interval, peer-key-file,
      peer-trusted-ca-file, pre-vote, proxy, proxy-dial-timeout, proxy-failure-wait, proxy-read-timeout, proxy-refresh-interval,
      proxy-write-timeout, quota-backend-bytes, raft-read-timeout, raft-write-timeout, retry-interval, self-signed-cert-validity,
      snapshot, snapshot-count, socket-reuse-address, socket-reuse-port, strict-reconfig-check, test.coverprofile, test.outputdir,
      tls-max-version, tls-min-version, trusted-ca-file, unsafe-no-fsync, v2-deprecation, version, vv, wal-dir]
    6: [bootstrap-defrag-threshold-megabytes, compact-hash-check-time, compaction-batch-limit, compaction-sleep-interval,
      corrupt-check-time, discovery-cacert, discovery-cert, discovery-dial-timeout, discovery-endpoints,
      discovery-insecure-skip-tls-verify, discovery-insecure-transport, discovery-keepalive-time, discovery-keepalive-timeout,
      discovery-key, discovery-password, discovery-request-timeout, discovery-token, discovery-user, distributed-tracing-address,
      distributed-tracing-instance-id, distributed-tracing-sampling-rate, distributed-tracing-service-name, downgrade-check-time,
      enable-distributed-tracing, experimental-warning-unary-request-duration, feature-gates, log-format, max-learners,
      memory-mlock, peer-skip-client-san-verification, snapshot-catchup-entries, warning-apply-duration,
      warning-unary-request-duration, watch-progress-notify-interval]
  removed:
    6: [enable-v2, experimental-enable-v2v3, proxy, proxy-dial-timeout, proxy-failure-wait, proxy-read-timeout,
      proxy-refresh-interval, proxy-write-timeout]
    7: [discovery, discovery-proxy, experimental-bootstrap-defrag-threshold-megabytes, experimental-compact-hash-check-enabled,
      experimental-compact-hash-check-time, experimental-compaction-batch-limit, experimental-compaction-sleep-interval,
      experimental-corrupt-check-time, experimental-distributed-tracing-address, experimental-distributed-tracing-instance-id,
      experimental-distributed-tracing-sampling-rate, experimental-distributed-tracing-service-name,
      experimental-downgrade-check-time, experimental-enable-distributed-tracing, experimental-enable-lease-checkpoint,
      experimental-enable-lease-checkpoint-persist, experimental-initial-corrupt-check, experimental-memory-mlock,
      experimental-peer-skip-client-san-verification, experimental-snapshot-catchup-entries,
      experimental-stop-grpc-service-on-defrag, experimental-txn-mode-write-with-shared-buffer, experimental-warning-apply-duration,
      experimental-warning-unary-request-duration, experimental-watch-progress-notify-interval]
  repeatable: [feature-gates]

kube-apiserver:
  added:
    29: [admission-control, admission-control-config-file, advertise-address, aggregator-reject-forwarding-redirect,
      allow-metric-labels, allow-metric-labels-manifest, allow-privileged, anonymous-auth, api-audiences, apiserver-count,
      audit-log-batch-buffer-size, audit-log-batch-max-size, audit-log-batch-max-wait, audit-log-batch-throttle-burst,
      audit-log-batch-throttle-enable, audit-log-batch-throttle-qps, audit-log-compress, audit-log-format, audit-log-maxage,
      audit-log-maxbackup, audit-log-maxsize, audit-log-mode, audit-log-path, audit-log-truncate-enabled,
      audit-log-truncate-max-batch-size, audit-log-truncate-max-event-size, audit-log-version, audit-policy-file,
      audit-webhook-batch-buffer-size, audit-webhook-batch-initial-backoff, audit-webhook-batch-max-size,
      audit-webhook-batch-max-wait, audit-webhook-batch-throttle-burst, audit-webhook-batch-throttle-enable,
      audit-webhook-batch-throttle-qps, audit-webhook-config-file, audit-webhook-initial-backoff, audit-webhook-mode,
      audit-webhook-truncate-enabled, audit-webhook-truncate-max-batch-size, audit-webhook-truncate-max-event-size,
      audit-webhook-version, authentication-config, authentication-token-webhook-cache-ttl,
      authentication-token-webhook-config-file, authentication-token-webhook-version, authorization-config, authorization-mode,
      authorization-policy-file, authorization-webhook-cache-authorized-ttl, authorization-webhook-cache-unauthorized-ttl,
      authorization-webhook-config-file, authorization-webhook-version, bind-address, cert-dir, client-ca-file, cloud-config,
      cloud-provider, cloud-provider-gce-l7lb-src-cidrs, cloud-provider-gce-lb-src-cidrs, contention-profiling,
      cors-allowed-origins, debug-socket-path, default-not-ready-toleration-seconds, default-unreachable-toleration-seconds,
      default-watch-cache-size, delete-collection-workers, disable-admission-plugins, disabled-metrics, egress-selector-config-file,
      enable-admission-plugins, enable-aggregator-routing, enable-bootstrap-token-auth, enable-garbage-collector,
      enable-logs-handler, enable-priority-and-fairness, encryption-provider-config, encryption-provider-config-automatic-reload,
      endpoint-reconciler-type, etcd-cafile, etcd-certfile, etcd-compaction-interval, etcd-count-metric-poll-period,
      etcd-db-metric-poll-interval, etcd-healthcheck-timeout, etcd-keyfile, etcd-prefix, etcd-readycheck-timeout, etcd-servers,
      etcd-servers-overrides, event-ttl, external-hostname, feature-gates, goaway-chance, help, http2-max-streams-per-connection,
      kubelet-certificate-authority, kubelet-client-certificate, kubelet-client-key, kubelet-port, kubelet-preferred-address-types,
      kubelet-read-only-port, kubelet-timeout, kubernetes-service-node-port, lease-reuse-duration-seconds, livez-grace-period,
      log-flush-frequency, log-json-info-buffer-size, log-json-split-stream, logging-format, max-connection-bytes-per-sec,
      max-mutating-requests-inflight, max-requests-inflight, min-request-timeout, oidc-ca-file, oidc-client-id, oidc-groups-claim,
      oidc-groups-prefix, oidc-issuer-url, oidc-required-claim, oidc-signing-algs, oidc-username-claim, oidc-username-prefix,
      peer-advertise-ip, peer-advertise-port, peer-ca-file, permit-address-sharing, permit-port-sharing, profiling,
      proxy-client-cert-file, proxy-client-key-file, request-timeout, requestheader-allowed-names, requestheader-client-ca-file,
      requestheader-extra-headers-prefix, requestheader-group-headers, requestheader-username-headers, runtime-config, secure-port,
      service-account-extend-token-expiration, service-account-issuer, service-account-jwks-uri, service-account-key-file,
      service-account-lookup, service-account-max-token-expiration, service-account-signing-key-file, service-cluster-ip-range,
      service-node-port-range, show-hidden-metrics-for-version, shutdown-delay-duration, shutdown-send-retry-after,
      shutdown-watch-termination-grace-period, storage-backend, storage-media-type, strict-transport-security-directives,
      tls-cert-file, tls-cipher-suites, tls-min-version, tls-private-key-file, tls-sni-cert-key, token-auth-file,
      tracing-config-file, v, version, vmodule, watch-cache, watch-cache-sizes]
    30: [log-text-info-buffer-size, log-text-split-stream]
    31: [disable-http2-serving, emulated-version, storage-initialization-timeout]
    32: [requestheader-uid-headers, service-account-signing-endpoint]
    33: [emulation-forward-compatible, runtime-config-emulation-forward-compatible]
    34: [coordinated-leadership-lease-duration, coordinated-leadership-renew-deadline, coordinated-leadership-retry-period]
    35: [min-compatibility-version]
    36: [tls-curve-preferences]
  removed:
    29: [basic-auth-file]
    31: [cloud-provider-gce-l7lb-src-cidrs, cloud-provider-gce-lb-src-cidrs]
    33: [cloud-config, cloud-provider]
  repeatable: [admission-control, allow-metric-labels, api-audiences, authorization-mode, cors-allowed-origins,
      disable-admission-plugins, disabled-metrics, emulated-version, enable-admission-plugins, etcd-servers, etcd-servers-overrides,
      feature-gates, kubelet-preferred-address-types, min-compatibility-version, oidc-required-claim, oidc-signing-algs,
      requestheader-allowed-names, requestheader-extra-headers-prefix, requestheader-group-headers, requestheader-uid-headers,
      requestheader-username-headers, runtime-config, service-account-issuer, service-account-key-file,
      strict-transport-security-directives, tls-cipher-suites, tls-curve-preferences, tls-sni-cert-key, vmodule, watch-cache-sizes]

kube-controller-manager:
  added:
    29: [allocate-node-cidrs, allow-metric-labels, allow-metric-labels-manifest, allow-untagged-cloud,
      attach-detach-reconcile-sync-period, authentication-kubeconfig, authentication-skip-lookup,
      authentication-token-webhook-cache-ttl, authentication-tolerate-lookup-failure, authorization-always-allow-paths,
      authorization-kubeconfig, authorization-webhook-cache-authorized-ttl, authorization-webhook-cache-unauthorized-ttl,
      bind-address, cert-dir, cidr-allocator-type, client-ca-file, cloud-config, cloud-provider, cloud-provider-gce-lb-src-cidrs,
      cluster-cidr, cluster-name, cluster-signing-cert-file, cluster-signing-duration, cluster-signing-key-file,
      cluster-signing-kube-apiserver-client-cert-file, cluster-signing-kube-apiserver-client-key-file,
      cluster-signing-kubelet-client-cert-file, cluster-signing-kubelet-client-key-file, cluster-signing-kubelet-serving-cert-file,
      cluster-signing-kubelet-serving-key-file, cluster-signing-legacy-unknown-cert-file, cluster-signing-legacy-unknown-key-file,
      concurrent-cron-job-syncs, concurrent-deployment-syncs, concurrent-endpoint-syncs, concurrent-ephemeralvolume-syncs,
      concurrent-gc-syncs, concurrent-horizontal-pod-autoscaler-syncs, concurrent-job-syncs, concurrent-namespace-syncs,
      concurrent-rc-syncs, concurrent-replicaset-syncs, concurrent-resource-quota-syncs, concurrent-service-endpoint-syncs,
      concurrent-service-syncs, concurrent-serviceaccount-token-syncs, concurrent-statefulset-syncs,
      concurrent-ttl-after-finished-syncs, concurrent-validating-admission-policy-status-syncs, configure-cloud-routes,
      contention-profiling, controller-start-interval, controllers, disable-attach-detach-reconcile-sync, disabled-metrics,
      enable-dynamic-provisioning, enable-garbage-collector, enable-hostpath-provisioner, enable-leader-migration,
      endpoint-updates-batch-period, endpointslice-updates-batch-period, external-cloud-volume-plugin, feature-gates,
      flex-volume-plugin-dir, help, horizontal-pod-autoscaler-cpu-initialization-period, horizontal-pod-autoscaler-downscale-delay,
      horizontal-pod-autoscaler-downscale-stabilization, horizontal-pod-autoscaler-initial-readiness-delay,
      horizontal-pod-autoscaler-sync-period, horizontal-pod-autoscaler-tolerance, horizontal-pod-autoscaler-upscale-delay,
      http2-max-streams-per-connection, kube-api-burst, kube-api-content-type, kube-api-qps, kubeconfig,
      large-cluster-size-threshold, leader-elect, leader-elect-lease-duration, leader-elect-renew-deadline,
      leader-elect-resource-lock, leader-elect-resource-name, leader-elect-resource-namespace, leader-elect-retry-period,
      leader-migration-config, legacy-service-account-token-clean-up-period, log-flush-frequency, log-json-info-buffer-size,
      log-json-split-stream, logging-format, master, max-endpoints-per-slice, min-resync-period,
      mirroring-concurrent-service-endpoint-syncs, mirroring-endpointslice-updates-batch-period, mirroring-max-endpoints-per-subset,
      namespace-sync-period, node-cidr-mask-size, node-cidr-mask-size-ipv4, node-cidr-mask-size-ipv6, node-eviction-rate,
      node-monitor-grace-period, node-monitor-period, node-startup-grace-period, node-sync-period, permit-address-sharing,
      permit-port-sharing, profiling, pv-recycler-increment-timeout-nfs, pv-recycler-minimum-timeout-hostpath,
      pv-recycler-minimum-timeout-nfs, pv-recycler-pod-template-filepath-hostpath, pv-recycler-pod-template-filepath-nfs,
      pv-recycler-timeout-increment-hostpath, pvclaimbinder-sync-period, requestheader-allowed-names, requestheader-client-ca-file,
      requestheader-extra-headers-prefix, requestheader-group-headers, requestheader-username-headers, resource-quota-sync-period,
      root-ca-file, route-reconciliation-period, secondary-node-eviction-rate, secure-port, service-account-private-key-file,
      service-cluster-ip-range, show-hidden-metrics-for-version, terminated-pod-gc-threshold, tls-cert-file, tls-cipher-suites,
      tls-min-version, tls-private-key-file, tls-sni-cert-key, unhealthy-zone-threshold, use-service-account-credentials, v,
      version, vmodule, volume-host-allow-local-loopback, volume-host-cidr-denylist]
    30: [disable-force-detach-on-timeout, log-text-info-buffer-size, log-text-split-stream]
    31: [disable-http2-serving, emulated-version]
    32: [concurrent-daemonset-syncs, requestheader-uid-headers]
    35: [concurrent-device-taint-eviction-syncs, controller-shutdown-timeout, min-compatibility-version]
    36: [concurrent-resourceclaim-syncs, tls-curve-preferences]
    37: [concurrent-disruption-syncs]
  removed:
    29: [pod-eviction-timeout]
    31: [cloud-provider-gce-lb-src-cidrs, horizontal-pod-autoscaler-downscale-delay, horizontal-pod-autoscaler-upscale-delay,
      volume-host-allow-local-loopback, volume-host-cidr-denylist]
    37: [concurrent-service-syncs]
  repeatable: [allow-metric-labels, authorization-always-allow-paths, controllers, disabled-metrics, emulated-version,
      feature-gates, min-compatibility-version, requestheader-allowed-names, requestheader-extra-headers-prefix,
      requestheader-group-headers, requestheader-uid-headers, requestheader-username-headers, tls-cipher-suites,
      tls-curve-preferences, tls-sni-cert-key, vmodule]

kube-scheduler:
  added:
    29: [allow-metric-labels, allow-metric-labels-manifest, authentication-kubeconfig, authentication-skip-lookup,
      authentication-token-webhook-cache-ttl, authentication-tolerate-lookup-failure, authorization-always-allow-paths,
      authorization-kubeconfig, authorization-webhook-cache-authorized-ttl, authorization-webhook-cache-unauthorized-ttl,
      bind-address, cert-dir, client-ca-file, config, contention-profiling, disabled-metrics, feature-gates, help,
      http2-max-streams-per-connection, kube-api-burst, kube-api-content-type, kube-api-qps, kubeconfig, leader-elect,
      leader-elect-lease-duration, leader-elect-renew-deadline, leader-elect-resource-lock, leader-elect-resource-name,
      leader-elect-resource-namespace, leader-elect-retry-period, log-flush-frequency, log-json-info-buffer-size,
      log-json-split-stream, logging-format, master, permit-address-sharing, permit-port-sharing,
      pod-max-in-unschedulable-pods-duration, profiling, requestheader-allowed-names, requestheader-client-ca-file,
      requestheader-extra-headers-prefix, requestheader-group-headers, requestheader-username-headers, secure-port,
      show-hidden-metrics-for-version, tls-cert-file, tls-cipher-suites, tls-min-version, tls-private-key-file, tls-sni-cert-key, v,
      version, vmodule, write-config-to]
    30: [log-text-info-buffer-size, log-text-split-stream]
    31: [disable-http2-serving, emulated-version]
    32: [requestheader-uid-headers]
    35: [min-compatibility-version]
    36: [tls-curve-preferences]
  removed: {}
  repeatable: [allow-metric-labels, authorization-always-allow-paths, disabled-metrics, emulated-version, feature-gates,
      min-compatibility-version, requestheader-allowed-names, requestheader-extra-headers-prefix, requestheader-group-headers,
      requestheader-uid-headers, requestheader-username-headers, tls-cipher-suites, tls-curve-preferences, tls-sni-cert-key,
      vmodule]

kubelet:
  removed:
    29: [container-runtime]
    30: [azure-container-registry-config]
    31: [iptables-drop-bit, iptables-masquerade-bit, keep-terminated-pod-volumes]
    34: [cloud-config, register-schedulable]
    35: [pod-infra-container-image]
    37: [application-metrics-count-limit, boot-id-file, container-hints, containerd, containerd-namespace, enable-load-reader,
      event-storage-age-limit, event-storage-event-limit, global-housekeeping-interval, log-cadvisor-usage, machine-id-file,
      storage-driver-buffer-duration, storage-driver-db, storage-driver-host, storage-driver-password, storage-driver-secure,
      storage-driver-table, storage-driver-user]
