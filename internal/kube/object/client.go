package object

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/restmapper"

	"installer/internal/kube"
)

// Client reads and writes objects of any kind in one cluster.
type Client struct {
	*kube.Client
	Dynamic dynamic.Interface
	// Name is given in errors, by a command that works with several clusters.
	Name string
	// Validation is what Create and Update ask the server to do about an unknown field.
	Validation string

	metadata metadata.Interface
	kinds    meta.ResettableRESTMapper
}

// NewClient shares the connection of a typed client.
func NewClient(client *kube.Client) (c *Client, err error) {
	c = &Client{Client: client}
	c.kinds = restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery()))
	if c.Dynamic, err = dynamic.NewForConfig(client.Config()); err != nil {
		return nil, err
	}
	c.metadata, err = metadata.NewForConfig(client.Config())
	return c, err
}

// Ref names an object, or with no Name all of a kind. Clusters store it as JSON.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Version   string `json:"version"`
	Resource  string `json:"resource"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Path returns namespace/name, or as much of it as there is.
func (r Ref) Path() string { return path.Join(r.Namespace, r.Name) }

func (r Ref) String() string { return strings.TrimSpace(cmp.Or(r.Kind, r.Resource) + " " + r.Path()) }

// APIVersion returns group/version.
func (r Ref) APIVersion() string { return path.Join(r.Group, r.Version) }

func (r Ref) resource() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Resource}
}

// Handle is a Ref in one cluster. The errors of its methods name it.
type Handle struct {
	Ref
	Client *Client
}

// At returns a handle for a Ref.
func (c *Client) At(ref Ref) Handle { return Handle{ref, c} }

// Named returns a handle without asking the server, for a kind that has a regular plural.
func (c *Client) Named(apiVersion, kind, namespace, name string) Handle {
	plural, _ := meta.UnsafeGuessKindToResource(schema.FromAPIVersionAndKind(apiVersion, kind))
	return c.At(Ref{plural.Group, plural.Version, plural.Resource, kind, namespace, name})
}

// Locate asks the server for an object's resource, and gives the object the namespace if it needs one and has none.
// With an error, the Ref has no resource.
func (c *Client) Locate(o Object, namespace string) (Ref, error) {
	kind := schema.FromAPIVersionAndKind(o.Text("apiVersion"), o.Kind())
	ref := Ref{kind.Group, kind.Version, "", kind.Kind, o.Text("metadata", "namespace"), o.Name()}
	mapping, err := c.kinds.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return ref, err
	}
	ref.Resource, ref.Namespace = mapping.Resource.Resource, cmp.Or(ref.Namespace, namespace)
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		ref.Namespace = ""
	}
	o.Meta().SetNamespace(ref.Namespace)
	return ref, nil
}

// ForgetKinds makes Locate ask the server again.
func (c *Client) ForgetKinds() { c.kinds.Reset() }

// API returns the dynamic client for the handle's kind and namespace.
func (h Handle) API() dynamic.ResourceInterface {
	return h.Client.Dynamic.Resource(h.resource()).Namespace(h.Namespace)
}

// Wrap makes an error name the object. Nil stays nil.
func (h Handle) Wrap(err error) error {
	if err == nil {
		return nil
	} else if h.Client.Name != "" {
		return fmt.Errorf("%s in %s: %w", h.Ref, h.Client.Name, err)
	}
	return fmt.Errorf("%s: %w", h.Ref, err)
}

// Get returns nil for an object that does not exist.
func (h Handle) Get(ctx context.Context) (Object, error) {
	live, err := h.API().Get(ctx, h.Name, metav1.GetOptions{})
	if err != nil {
		return nil, h.Wrap(kube.IgnoreNotFound(err))
	}
	return live.Object, nil
}

// Head is Get for the metadata alone.
func (h Handle) Head(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
	live, err := h.Client.metadata.Resource(h.resource()).Namespace(h.Namespace).Get(ctx, h.Name, metav1.GetOptions{})
	if err != nil {
		return nil, h.Wrap(kube.IgnoreNotFound(err))
	}
	return live, nil
}

// List returns those objects of the handle's kind and namespace that a label selector picks.
func (h Handle) List(ctx context.Context, selector string) (objects []Object, err error) {
	list, err := h.API().List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, h.Wrap(err)
	}
	for _, item := range list.Items {
		objects = append(objects, item.Object)
	}
	return objects, nil
}
