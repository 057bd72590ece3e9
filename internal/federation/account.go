package federation

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
	"installer/internal/resource"
)

func bindingOf(role ref) ref {
	return role.Client.Named(role.APIVersion(), role.Kind+"Binding", role.Namespace, role.Name)
}

// grant makes a Role or ClusterRole and binds it. Where there is no RBAC the role has no version, and nothing is made.
func (o owner) grant(role ref, subject rbacv1.Subject, rules ...rbacv1.PolicyRule) engine.Action {
	return resource.If(role.Version != "", engine.Sequence{
		o.ensure(role, just(&rbacv1.Role{Rules: rules})),
		o.ensure(bindingOf(role), just(&rbacv1.RoleBinding{
			Subjects: []rbacv1.Subject{subject},
			RoleRef:  rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: role.Kind, Name: role.Name},
		})),
	})
}

func (m *membership) accountRef(kind string) ref {
	return m.cluster.core(kind, m.record.namespace, "federation-"+m.federation)
}

func (m *membership) roleRef() ref {
	return m.cluster.Named(m.rbacVersion, "ClusterRole", "", "federation:"+m.federation)
}

// openAccount lets the federation read what `list` shows, and no more.
func (m *membership) openAccount() engine.Action {
	account := m.accountRef("ServiceAccount")
	return engine.Sequence{
		m.ensure(account, just(&corev1.ServiceAccount{AutomountServiceAccountToken: new(false)})),
		m.grant(m.roleRef(),
			rbacv1.Subject{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name},
			rbacv1.PolicyRule{NonResourceURLs: []string{"/readyz", "/version"}, Verbs: []string{"get"}},
			rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list"}}),
		m.ensure(m.accountRef("Secret"), just(&corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{corev1.ServiceAccountNameKey: account.Name}},
			Type:       corev1.SecretTypeServiceAccountToken,
		})),
		resource.Until("the account's token", m.Timeout, func(ctx context.Context) error {
			_, err := m.token(ctx)
			return err
		}),
	}
}

// token builds the federation's copy of the account's token.
func (m *membership) token(ctx context.Context) (any, error) {
	secret, err := need[corev1.Secret](ctx, m.accountRef("Secret"))
	if err != nil {
		return nil, err
	}
	token := secret.Data[corev1.ServiceAccountTokenKey]
	if len(token) == 0 {
		return nil, errors.New("the member's kube-controller-manager has not issued it")
	}
	return &corev1.Secret{Data: files{corev1.ServiceAccountTokenKey: token}}, nil
}

func (m *membership) closeAccount() engine.Action {
	return engine.Sequence{
		resource.If(m.rbacVersion != "", engine.Sequence{m.remove(bindingOf(m.roleRef())), m.remove(m.roleRef())}),
		m.remove(m.accountRef("Secret")),
		m.remove(m.accountRef("ServiceAccount")),
	}
}
