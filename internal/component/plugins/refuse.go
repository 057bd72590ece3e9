package plugins

import (
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/kube/object"
	"installer/internal/overlay"
)

// conclusive reports whether a dry run that fails now would fail in the run too. It need not, if a command, a chart's
// hook, another plugin or an upgrade of Kubernetes comes first.
func (c *comparison) conclusive(ctx context.Context) bool {
	acts := func(change engine.Change) bool { return change.Script != "" || change.Kind == "release" }
	if c.set.following || c.set.applied || c.unsure || slices.ContainsFunc(c.changes, acts) {
		return false
	}
	for _, earlier := range c.set.plugins[:slices.Index(c.set.plugins, c.plugin)] {
		// An error here is that plugin's own to report.
		if inputs, _ := earlier.inputs(); inputs != earlier.record().Inputs {
			return false
		} else if intact, _ := earlier.intact(ctx); !intact {
			return false
		}
	}
	return true
}

// rejected reports whether the server has found fault with an object itself, as opposed to its surroundings.
func rejected(err error) bool {
	if err == nil || strings.Contains(err.Error(), "already allocated") { // another Service may give the port up first
		return false
	}
	// A field that is unknown or of the wrong type has no status code of its own.
	return apierrors.IsInvalid(err) || strings.Contains(err.Error(), "failed to create typed patch object")
}

// refuseShrinking keeps a StatefulSet's controller from deleting claims because of a plugin's change.
func refuseShrinking(target owned, live, after object.Object) error {
	span := func(o object.Object) (first, end int64) {
		first = overlay.Get[int64](o, "spec", "ordinals", "start")
		return first, first + overlay.Get[int64](o, "spec", "replicas")
	}
	oldFirst, oldEnd := span(live)
	first, end := span(after)
	deletes := after.Text("spec", "persistentVolumeClaimRetentionPolicy", "whenScaled") == "Delete" &&
		len(overlay.Get[[]any](after, "spec", "volumeClaimTemplates")) > 0
	if target.Group == "apps" && target.Kind == "StatefulSet" && deletes && oldFirst < oldEnd &&
		(end < oldEnd || first > oldFirst) {
		return diag.Refuse("%s would lose pods, and with whenScaled: Delete their claims too; "+
			"set whenScaled to Retain, or scale it yourself first", target)
	}
	return nil
}
