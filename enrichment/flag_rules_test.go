package enrichment

import (
	"testing"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/host/hosttest"
)

func TestFlagsThatExcludeOrNeedEachOther(t *testing.T) {
	server := func(flags string) string { return withServerFlags("v1.34.3", "{"+flags+"}") }
	manager := func(flags string) string { return kubeadm("v1.34.3", "controllerManager: {extraArgs: {"+flags+"}}") }
	etcd := func(version, flags string) string { return kubeadm(version, "etcd: {local: {extraArgs: {"+flags+"}}}") }
	patch := func(flags string) string {
		return "\n  kubeadm_patches: {apiServer: [{nodes: [cp], patch: {" + flags + "}}]}"
	}
	file := func(content string) string { return "\nfiles: [{path: /a.yaml, content: '" + content + "'}]" }
	const (
		login  = "oidc-issuer-url: 'https://a', oidc-client-id: b"
		signer = "cluster-signing-kubelet-client-cert-file: /c, cluster-signing-kubelet-client-key-file: /k"
	)
	for _, c := range [][2]string{
		{server("authorization-config: /a"), ""},
		{server("authorization-config: /a, authorization-mode: RBAC"), "both --authorization-config and --authorization-mode;"},
		{server("authorization_config: /a"), "--authorization-mode (which kubeadm sets)"},
		{server("") + patch("authorization-config: /a"), "patch.authorization-config: kube-apiserver does not start with both"},
		{server("authorization-config: /a, authorization-webhook-version: v1"), "and --authorization-webhook-version;"},
		{server("authorization-webhook-config-file: /a"), "unless it also has --authorization-mode=Webhook"},
		{server("authorization-webhook-config-file: /a") + patch("authorization-mode: Webhook"), ""},
		{server("authorization-mode: [Node, 'RBAC,ABAC']"), "authorization-mode[1]: kube-apiserver does not start with --authorization-mode=ABAC unless"},
		{server(login) + patch("authentication-config: /a"), "both --authentication-config and --oidc-client-id"},
		{server(login+", authentication-config: /a") + patch("authentication-config: ''"), ""},
		{server("oidc-issuer-url: 'https://a'"), "unless it also has --oidc-client-id"},
		{server("oidc-isuer-url: 'https://a', oidc-client-id: b"), "did you mean"},
		{server("authentication-config: /a.yaml, anonymous-auth: false") + file("anonymous: {enabled: true}"), "the key anonymous"},
		{server("authentication-config: /a.yaml, anonymous-auth: false") + file("jwt: []"), ""},
		{withServerFlags("v1.29.4", "{authentication-config: /a}"), "--feature-gates=StructuredAuthenticationConfiguration=true"},
		{withServerFlags("v1.29.4", "{authentication-config: /a, feature-gates: 'KMSv1=true, StructuredAuthenticationConfiguration=true'}"), ""},
		{server("disable-admission-plugins: 'Priority,NodeRestriction'"), "--enable-admission-plugins=NodeRestriction (which the installer sets)"},
		{server("disable-admission-plugins: NodeRestriction, enable-admission-plugins: Priority"), ""},
		{server("encryption-provider-config-automatic-reload: true"), "also has --encryption-provider-config"},
		{server("encryption-provider-config-automatic-reload: true") + "\n  encryption_at_rest: true", ""},
		{manager(signer), "and --cluster-signing-cert-file (which kubeadm sets)"},
		{manager(signer + ", cluster-signing-cert-file: '', cluster-signing-key-file: ''"), ""},
		{manager("cluster-signing-key-file: ''"), ""},
		{server("authorization-config: /a, authorization-mode: ''"), "both --authorization-config and --authorization-mode=;"},
		{server("authorization-config: /a, authorization-policy-file: /b"), ""},
		{withServerFlags("v1.29.4", "{authorization-config: /a}"), "only from 1.30"},
		{kubeadm("v1.34.3", "scheduler: {extraArgs: {tls-cert-file: /c}}"), "also has --tls-private-key-file"},
		{etcd("v1.34.3", "experimental-watch-progress-notify-interval: 1s"), "and --watch-progress-notify-interval (which kubeadm sets)"},
		{etcd("v1.34.3", "experimental-initial-corrupt-check: true"), "keep only the gate"},
		{etcd("v1.33.4", "experimental-watch-progress-notify-interval: 1s, experimental-initial-corrupt-check: true"), ""},
	} {
		wantProblem(t, c[0], c[1])
	}
}

func TestRulesOfFlagsHoldUpNoRescueAndNoHop(t *testing.T) {
	loaded, err := Parse("cluster.yaml", []byte(withServerFlags("v1.34.3", "{oidc-client-id: a}")), Options{Rescue: true})
	if err != nil {
		t.Fatal(err)
	}
	hosttest.WantText(t, diag.List(loaded.Warnings).Error(), "warning: kube-apiserver does not start")
	hop := Options{Version: &catalog.Version{Minor: 29, Patch: 4}, Passing: true}
	if _, err := Parse("cluster.yaml", []byte(withServerFlags("v1.30.3", "{authentication-config: /a}")), hop); err != nil {
		t.Error(err)
	}
}
