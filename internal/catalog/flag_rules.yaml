# Flags with which a component does not start, given what its other flags are.
# A flag is named alone, or as name=item for one item in its value. One with an empty value is only name=.
# A * stands for any text: in excludes and needs, for the same as in when, if that has one.
rules:
  kube-apiserver:
    - {when: authorization-config, gone: 30, excludes: [authorization-mode, authorization-mode=],
      advice: kubeadm leaves the mode out only from 1.30}
    - {when: authorization-config, excludes: [authorization-mode, authorization-mode=, authorization-webhook-*],
      advice: "list the authorizers in that file, and name it in extraArgs, where kubeadm sees it and sets no mode"}
    - {when: authorization-mode=ABAC, needs: [authorization-policy-file]}
    - {when: authorization-policy-file, unless: authorization-config, needs: [authorization-mode=ABAC]}
    - {when: authorization-mode=Webhook, needs: [authorization-webhook-config-file]}
    - {when: authorization-webhook-config-file, needs: [authorization-mode=Webhook]}
    - {when: authentication-config, excludes: [oidc-*], advice: describe the provider under jwt in that file}
    - {when: authentication-config, gone: 30, needs: [feature-gates=StructuredAuthenticationConfiguration=true]}
    - {when: oidc-*, needs: [oidc-issuer-url, oidc-client-id]}
    - {when: admission-control, excludes: [enable-admission-plugins, disable-admission-plugins],
      advice: list the plugins in enable-admission-plugins}
    - {when: disable-admission-plugins=*, excludes: [enable-admission-plugins=*],
      advice: set enable-admission-plugins to a list without it}
    - {when: encryption-provider-config-automatic-reload=true, needs: [encryption-provider-config]}
    - {when: service-account-signing-endpoint, excludes: [service-account-signing-key-file, service-account-key-file]}
    - {when: peer-*, gone: 36, needs: [feature-gates=UnknownVersionInteroperabilityProxy=true]}
    - {when: requestheader-uid-headers, gone: 33, needs: [feature-gates=RemoteRequestHeaderUID=true]}
    - {when: emulation-forward-compatible=true, needs: [emulated-version]}
    - {when: runtime-config-emulation-forward-compatible=true, needs: [emulated-version]}
  kube-controller-manager:
    - {when: cluster-signing-*-cert-file, excludes: [cluster-signing-cert-file, cluster-signing-key-file],
      advice: "set cluster-signing-cert-file and cluster-signing-key-file to '', and give each signer its own pair"}
    - {when: cluster-signing-*-cert-file, needs: [cluster-signing-*-key-file]}
    - {when: cluster-signing-*-key-file, needs: [cluster-signing-*-cert-file]}
    - {when: node-cidr-mask-size, excludes: [node-cidr-mask-size-*]}
    - &certificate {when: tls-cert-file, needs: [tls-private-key-file]}
    - &key {when: tls-private-key-file, needs: [tls-cert-file]}
  kube-scheduler: [*certificate, *key]
  etcd:
    - {when: experimental-*, excludes: ["*"], advice: they are one setting; keep only the name without experimental-}
    - {when: experimental-initial-corrupt-check, excludes: [feature-gates=InitialCorruptCheck=*], advice: keep only the gate}
    - {when: discovery, excludes: [initial-cluster]}
    - {when: discovery-srv, excludes: [initial-cluster]}
    - {when: discovery-endpoints, excludes: [initial-cluster]}
    - {when: discovery-token, needs: [discovery-endpoints]}
    - {when: cipher-suites, excludes: [tls-min-version=TLS1.3], advice: TLS 1.3 has no choice of suites}

# Those of kubeadm's own flags that the rules name. A flag in extraArgs replaces one, and so does its "unless" there.
kubeadm:
  kube-apiserver:
    - {name: authorization-mode, value: "Node,RBAC", from: 30, unless: authorization-config}
    - {name: authorization-mode, value: "Node,RBAC", gone: 30}
    - {name: service-account-key-file, value: sa.pub}
    - {name: service-account-signing-key-file, value: sa.key}
  kube-controller-manager:
    - {name: cluster-signing-cert-file, value: ca.crt}
    - {name: cluster-signing-key-file, value: ca.key}
  etcd:
    - {name: initial-cluster, value: members}
    - {name: feature-gates, value: InitialCorruptCheck=true, from: 34}
    - {name: watch-progress-notify-interval, value: 5s, from: 34}
