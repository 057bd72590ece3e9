package object

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"

	"installer/internal/engine"
	"installer/internal/kube"
)

// orphanTimeout is how long the garbage collector may take to let go of an object's dependents.
// It learns of a new kind only every 30 seconds.
const orphanTimeout = 3 * time.Minute

// HoldsData reports whether deleting an object of this kind can destroy what users have stored.
func HoldsData(kind string) bool {
	return slices.Contains([]string{
		KindCRD, "Namespace", "PersistentVolume", "PersistentVolumeClaim", "VolumeSnapshot", "VolumeSnapshotContent",
	}, kind)
}

// BuiltIn reports whether Kubernetes itself serves a group's kinds.
func BuiltIn(group string) bool { return scheme.Scheme.IsGroupRegistered(group) }

// Pruning deletes objects, and of what they own only that which their controllers have made and which holds no data.
type Pruning struct {
	// Deleted are those of the given objects that go.
	Deleted []Owned
	// Kept are the given objects that stay, and the dependents that lose their owner.
	Kept []Owned

	*ownership
	// spared tells the objects that the caller says must stay.
	spared func(Owned) bool
	going  map[*member]bool
	roots  []*member
}

// PlanPruning changes nothing. The objects must have their UID.
func (c *Client) PlanPruning(ctx context.Context, objects []Owned, spared func(Owned) bool) (*Pruning, error) {
	if len(objects) == 0 {
		return &Pruning{}, nil
	}
	owners, err := c.readOwnership(ctx)
	if err != nil {
		return nil, err
	}
	return owners.plan(objects, spared), nil
}

func (o *ownership) plan(objects []Owned, spared func(Owned) bool) *Pruning {
	d := &Pruning{ownership: o, spared: spared, going: map[*member]bool{}}
	for _, given := range objects {
		m := o.members[given.UID]
		if m == nil { // its kind could not be listed, or it has just gone
			m = &member{Owned: given}
		}
		if d.guardsData(m) {
			d.Kept = append(d.Kept, given)
		} else {
			d.going[m], d.roots, d.Deleted = true, append(d.roots, m), append(d.Deleted, m.Owned)
		}
	}
	all := slices.Clone(d.roots)
	for i := 0; i < len(all); i++ {
		for _, m := range all[i].dependents {
			if !d.going[m] && d.follows(m) {
				d.going[m], all = true, append(all, m)
			}
		}
	}
	for _, owner := range all {
		for _, m := range owner.dependents {
			if !d.going[m] && !slices.ContainsFunc(d.Kept, m.Is) {
				d.Kept = append(d.Kept, m.Owned)
			}
		}
	}
	return d
}

// guardsData is true of data, and of a custom resource with data whose operator acts on its deletion:
// nothing could keep that operator from deleting the claims itself.
func (d *Pruning) guardsData(m *member) bool {
	operated := !BuiltIn(m.Group) && slices.ContainsFunc(m.meta.Finalizers, func(name string) bool {
		return name != metav1.FinalizerOrphanDependents && name != metav1.FinalizerDeleteDependents
	})
	return HoldsData(m.Kind) || operated && m.reaches(func(m *member) bool { return HoldsData(m.Kind) })
}

// follows reports whether a dependent goes with its owners: they all go, and one of them has made it.
func (d *Pruning) follows(m *member) bool {
	made := false
	for _, reference := range m.meta.OwnerReferences {
		owner := d.members[reference.UID]
		if owner == nil {
			continue
		} else if !d.going[owner] {
			return false
		}
		controls := reference.Controller != nil && *reference.Controller
		// A controller may adopt an older object. For the parts of a workload that is routine.
		parts := []string{"Pod", "ReplicaSet", "ControllerRevision", "Job", "EndpointSlice"}
		part := slices.Contains(parts, m.Kind)
		made = made || controls && (part || !m.meta.CreationTimestamp.Before(&owner.meta.CreationTimestamp))
	}
	return made && !d.guardsData(m) && !d.spared(m.Owned)
}

// orphans reports whether a cascade from an object could reach one that stays.
func (d *Pruning) orphans(m *member) bool {
	return d.partial || m.reaches(func(m *member) bool { return !d.going[m] || d.deletesClaims[m.meta.UID] })
}

// explicit returns the objects that no cascade will take: the roots, and then the dependents of those that orphan.
func (d *Pruning) explicit() []*member {
	all := slices.Clone(d.roots)
	for i := 0; i < len(all); i++ {
		if !d.orphans(all[i]) {
			continue
		}
		for _, m := range all[i].dependents {
			if d.going[m] && !slices.Contains(all, m) {
				all = append(all, m)
			}
		}
	}
	return all
}

// Run deletes the objects. It first passes to record the dependents that it deletes one by one: once their owner
// has gone, only a record can tell a later run that they are ours.
func (d *Pruning) Run(ctx context.Context, c *Client, record func([]Owned) error) error {
	all := d.explicit()
	var dependents []Owned
	for _, m := range all[len(d.roots):] {
		dependents = append(dependents, m.Owned)
	}
	if len(dependents) > 0 {
		if err := record(dependents); err != nil {
			return err
		}
	}
	for _, m := range all {
		engine.Note(ctx, "deleting %s", m.Ref)
		if err := c.At(m.Ref).delete(ctx, m.UID, d.orphans(m)); err != nil {
			return fmt.Errorf("deleting %s: %w", m.Ref, err)
		}
	}
	return nil
}

// delete deletes the very object of a UID. To have the garbage collector orphan its dependents is the only safe way
// to keep them: while the owner lives, its controller would put back a reference that we took off.
func (h Handle) delete(ctx context.Context, uid types.UID, orphan bool) error {
	policy := metav1.DeletePropagationBackground
	if orphan {
		policy = metav1.DeletePropagationOrphan
	}
	options := metav1.DeleteOptions{PropagationPolicy: &policy, Preconditions: &metav1.Preconditions{UID: &uid}}
	if err := h.API().Delete(ctx, h.Name, options); apierrors.IsConflict(err) { // another has its name now
		return nil
	} else if err != nil || !orphan {
		return kube.IgnoreNotFound(err)
	}
	return engine.Await(ctx, h.String()+" to orphan its dependents", orphanTimeout, func(ctx context.Context) error {
		live, err := h.Head(ctx)
		if live != nil && live.UID == uid && slices.Contains(live.Finalizers, metav1.FinalizerOrphanDependents) {
			return errors.New("the controller manager's garbage collector has not done that yet")
		}
		return err
	})
}
