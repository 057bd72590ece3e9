package object

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"installer/internal/kube"
)

const parallelReads = 16

// Owned is an object that we manage, as a record in the cluster has it.
type Owned struct {
	Ref
	// Fields is a digest of the set of fields that we manage. Whoever changes or removes one takes it out of that set,
	// so drift shows without the manifest.
	Fields string `json:"fields,omitempty"`
	// UID tells the object from a later one of the same name. It is empty until a run has ended.
	UID types.UID `json:"uid,omitempty"`
	// Found says that the object was there before we applied it.
	Found bool `json:"found,omitempty"`
	// Helm says that a release makes it.
	Helm bool `json:"helm,omitempty"`
}

// Is reports whether two entries name the same object, in any API version.
func (o Owned) Is(other Owned) bool { return o.Group == other.Group && o.String() == other.String() }

// Made reports whether a live object is the one that we have made, and not one that was there or has replaced it.
func (o Owned) Made(live metav1.Object) bool {
	if o.Found || o.UID != "" {
		return !o.Found && o.UID == live.GetUID()
	}
	// A run was cut off, or an earlier release has kept no UID. An object that has no fields has no manager either.
	managers := live.GetManagedFields()
	return len(managers) == 0 || slices.ContainsFunc(managers, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == kube.FieldManager
	})
}

// Observe returns the objects with Fields and UID as they are now. A Job may end and vanish, so it has none.
func (c *Client) Observe(ctx context.Context, objects []Owned) ([]Owned, error) {
	now := slices.Clone(objects)
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i, o := range now {
		if o.Kind == "Job" {
			continue
		}
		reads.Go(func() error {
			now[i].Fields = ""
			live, err := c.At(o.Ref).Head(ctx)
			if live == nil {
				return err
			}
			// An object that has taken the place of ours is not ours.
			now[i].UID, now[i].Found = live.UID, o.Found || o.UID != "" && o.UID != live.UID
			var ours *metav1.FieldsV1
			for _, entry := range live.ManagedFields {
				if entry.Manager == kube.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply {
					ours = entry.FieldsV1
				}
			}
			now[i].Fields = fmt.Sprintf("%.8x", sha256.Sum256(Encode([]any{ours})))
			return nil
		})
	}
	return now, reads.Wait()
}
