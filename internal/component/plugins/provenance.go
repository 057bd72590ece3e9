package plugins

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/helm"
)

// made reports whether a live object is the one that a plugin has made, and not one that was there or has replaced it.
func (o owned) made(live metav1.Object) bool {
	if o.Found || o.UID != "" {
		return !o.Found && o.UID == live.GetUID()
	}
	// A run was cut off, or an earlier release has kept no UID. An object that has no fields has no manager either.
	managers := live.GetManagedFields()
	return len(managers) == 0 || slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == helm.FieldManager
	})
}

// made reports whether any plugin has made a live object.
func (s *Set) made(place owned, live metav1.Object) bool {
	return s.recorded(func(r *record) bool {
		known := r.find(place)
		return known != nil && known.made(live)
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
			if err := s.api.traceRelease(ctx, r, r.Releases[i]); err != nil {
				return fmt.Errorf("finding out what the plugin %s has made: %w", name, err)
			}
		}
		r.Traced = true
	}
	return nil
}

func (a *api) traceRelease(ctx context.Context, r *record, release string) error {
	namespace, name, _ := strings.Cut(release, "/")
	history, err := helm.History(ctx, a.Config(), namespace, name)
	if err != nil {
		return err
	}
	if len(history) > 0 && history[0].Foreign {
		addOnce(&r.FoundReleases, release)
	}
	contents := make([]record, len(history))
	for i, revision := range history {
		if contents[i].Objects, err = a.placesIn(revision.Manifest, namespace); err != nil {
			return err
		}
	}
	if r.Inputs == "" && len(history) > 0 { // the run was cut off, maybe before it had recorded the objects
		for _, place := range contents[len(history)-1].Objects {
			if r.find(place) == nil {
				r.put(place)
			}
		}
	}
	for i, place := range r.Objects {
		if !place.Helm {
			continue
		}
		live, err := a.head(ctx, place)
		if err != nil {
			return err
		} else if live == nil || releaseOf(live) != release && releaseOf(live) != "" {
			continue
		}
		first := -1 // the revision that last brought the object into the release
		for j := range contents {
			if contents[j].find(place) != nil && (j == 0 || contents[j-1].find(place) == nil) {
				first = j
			}
		}
		r.Objects[i].Found = first < 0 || predates(live, history[first], first == 0 && history[0].Number > 1)
	}
	return nil
}

func (a *api) placesIn(manifest, namespace string) (places []owned, err error) {
	objects, err := parse([]byte(manifest))
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		place, err := a.locate(o, namespace)
		if meta.IsNoMatchError(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		place.Helm = true
		places = append(places, place)
	}
	return places, nil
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
	maker := func(entry metav1.ManagedFieldsEntry) bool {
		early := entry.Time != nil && !entry.Time.After(created)
		return early && entry.Manager != helm.FieldManager && entry.Subresource == ""
	}
	return (trimmed || created.Equal(since)) && slices.ContainsFunc(live.ManagedFields, maker)
}

// releaseOf returns namespace/name of the release that has last applied an object, if any has.
func releaseOf(live metav1.Object) string {
	notes := live.GetAnnotations()
	return strings.Trim(notes[releaseNamespaceAnnotation]+"/"+notes[releaseNameAnnotation], "/")
}
