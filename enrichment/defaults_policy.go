package enrichment

import (
	"slices"

	"installer/internal/doc"
	"installer/internal/overlay"
	"installer/internal/policy"
)

// rootless reports whether the API server runs as a user who can neither read our files nor write a log on the host.
func (e *enricher) rootless() bool {
	return e.flag(e.service("kubeadm", "featureGates", "RootlessControlPlane"))
}

func (e *enricher) fillPolicyFlags() {
	flags, audit := e.serverFlags(), e.service("audit")
	if rules := audit.Get("rules"); rules != nil {
		audit.Fill("rules", []string{"-w /usr/bin/containerd -k docker"}, "default, at the merge marker")
	}
	if e.rootless() {
		return
	}
	if flags.Get(policy.AuditFlag) == nil || audit.Get("cluster_policy") != nil {
		fillAuditPolicy(audit)
	}
	e.service("kubeadm", "apiServer").Fill("extraArgs", policy.AuditFlags(), "default: the API is audited")
	if e.text(e.root.Get("rbac", "pss", "pod-security")) == "enabled" {
		flags.Fill(policy.AdmissionFlag, policy.AdmissionPath, "rbac.pss is enabled")
	}
	if e.flag(e.service("encryption_at_rest")) {
		flags.Fill(policy.EncryptionFlag, policy.EncryptionPath, "services.encryption_at_rest is on")
	}
}

// fillAuditPolicy puts the default's catch-all rule after the user's rules, wherever the merge marker is.
func fillAuditPolicy(audit *doc.Node) {
	defaults, _ := doc.Parse([]byte(policy.DefaultAudit))
	if rules := audit.Get("cluster_policy", "rules"); rules.Is(doc.List) && rules.Merge {
		ours := defaults.Get("rules")
		last := len(ours.Items) - 1
		rules.Append(doc.New(ours.Items[last], "default"))
		ours.Items = ours.Items[:last]
	}
	audit.Fill("cluster_policy", defaults, "default")
}

// fillAuditVolumes mounts the policy and the log's folder, even without a merge marker, unless the user's volumes do.
func (e *enricher) fillAuditVolumes() {
	server := e.service("kubeadm", "apiServer")
	var mounts, missing []any
	var names []string
	for _, volume := range e.items(server.Get("extraVolumes")) {
		mounts = append(mounts, overlay.Document{"hostPath": "/", "mountPath": e.text(volume.Get("mountPath"))})
		names = append(names, e.text(volume.Get("name")))
	}
	for _, flag := range []string{policy.AuditFlag, policy.AuditLogFlag} {
		file := e.text(e.serverFlags().Get(flag))
		if volume := policy.AuditVolume(flag, file); volume != nil && policy.Locate(mounts, file) == "" {
			if name := overlay.Get[string](volume, "name"); slices.Contains(names, name) {
				volume["name"] = "installer-" + name
			}
			missing = append(missing, volume)
		}
	}
	addVolumes(server, missing, "the audit flags need it")
}

func (e *enricher) fillAccounts() {
	rbac, known := e.root.Get("rbac"), schemaRule("rbac", "account_defaults").Keys()
	for _, account := range e.items(rbac.Get("accounts")) {
		for key, value := range rbac.Get("account_defaults").Fields() {
			if account.Is(doc.Map) && account.Get(key) == nil && slices.Contains(known, key) {
				account.Set(key, value)
			}
		}
		account.Fill("namespace", "kube-system", "default")
	}
}
