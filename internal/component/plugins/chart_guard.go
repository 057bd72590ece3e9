package plugins

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	policyAnnotation           = "helm.sh/resource-policy"
	hookAnnotation             = "helm.sh/hook"
	// foundAnnotation marks an object that was there before a hook of the same name. Hooks are in no record.
	foundAnnotation = "installer/found"
)

// chartGuard is the helm.Guard of one plugin.
type chartGuard struct {
	applying, deleting func(objects []fields) error
}

// Applying implements helm.Guard.
func (g chartGuard) Applying(objects []fields) error { return g.applying(objects) }

// Delete implements helm.Guard.
func (g chartGuard) Delete(objects []fields) error { return g.deleting(objects) }

// guard looks after a release's hooks, and hands its other objects to claim, which may be nil, and to drop.
func (s *Set) guard(ctx context.Context, plugin, namespace string, claim, drop func([]owned) error) chartGuard {
	route := func(hook func(context.Context, string, owned) error, own func([]owned) error) func([]fields) error {
		return func(objects []fields) error {
			var places []owned
			for _, o := range objects {
				place, err := s.api.awaitKind(ctx, o, namespace)
				if err != nil {
					return err
				}
				if place.Helm = true; object(o).text("metadata", "annotations", hookAnnotation) == "" {
					places = append(places, place)
				} else if err := hook(ctx, plugin, place); err != nil {
					return fmt.Errorf("the hook %s: %w", place, err)
				}
			}
			if len(places) == 0 || own == nil {
				return nil
			}
			return own(places)
		}
	}
	return chartGuard{route(s.markFound, claim), route(s.deleteHook, drop)}
}

// ownHook reports whether the object that has a hook's name is the hook of an earlier run, or otherwise ours.
func (s *Set) ownHook(place owned, live *metav1.PartialObjectMetadata) bool {
	notes := live.Annotations
	return notes[foundAnnotation] == "" && (notes[hookAnnotation] != "" || s.made(place, live))
}

// markFound comes before Helm applies a hook over an object, after which nothing else would tell them apart.
func (s *Set) markFound(ctx context.Context, _ string, place owned) error {
	live, err := s.api.head(ctx, place)
	if live == nil || s.ownHook(place, live) {
		return err
	}
	mark := fields{"metadata": fields{"annotations": fields{foundAnnotation: "true"}}}
	_, err = s.api.at(place).Patch(ctx, place.Name, types.MergePatchType, encode(mark), metav1.PatchOptions{})
	return err
}

func (s *Set) deleteHook(ctx context.Context, plugin string, place owned) error {
	live, err := s.api.head(ctx, place)
	if live == nil || holdsData(place.Kind) || !s.ownHook(place, live) {
		return err
	}
	place.UID = live.UID
	_, err = s.deleteObjects(ctx, plugin, []owned{place}, s.listed)
	return err
}

// claimCharted records the objects that Helm is about to apply, and whether each was there before.
func (r *run) claimCharted(ctx context.Context, places []owned) error {
	for _, place := range places {
		live, err := r.api.head(ctx, place)
		if err != nil {
			return fmt.Errorf("%s: %w", place, err)
		}
		place.Found = live != nil && !r.set.made(place, live)
		r.claim(place)
	}
	return r.save(ctx)
}

// dropCharted deletes at once what a release no longer has, since its successors may need its ports or its names.
func (r *run) dropCharted(ctx context.Context, places []owned) error {
	wanted, unsure, err := r.wants(ctx)
	if err != nil || unsure { // a later step may want them; if not, they go at the end of the run
		return err
	}
	left, err := r.set.leftovers(ctx, r.Name, wanted)
	if err != nil {
		return err
	}
	named := slices.Clone(left.kept) // the end of the run names these
	if err := left.deleteAmong(ctx, places); err != nil {
		return err
	}
	noteLeft(ctx, slices.DeleteFunc(left.kept, func(o owned) bool { return slices.ContainsFunc(named, o.is) }))
	return nil
}
