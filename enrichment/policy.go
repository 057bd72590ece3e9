package enrichment

import (
	"slices"

	"installer/internal/doc"
	"installer/internal/overlay"
	"installer/internal/policy"
)

func policyStages() []stage {
	const server = "services.kubeadm.apiServer"
	return []stage{
		{"policy flags", []string{"fixed defaults"}, []string{server + ".extraArgs", "services.audit"}, (*enricher).fillPolicyFlags},
		{"audit volumes", []string{"policy flags"}, []string{server + ".extraVolumes"}, (*enricher).fillAuditVolumes},
		{"accounts", []string{"fixed defaults"}, []string{"rbac.accounts"}, (*enricher).fillAccounts},
		{"coredns", []string{"control plain", "subnets"}, []string{"services.coredns"}, (*enricher).fillCoreDNS},
	}
}

func (e *enricher) serverFlags() *doc.Node { return e.service("kubeadm", "apiServer", "extraArgs") }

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

// fillAuditPolicy puts the default's last rule, which takes every change, after the user's rules wherever the merge marker is.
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

// fillAuditVolumes mounts the policy and the log's folder unless a volume of the user's holds them, with or without a merge marker.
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
	const reason = "the audit flags need it"
	if volumes := server.Get("extraVolumes"); volumes.Is(doc.List) && !volumes.Merge {
		for _, volume := range missing {
			volumes.Append(doc.New(volume, reason))
		}
	} else if len(missing) > 0 {
		server.Fill("extraVolumes", missing, reason)
	}
}

func (e *enricher) fillAccounts() {
	rbac := e.root.Get("rbac")
	for _, account := range e.items(rbac.Get("accounts")) {
		for key, value := range rbac.Get("account_defaults").Fields() {
			if account.Is(doc.Map) && account.Get(key) == nil && slices.Contains(schemaRule("rbac", "account_defaults").Keys(), key) {
				account.Set(key, value)
			}
		}
		account.Fill("namespace", "kube-system", "default")
	}
}

func (c checker) checkPolicy() {
	c.checkAuditPolicy()
	c.checkPolicyFlags()
	c.checkAccounts()
	c.checkCoreDNS()
}

// checkAuditPolicy finds what the schema cannot say, and what would keep the API server from starting.
func (c checker) checkAuditPolicy() {
	for _, rule := range c.service("audit", "cluster_policy", "rules").List() {
		if urls := rule.Get("nonResourceURLs"); len(urls.List()) > 0 && len(rule.Get("resources").List())+len(rule.Get("namespaces").List()) > 0 {
			c.refuse(urls, "a rule matches either nonResourceURLs, or resources and namespaces; make it two rules")
		}
		for _, group := range rule.Get("resources").List() {
			if names := group.Get("resourceNames"); len(names.List()) > 0 && len(group.Get("resources").List()) == 0 {
				c.refuse(names, "resourceNames needs resources beside it")
			}
		}
	}
}

func (c checker) checkPolicyFlags() {
	security, flags := c.cluster.RBAC.PodSecurity, c.serverFlags()
	audit := c.service("audit", "cluster_policy")
	for _, use := range []struct {
		asked      bool
		key        *doc.Node
		flag, path string
	}{
		{audit.Typed(), audit, "", ""},
		{security.Enabled(), c.root.Get("rbac", "pss"), policy.AdmissionFlag, policy.AdmissionPath},
		{c.cluster.Services.EncryptionAtRest, c.service("encryption_at_rest"), policy.EncryptionFlag, policy.EncryptionPath},
	} {
		if flag := flags.Get(use.flag); use.asked && c.rootless() {
			c.refuse(use.key, "with the gate RootlessControlPlane, the API server cannot read the file that this needs")
		} else if use.asked && flag.String() != use.path {
			c.refuse(flag, "this names a file of your own, so %s would have no effect; remove one of the two", use.key.Path())
		}
	}
	if flag := flags.Get(policy.AuditFlag); audit.Typed() && policy.HostPath(c.cluster.Services.Kubeadm, policy.AuditFlag) == "" {
		c.refuse(flag, "expected an absolute path, for services.audit.cluster_policy to be written to")
	}
	if security.Enabled() && security.Defaults["enforce"] != "privileged" && !slices.Contains(security.Exemptions["namespaces"], "kube-system") {
		c.warn(c.root.Get("rbac", "pss", "exemptions", "namespaces"),
			"without kube-system here, kube-proxy and the pod network are refused unless that namespace is labelled privileged; add it, or the item '<<': merge")
	}
}

func (c checker) checkAccounts() {
	rbac := c.root.Get("rbac")
	lists := []*doc.Node{rbac.Get("account_defaults", "configs")}
	for _, account := range rbac.Get("accounts").List() {
		lists = append(lists, account.Get("configs"))
	}
	for _, configs := range lists {
		if !c.flawed[configs] && !slices.EqualFunc(configs.List(), policy.AccountKinds(), func(config *doc.Node, kind string) bool {
			return config.Get("kind").String() == kind && (config.Get("apiVersion").String() == "v1") == (kind != "ClusterRoleBinding")
		}) {
			c.refuse(configs, "expected a ServiceAccount (v1), a ClusterRoleBinding (rbac.authorization.k8s.io/v1) and a Secret (v1), in that order")
		}
	}
	names := c.unique("account name")
	for i, account := range c.cluster.RBAC.Accounts {
		_, binding, token := policy.AccountObjects(account)
		for _, object := range []overlay.Document{binding, token} {
			identity := [3]string{overlay.Get[string](object, "kind"), overlay.Get[string](object, "metadata", "namespace"), overlay.Get[string](object, "metadata", "name")}
			names.add(identity, rbac.Get("accounts").Item(i).Get("name"))
		}
	}
}
