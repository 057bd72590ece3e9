package plugins

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/helm"
	"installer/internal/kube"
	"installer/internal/kube/object"
)

// made reports whether any plugin has made a live object.
func (s *Set) made(target owned, live metav1.Object) bool {
	return s.recorded(func(r *record) bool {
		known := r.find(target)
		return known != nil && known.Made(live)
	})
}

// releaseFound reports whether a release has been installed by someone else.
func (s *Set) releaseFound(ctx context.Context, release string) (bool, error) {
	if s.recorded(func(r *record) bool { return slices.Contains(r.Releases, release) }) {
		return s.recorded(func(r *record) bool { return slices.Contains(r.FoundReleases, release) }), nil
	}
	namespace, name, _ := strings.Cut(release, "/")
	history, err := helm.History(ctx, s.api.Config(), namespace, name)
	return len(history) > 0, err
}

// trace completes, in memory, the records of an earlier release of the installer, which has not noted what a chart
// found in the cluster. Helm's history tells that.
func (s *Set) trace(ctx context.Context) error {
	for name, r := range s.records {
		for i := 0; !r.Traced && i < len(r.Releases); i++ {
			if err := s.traceRelease(ctx, r, r.Releases[i]); err != nil {
				return fmt.Errorf("finding out what the plugin %s has made: %w", name, err)
			}
		}
		r.Traced = true
	}
	return nil
}

func (s *Set) traceRelease(ctx context.Context, r *record, release string) error {
	namespace, name, _ := strings.Cut(release, "/")
	history, err := helm.History(ctx, s.api.Config(), namespace, name)
	if err != nil {
		return err
	}
	if len(history) > 0 && history[0].Foreign {
		addOnce(&r.FoundReleases, release)
	}
	contents := make([]record, len(history))
	for i, revision := range history {
		if contents[i].Objects, err = s.objectsIn(revision.Manifest, namespace); err != nil {
			return err
		}
	}
	if r.Inputs == "" && len(history) > 0 { // the run was cut off, maybe before it had recorded the objects
		for _, target := range contents[len(history)-1].Objects {
			if r.find(target) == nil {
				r.put(target)
			}
		}
	}
	for i, target := range r.Objects {
		if !target.Helm {
			continue
		}
		live, err := s.api.At(target.Ref).Head(ctx)
		if err != nil {
			return err
		} else if live == nil || releaseOf(live) != release && releaseOf(live) != "" {
			continue
		}
		first := addedIn(contents, target)
		r.Objects[i].Found = first < 0 || predates(live, history[first], first == 0 && history[0].Number > 1)
	}
	return nil
}

// addedIn returns the index of the revision that last brought an object into its release, or -1.
func addedIn(contents []record, o owned) int {
	for i, content := range slices.Backward(contents) {
		if content.find(o) != nil && (i == 0 || contents[i-1].find(o) == nil) {
			return i
		}
	}
	return -1
}

func (s *Set) objectsIn(manifest, namespace string) (targets []owned, err error) {
	objects, err := object.Parse([]byte(manifest))
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		ref, err := s.api.Locate(o, namespace)
		if meta.IsNoMatchError(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		targets = append(targets, owned{Ref: ref, Helm: true})
	}
	return targets, nil
}

// predates reports whether an object was there before a revision. With trimmed, Helm has forgotten the revisions
// before that one, and any of them may have brought the object.
func predates(live *metav1.PartialObjectMetadata, revision helm.Revision, trimmed bool) bool {
	created, since := live.CreationTimestamp.Time, revision.Stored
	if trimmed {
		since = revision.FirstDeployed
	}
	if revision.Foreign || created.Unix() < since.Unix() {
		return true
	}
	// Where the times cannot tell, another manager from the object's first second shows who made it.
	creator := func(entry metav1.ManagedFieldsEntry) bool {
		early := entry.Time != nil && !entry.Time.After(created)
		return early && entry.Manager != kube.FieldManager && entry.Subresource == ""
	}
	return (trimmed || created.Equal(since)) && slices.ContainsFunc(live.ManagedFields, creator)
}

// releaseOf returns namespace/name of the release that has last applied an object, if any has.
func releaseOf(live metav1.Object) string {
	notes := live.GetAnnotations()
	return strings.Trim(notes[releaseNamespaceAnnotation]+"/"+notes[releaseNameAnnotation], "/")
}
