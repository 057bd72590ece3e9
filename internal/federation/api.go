package federation

import (
	"context"
	"fmt"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"installer/internal/kube/object"
)

// api is a connection to a host, a member or a federation.
type api struct {
	*object.Client
	config *rest.Config
}

// ref names an object in one API, or with no name all of a kind.
type ref = object.Handle

func (a *api) core(kind, namespace, name string) ref { return a.Named("v1", kind, namespace, name) }

func (a *api) deployment(namespace, name string) ref {
	return a.Named("apps/v1", "Deployment", namespace, name)
}

// rbacVersion returns the apiVersion that the server prefers for RBAC objects, or "" if it has none.
func (a *api) rbacVersion() (string, error) {
	groups, err := a.Discovery().ServerGroups()
	if err != nil {
		return "", fmt.Errorf("%s: %w", a.Name, err)
	}
	for _, group := range groups.Groups {
		if group.Name == rbacv1.GroupName {
			return group.PreferredVersion.GroupVersion, nil
		}
	}
	return "", nil
}

// get returns nil if the object does not exist.
func get[T any](ctx context.Context, r ref) (*T, error) {
	live, err := r.Get(ctx)
	if live == nil {
		return nil, err
	}
	typed := new(T)
	return typed, r.Wrap(runtime.DefaultUnstructuredConverter.FromUnstructured(live, typed))
}

// need is get, for an object that must exist.
func need[T any](ctx context.Context, r ref) (*T, error) {
	live, err := get[T](ctx, r)
	if live == nil && err == nil {
		err = fmt.Errorf("%s has no %s", r.Client.Name, r)
	}
	return live, err
}

func list[T any](ctx context.Context, r ref, selector labels.Set) ([]T, error) {
	found, err := r.List(ctx, selector.String())
	typed := make([]T, len(found))
	for i, item := range found {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item, &typed[i]); err != nil {
			return nil, r.Wrap(err)
		}
	}
	return typed, err
}
