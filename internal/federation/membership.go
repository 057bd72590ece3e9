package federation

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"installer/internal/diag"
)

// MemberOptions are the flags of `federation join` and `unjoin`. All but Name and Timeout may be empty.
type MemberOptions struct {
	Access
	Name                                 string
	Context, ClusterContext, HostContext string
	Namespace, SecretName                string
	Timeout                              time.Duration
	// RegistryOnly makes Unjoin leave the member's cluster alone, for one that is gone.
	RegistryOnly bool
}

// membership is one cluster's place in one federation.
type membership struct {
	MemberOptions
	owner
	registry registry
	record   record
	zone     zone

	cluster               *api
	identity, rbacVersion string
}

// openFederation connects to the federation and to the cluster that hosts it.
func (o MemberOptions) openFederation(ctx context.Context) (*membership, error) {
	var f problems
	f.wantLabel("the name", o.Name)
	f.when(o.SecretName != "" && len(validation.IsDNS1123Subdomain(o.SecretName)) > 0,
		"--secret-name %q is not a name for a Secret", o.SecretName)
	f.when(o.Timeout <= 0, "--timeout must be more than zero")
	if err := f.refusal(); err != nil {
		return nil, err
	}
	g, r, err := o.openRegistry(ctx, o.Context)
	if err != nil {
		return nil, err
	}
	if o.Namespace != "" && o.Namespace != r.namespace {
		return nil, diag.Refuse("--federation-system-namespace: %s was made with %s, not %s",
			r.name, r.namespace, o.Namespace)
	}
	host, err := o.cluster("--host-cluster-context", cmp.Or(o.HostContext, r.hostContext))
	if err != nil {
		return nil, err
	}
	m := &membership{MemberOptions: o, owner: owner{r.name, o.Name}, registry: g, record: r, zone: r.zoneIn(host)}
	if server, err := m.zone.server.Get(ctx); err != nil {
		return nil, err
	} else if server == nil {
		return nil, diag.Refuse("%s does not run the DNS server of %s; "+
			"name the cluster that does with --host-cluster-context", host.Name, r.name)
	}
	return m, nil
}

// openMember connects to the member, and refuses a name and a cluster that are known not to belong together.
func (m *membership) openMember(ctx context.Context) (err error) {
	if m.cluster, err = m.Access.cluster("--cluster-context", cmp.Or(m.ClusterContext, m.Name)); err != nil {
		return err
	}
	if m.cluster.config.Host == m.registry.config.Host {
		return diag.Refuse("%s is the federation itself; name the member's context with --cluster-context", m.cluster.Name)
	}
	system, err := need[corev1.Namespace](ctx, m.cluster.core("Namespace", "", metav1.NamespaceSystem))
	if err != nil {
		return err
	}
	m.identity = string(system.UID)
	if m.rbacVersion, err = m.cluster.rbacVersion(); err != nil {
		return err
	}
	members, err := m.registry.members(ctx)
	if err != nil {
		return err
	}
	for _, member := range members {
		if member.Name == m.Name && member.Annotations[identityKey] != m.identity {
			return diag.Refuse("the member %s is another cluster than %s; "+
				"if that one is gone, unjoin it with --registry-only", m.Name, m.cluster.Name)
		}
	}
	account, err := m.accountRef("ServiceAccount").Get(ctx)
	if joined := ownerOf(account.Meta()); joined.federation == m.federation && joined != m.owner {
		return diag.Refuse("%s has joined %s as %s, not as %s", m.cluster.Name, m.federation, joined.member, m.Name)
	}
	return err
}
