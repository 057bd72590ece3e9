package federation

import (
	"context"
	"fmt"
	"path"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

// api is a connection to a host, a member or a federation.
type api struct {
	name      string
	config    *rest.Config
	objects   dynamic.Interface
	discovery discovery.DiscoveryInterface
}

// ref names an object in one API, or with no name all of a kind.
type ref struct {
	api                               *api
	apiVersion, kind, namespace, name string
}

func (a *api) core(kind, namespace, name string) ref { return ref{a, "v1", kind, namespace, name} }

func (a *api) deployment(namespace, name string) ref {
	return ref{a, "apps/v1", "Deployment", namespace, name}
}

// rbacVersion returns the apiVersion that the server prefers for RBAC objects, or "" if it has none.
func (a *api) rbacVersion() (string, error) {
	groups, err := a.discovery.ServerGroups()
	if err != nil {
		return "", fmt.Errorf("%s: %w", a.name, err)
	}
	for _, group := range groups.Groups {
		if group.Name == rbacv1.GroupName {
			return group.PreferredVersion.GroupVersion, nil
		}
	}
	return "", nil
}

func (r ref) path() string { return path.Join(r.namespace, r.name) }

func (r ref) client() dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(r.apiVersion, r.kind))
	return r.api.objects.Resource(resource).Namespace(r.namespace)
}

func (r ref) failed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s in %s: %w", strings.TrimSpace(r.kind+" "+r.path()), r.api.name, err)
}

// read returns nil if the object does not exist.
func (r ref) read(ctx context.Context) (*unstructured.Unstructured, error) {
	object, err := r.client().Get(ctx, r.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, r.failed(err)
}

// get is read, into a type.
func get[T any](ctx context.Context, r ref) (*T, error) {
	object, err := r.read(ctx)
	if object == nil || err != nil {
		return nil, err
	}
	typed := new(T)
	return typed, r.failed(runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed))
}

// need is get, for an object that must exist.
func need[T any](ctx context.Context, r ref) (*T, error) {
	object, err := get[T](ctx, r)
	if object == nil && err == nil {
		err = fmt.Errorf("%s has no %s %s", r.api.name, r.kind, r.path())
	}
	return object, err
}

func list[T any](ctx context.Context, r ref, selector labels.Set) ([]T, error) {
	found, err := r.client().List(ctx, metav1.ListOptions{LabelSelector: selector.String()})
	if err != nil {
		return nil, r.failed(err)
	}
	typed := make([]T, len(found.Items))
	for i, item := range found.Items {
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &typed[i]); err != nil {
			return nil, r.failed(err)
		}
	}
	return typed, nil
}
