package enrichment

import (
	"slices"

	"installer/internal/doc"
	"installer/internal/overlay"
	"installer/internal/policy"
)

// checkAuditPolicy finds what the schema cannot say, and what would keep the API server from starting.
func (c checker) checkAuditPolicy() {
	for _, rule := range c.service("audit", "cluster_policy", "rules").List() {
		if urls := rule.Get("nonResourceURLs"); len(urls.List()) > 0 && len(rule.Select("resources|namespaces[]")) > 0 {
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
	if audit.Typed() && policy.HostPath(c.cluster.Services.Kubeadm, policy.AuditFlag) == "" {
		c.refuse(flags.Get(policy.AuditFlag), "expected an absolute path, for services.audit.cluster_policy to be written to")
	}
	if security.Enabled() && security.Defaults["enforce"] != "privileged" &&
		!slices.Contains(security.Exemptions["namespaces"], "kube-system") {
		c.warn(c.root.Get("rbac", "pss", "exemptions", "namespaces"),
			"without kube-system here, kube-proxy and the pod network are refused unless that namespace is labelled "+
				"privileged; add it, or the item '<<': merge")
	}
}

func (c checker) checkAccounts() {
	rbac := c.root.Get("rbac")
	isKind := func(config *doc.Node, kind string) bool {
		isCore := config.Get("apiVersion").String() == "v1"
		return config.Get("kind").String() == kind && isCore == (kind != "ClusterRoleBinding")
	}
	for _, configs := range rbac.Select("account_defaults.configs", "accounts[].configs") {
		if !c.invalid[configs] && !slices.EqualFunc(configs.List(), policy.AccountKinds(), isKind) {
			c.refuse(configs, "expected a ServiceAccount (v1), "+
				"a ClusterRoleBinding (rbac.authorization.k8s.io/v1) and a Secret (v1), in that order")
		}
	}
	names := c.unique("account name")
	for i, account := range c.cluster.RBAC.Accounts {
		_, binding, token := policy.AccountObjects(account)
		for _, object := range []overlay.Document{binding, token} {
			text := func(path ...string) string { return overlay.Get[string](object, path...) }
			identity := [3]string{text("kind"), text("metadata", "namespace"), text("metadata", "name")}
			names.add(identity, rbac.Get("accounts").Item(i).Get("name"))
		}
	}
}
