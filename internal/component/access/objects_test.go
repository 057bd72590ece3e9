package access

import (
	"context"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/scheme"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kube/object"
	"installer/internal/resource"
)

func storeWith(objects ...runtime.Object) store {
	return store{&object.Client{Dynamic: fake.NewSimpleDynamicClient(scheme.Scheme, objects...)}}
}

// apply converges to accounts given as name=role, and returns the changes.
func apply(t *testing.T, s store, accounts ...string) (string, error) {
	t.Helper()
	inv := &inventory.Cluster{}
	for _, account := range accounts {
		name, role, _ := strings.Cut(account, "=")
		inv.RBAC.Accounts = append(inv.RBAC.Accounts, inventory.Account{Name: name, Role: role, AccountSettings: inventory.AccountSettings{Namespace: "ops"}})
	}
	action := resource.Later(func(ctx context.Context) (engine.Action, error) { return s.converge(ctx, inv) })
	changes, err := action.Check(t.Context())
	if err != nil {
		return "", err
	}
	lines := hosttest.Describe(changes)
	for i, change := range changes {
		lines[i] = map[engine.Op]string{engine.Add: "+", engine.Modify: "~",
			engine.Delete: "-"}[change.Operation()] + lines[i]
	}
	hosttest.WantEqual(t, action.Apply(t.Context(), changes), nil)
	left, err := action.Check(t.Context())
	hosttest.WantEqual(t, len(left), 0)
	return strings.Join(lines, "; "), err
}

func TestAccountsComeChangeAndGo(t *testing.T) {
	s := storeWith(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "ops", Name: "default"}})
	for _, step := range []struct{ accounts, want string }{
		{"a=view", "+ServiceAccount ops/a create; +ClusterRoleBinding a create, with the role view; +Secret ops/a-token create"},
		{"a=view", ""},
		{"a=edit", "-ClusterRoleBinding a delete; +ClusterRoleBinding a create, with the role edit"},
		{"", "-Secret ops/a-token delete; -ClusterRoleBinding a delete; -ServiceAccount ops/a delete"},
		{"default=view", "+ServiceAccount ops/default update; +ClusterRoleBinding default create, with the role view; +Secret ops/default-token create"},
		{"", "-Secret ops/default-token delete; -ClusterRoleBinding default delete"},
	} {
		changes, err := apply(t, s, strings.Fields(step.accounts)...)
		hosttest.WantEqual(t, err, nil)
		hosttest.WantEqual(t, changes, step.want)
	}
}

func TestAnotherBindingOfTheSameNameIsLeftAlone(t *testing.T) {
	_, err := apply(t, storeWith(&rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: "cluster-admin"}}), "cluster-admin=cluster-admin")
	hosttest.WantError(t, err, "ClusterRoleBinding cluster-admin exists for another purpose")
	hosttest.WantEqual(t, diag.IsRefusal(err), true)
}
