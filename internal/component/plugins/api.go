package plugins

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/utils/ptr"

	"installer/internal/engine"
	"installer/internal/helm"
	"installer/internal/kube"
)

const (
	parallelReads = 16
	// discoveryLag is how long an API server may take to list a kind whose CRD is established.
	discoveryLag = 30 * time.Second
)

// api reads and writes objects of any kind.
type api struct {
	*kube.Client
	objects  dynamic.Interface
	metadata metadata.Interface
	kinds    meta.ResettableRESTMapper
}

func newAPI(client *kube.Client) (a *api, err error) {
	a = &api{Client: client, kinds: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(client.Discovery()))}
	if a.objects, err = dynamic.NewForConfig(client.Config()); err != nil {
		return nil, err
	}
	a.metadata, err = metadata.NewForConfig(client.Config())
	return a, err
}

// locate settles an object's namespace, and returns its place. With an error, the place has no resource.
func (a *api) locate(o object, namespace string) (owned, error) {
	kind := schema.FromAPIVersionAndKind(o.text("apiVersion"), o.kind())
	place := owned{Group: kind.Group, Version: kind.Version, Kind: kind.Kind, Namespace: o.text("metadata", "namespace"), Name: o.name()}
	mapping, err := a.kinds.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return place, err
	}
	place.Resource = mapping.Resource.Resource
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		place.Namespace = ""
		o.set(nil, "metadata", "namespace")
	} else {
		place.Namespace = cmp.Or(place.Namespace, namespace)
		o.set(place.Namespace, "metadata", "namespace")
	}
	return place, nil
}

// awaitKind is locate for a kind that may only just have been defined.
func (a *api) awaitKind(ctx context.Context, o object, namespace string) (place owned, err error) {
	err = engine.Await(ctx, "the cluster to know the kind "+o.kind(), discoveryLag, func(context.Context) error {
		if place, err = a.locate(o, namespace); err != nil {
			a.kinds.Reset()
			place, err = a.locate(o, namespace)
		}
		return err
	})
	return place, err
}

func (a *api) at(place owned) dynamic.ResourceInterface {
	return a.objects.Resource(place.resource()).Namespace(place.Namespace)
}

// get returns nil for an object that does not exist.
func (a *api) get(ctx context.Context, place owned) (object, error) {
	live, err := a.at(place).Get(ctx, place.Name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return live.Object, nil
}

// list returns the objects of a place's kind, and none if the cluster does not have the kind.
func (a *api) list(ctx context.Context, place owned) ([]object, error) {
	list, err := a.at(place).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	objects := make([]object, len(list.Items))
	for i, item := range list.Items {
		objects[i] = item.Object
	}
	return objects, nil
}

// head is get for the metadata alone.
func (a *api) head(ctx context.Context, place owned) (*metav1.PartialObjectMetadata, error) {
	objects := a.metadata.Resource(place.resource()).Namespace(place.Namespace)
	live, err := objects.Get(ctx, place.Name, metav1.GetOptions{})
	if err != nil {
		return nil, ignoreNotFound(err)
	}
	return live, nil
}

func (a *api) patch(ctx context.Context, place owned, o object, dryRun ...string) (object, error) {
	options := metav1.PatchOptions{FieldManager: helm.FieldManager, Force: ptr.To(true), DryRun: dryRun}
	result, err := a.at(place).Patch(ctx, place.Name, types.ApplyPatchType, encode(o), options)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return result.Object, nil
}

// apply first takes over the fields that kubectl apply has set, so that those which the manifest lacks go.
func (a *api) apply(ctx context.Context, place owned, o, live object) error {
	if live != nil && place.Kind != "Namespace" && place.Kind != "Node" { // of those we set only a few labels or annotations
		takeover, err := csaupgrade.UpgradeManagedFieldsPatch(&unstructured.Unstructured{Object: live}, sets.New("kubectl-client-side-apply"), helm.FieldManager)
		if err == nil && takeover != nil {
			_, err = a.at(place).Patch(ctx, place.Name, types.JSONPatchType, takeover, metav1.PatchOptions{})
		}
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
	}
	_, err := a.patch(ctx, place, o)
	return err
}

// observe returns the objects with Fields and UID as they are now. A Job may end and vanish, so it has none.
func (a *api) observe(ctx context.Context, objects []owned) ([]owned, error) {
	now := slices.Clone(objects)
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i, place := range now {
		if place.Kind == "Job" {
			continue
		}
		reads.Go(func() error {
			now[i].Fields = ""
			live, err := a.head(ctx, place)
			if live == nil {
				return err
			}
			// An object that has taken the place of ours is not ours.
			now[i].UID, now[i].Found = live.UID, place.Found || place.UID != "" && place.UID != live.UID
			var ours *metav1.FieldsV1
			for _, entry := range live.ManagedFields {
				if entry.Manager == helm.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply {
					ours = entry.FieldsV1
				}
			}
			now[i].Fields = digestOf(ours)[:16]
			return nil
		})
	}
	return now, reads.Wait()
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
