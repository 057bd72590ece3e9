# The flags of the control plane that take a list or a map, by their --help. Given twice, both values count.
[admission-control, allow-metric-labels, api-audiences, authorization-always-allow-paths, authorization-mode,
 cloud-provider-gce-l7lb-src-cidrs, controllers, cors-allowed-origins, disable-admission-plugins, disabled-metrics,
 emulated-version, enable-admission-plugins, etcd-servers, etcd-servers-overrides, feature-gates,
 kubelet-preferred-address-types, min-compatibility-version, oidc-required-claim, oidc-signing-algs,
 requestheader-allowed-names, requestheader-extra-headers-prefix, requestheader-group-headers, requestheader-uid-headers,
 requestheader-username-headers, runtime-config, service-account-issuer, service-account-key-file,
 strict-transport-security-directives, tls-cipher-suites, tls-curve-preferences, tls-sni-cert-key, vmodule, watch-cache-sizes]
