package federation

import (
	"context"
	"errors"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"

	"installer/internal/engine"
	"installer/internal/resource"
)

// namespace makes a namespace, once an earlier one of that name has finished going.
func (o owner) namespace(in *api, name string, timeout time.Duration) engine.Action {
	r := in.core("Namespace", "", name)
	return engine.Sequence{notTerminating(r, timeout), o.create(r, just(&corev1.Namespace{}))}
}

func notTerminating(r ref, timeout time.Duration) engine.Action {
	return resource.Until("Namespace "+r.name, timeout, func(ctx context.Context) error {
		live, err := r.read(ctx)
		if live != nil && live.GetDeletionTimestamp() != nil {
			return errors.New("it is being deleted")
		}
		return err
	})
}

// releaseNamespace deletes the member's namespace if a join made it and nothing else is in it.
// Otherwise it passes to a federation that still uses it, or to the user.
func (m *membership) releaseNamespace() engine.Action {
	r := m.cluster.core("Namespace", "", m.record.namespace)
	release := r.edited(func(ctx context.Context, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		if live == nil || live.GetDeletionTimestamp() != nil || ownerOf(live) != m.owner {
			return live, nil
		}
		tenants, err := m.tenants(ctx)
		if err != nil || len(tenants) == 0 {
			return nil, err
		}
		heir := tenants[max(0, slices.IndexFunc(tenants, func(o owner) bool { return o.federation != "" }))]
		heir.mark(live)
		return live, nil
	})
	return engine.Sequence{release, notTerminating(r, m.Timeout)}
}

// tenants returns the owner of each object in the member's namespace, but for ours and those that every namespace has.
func (m *membership) tenants(ctx context.Context) ([]owner, error) {
	groups, err := discovery.ServerPreferredNamespacedResources(m.cluster.discovery)
	var tenants []owner
	if discovery.IsGroupDiscoveryFailedError(err) { // what cannot be seen may be somebody's
		tenants = append(tenants, owner{})
	} else if err != nil {
		return nil, err
	}
	for _, group := range groups {
		version, err := schema.ParseGroupVersion(group.GroupVersion)
		if err != nil {
			return nil, err
		}
		for _, kind := range group.APIResources {
			if kind.Kind == "Event" || !slices.Contains(kind.Verbs, "list") || !slices.Contains(kind.Verbs, "delete") {
				continue
			}
			found, err := m.cluster.objects.Resource(version.WithResource(kind.Name)).Namespace(m.record.namespace).List(ctx, metav1.ListOptions{})
			if err != nil {
				return nil, err
			}
			for _, item := range found.Items {
				name := kind.Kind + "/" + item.GetName()
				if ownerOf(&item) != m.owner && name != "ServiceAccount/default" && name != "ConfigMap/kube-root-ca.crt" {
					tenants = append(tenants, ownerOf(&item))
				}
			}
		}
	}
	return tenants, nil
}
