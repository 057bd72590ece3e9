package federation

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/engine"
	"installer/internal/kube/object"
	"installer/internal/resource"
)

// namespace makes a namespace, once an earlier one of that name has finished going.
func (o owner) namespace(in *api, name string, timeout time.Duration) engine.Action {
	r := in.core("Namespace", "", name)
	return engine.Sequence{notTerminating(r, timeout), o.create(r, just(&corev1.Namespace{}))}
}

func notTerminating(r ref, timeout time.Duration) engine.Action {
	return resource.Until(r.String(), timeout, func(ctx context.Context) error {
		live, err := r.Get(ctx)
		if live != nil && live.Meta().GetDeletionTimestamp() != nil {
			return errors.New("it is being deleted")
		}
		return err
	})
}

// releaseNamespace deletes the member's namespace if a join made it and nothing else is in it.
// Otherwise it passes to a federation that still uses it, or to the user.
func (m *membership) releaseNamespace() engine.Action {
	r := m.cluster.core("Namespace", "", m.record.namespace)
	release := r.Edit(func(ctx context.Context, live object.Object) (object.Object, error) {
		if live == nil || live.Meta().GetDeletionTimestamp() != nil || ownerOf(live.Meta()) != m.owner {
			return live, nil
		}
		tenants, err := m.tenants(ctx)
		if err != nil || len(tenants) == 0 {
			return nil, err
		}
		successor := tenants[max(0, slices.IndexFunc(tenants, func(o owner) bool { return o.federation != "" }))]
		successor.mark(live.Meta())
		return live, nil
	})
	return engine.Sequence{release, notTerminating(r, m.Timeout)}
}

// tenants returns the owner of each object in the member's namespace, but for ours and those that every namespace has.
func (m *membership) tenants(ctx context.Context) (tenants []owner, err error) {
	kinds, partial, err := m.cluster.Kinds(m.record.namespace)
	if partial { // what cannot be seen may be somebody's
		tenants = append(tenants, owner{})
	}
	for _, kind := range kinds {
		found, err := kind.List(ctx, "")
		if err != nil {
			return nil, err
		}
		for _, item := range found {
			name, tenant := kind.Kind+"/"+item.Name(), ownerOf(item.Meta())
			if tenant != m.owner && name != "ServiceAccount/default" && name != "ConfigMap/kube-root-ca.crt" {
				tenants = append(tenants, tenant)
			}
		}
	}
	return tenants, err
}
