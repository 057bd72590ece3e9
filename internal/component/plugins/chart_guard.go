package plugins

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/internal/helm"
	"installer/internal/kube/object"
)

const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	policyAnnotation           = "helm.sh/resource-policy"
	hookAnnotation             = "helm.sh/hook"
	// foundAnnotation marks an object that was there before a hook of the same name. Hooks are in no record.
	foundAnnotation = "installer/found"
)

// guard looks after a release's hooks, and hands its other objects to claim, which may be nil, and to drop.
func (s *Set) guard(ctx context.Context, plugin, namespace string, claim, drop func([]owned) error) helm.Guard {
	route := func(hook func(context.Context, string, owned) error, own func([]owned) error) func([]fields) error {
		return func(objects []fields) error {
			var targets []owned
			for _, o := range objects {
				ref, err := s.api.AwaitKind(ctx, o, namespace)
				if err != nil {
					return err
				}
				if target := (owned{Ref: ref, Helm: true}); object.Object(o).Annotation(hookAnnotation) == "" {
					targets = append(targets, target)
				} else if err := hook(ctx, plugin, target); err != nil {
					return fmt.Errorf("the hook %s: %w", target, err)
				}
			}
			if len(targets) == 0 || own == nil {
				return nil
			}
			return own(targets)
		}
	}
	return helm.Guard{Applying: route(s.markFound, claim), Delete: route(s.deleteHook, drop)}
}

// ownHook reports whether the object that has a hook's name is the hook of an earlier run, or otherwise ours.
func (s *Set) ownHook(target owned, live *metav1.PartialObjectMetadata) bool {
	notes := live.Annotations
	return notes[foundAnnotation] == "" && (notes[hookAnnotation] != "" || s.made(target, live))
}

// markFound comes before Helm applies a hook over an object, after which nothing else would tell them apart.
func (s *Set) markFound(ctx context.Context, _ string, target owned) error {
	live, err := s.api.At(target.Ref).Head(ctx)
	if live == nil || s.ownHook(target, live) {
		return err
	}
	mark := object.Encode(fields{"metadata": fields{"annotations": fields{foundAnnotation: "true"}}})
	_, err = s.api.At(target.Ref).API().Patch(ctx, target.Name, types.MergePatchType, mark, metav1.PatchOptions{})
	return err
}

func (s *Set) deleteHook(ctx context.Context, plugin string, target owned) error {
	live, err := s.api.At(target.Ref).Head(ctx)
	if live == nil || object.HoldsData(target.Kind) || !s.ownHook(target, live) {
		return err
	}
	target.UID = live.UID
	_, err = s.deleteObjects(ctx, plugin, []owned{target}, s.listed)
	return err
}

// claimRelease records the objects that Helm is about to apply, and whether each was there before.
func (r *run) claimRelease(ctx context.Context, targets []owned) error {
	for _, target := range targets {
		live, err := r.api.At(target.Ref).Head(ctx)
		if err != nil {
			return err
		}
		target.Found = live != nil && !r.set.made(target, live)
		r.claim(target)
	}
	return r.save(ctx)
}

// pruneRelease deletes at once what a release no longer has, since its successors may need its ports or its names.
func (r *run) pruneRelease(ctx context.Context, targets []owned) error {
	wanted, unsure, err := r.wants(ctx)
	if err != nil || unsure { // a later step may want them; if not, they go at the end of the run
		return err
	}
	left, err := r.set.leftovers(ctx, r.Name, wanted)
	if err != nil {
		return err
	}
	named := slices.Clone(left.kept) // the end of the run names these
	if err := left.deleteAmong(ctx, targets); err != nil {
		return err
	}
	noteLeft(ctx, slices.DeleteFunc(left.kept, func(o owned) bool { return slices.ContainsFunc(named, o.Is) }))
	return nil
}
