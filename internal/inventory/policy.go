package inventory

// Access holds the top-level keys about who may do what in the cluster.
type Access struct {
	RBAC RBAC `json:"rbac"`
}

// RBAC holds service accounts and Pod Security.
type RBAC struct {
	AccountDefaults AccountSettings `json:"account_defaults"` // already given to the accounts
	Accounts        []Account       `json:"accounts"`
	Admission       string          `json:"admission"`
	// AuthenticatedIssuerDiscovery counts only if the user typed it.
	AuthenticatedIssuerDiscovery bool        `json:"authenticated-issuer-discovery"`
	PodSecurity                  PodSecurity `json:"pss"`
}

// Account is a ServiceAccount with a cluster role and a token.
type Account struct {
	AccountSettings
	Name string `json:"name"`
	Role string `json:"role"`
}

// AccountSettings holds what accounts can share.
type AccountSettings struct {
	Namespace string           `json:"namespace"`
	Configs   []map[string]any `json:"configs"` // none, or a ServiceAccount, a ClusterRoleBinding and a Secret
}

// PodSecurity configures the admission plugin of that name.
type PodSecurity struct {
	State      string              `json:"pod-security"` // empty without the section
	Defaults   map[string]string   `json:"defaults"`
	Exemptions map[string][]string `json:"exemptions"`
	// Namespaces has each namespace's name with its profiles by mode, and NamespaceDefaults those that all start from.
	Namespaces        []map[string]map[string]string `json:"namespaces"`
	NamespaceDefaults map[string]string              `json:"namespaces_defaults"`
}

// Enabled reports whether the settings apply.
func (p PodSecurity) Enabled() bool { return p.State == "enabled" }

// ClusterServices holds the keys under services that set up auditing, encryption and DNS.
type ClusterServices struct {
	Audit            Audit   `json:"audit"`
	EncryptionAtRest bool    `json:"encryption_at_rest"`
	CoreDNS          CoreDNS `json:"coredns"`
}

// Audit says what the API server and auditd record.
type Audit struct {
	ClusterPolicy map[string]any `json:"cluster_policy"` // nil if the policy's file is the user's own
	Rules         []string       `json:"rules"`
}

// CoreDNS holds the configuration of cluster DNS.
type CoreDNS struct {
	AddGeneratedHosts bool           `json:"add_etc_hosts_generated"`
	ConfigMap         map[string]any `json:"configmap"`
	Deployment        map[string]any `json:"deployment"`
	// Corefile is the text of configmap.Corefile, in the order that it was typed in. It is empty without the section.
	Corefile string `json:"-"`
}
