package plugins

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
)

// orphanTimeout is how long the garbage collector may take to let go of an object's dependents.
// It learns of a new kind only every 30 seconds.
const orphanTimeout = 3 * time.Minute

type objectTest = func(owned) bool

// deletion deletes objects of a plugin, and of what they own only that which their controllers have made.
// Every object of a plugin that is deleted goes through it.
type deletion struct {
	*ownership
	// spared tells the objects that records or plugins say must stay.
	spared func(owned) bool
	going  map[*member]bool
	// roots are those of the given objects that go.
	roots []*member
	// kept are the given objects that stay, and the dependents that lose their owner.
	kept []owned
}

// planDeletion changes nothing. The objects must have their UID.
func (a *api) planDeletion(ctx context.Context, objects []owned, spared func(owned) bool) (*deletion, error) {
	if len(objects) == 0 {
		return &deletion{}, nil
	}
	owners, err := a.readOwnership(ctx)
	if err != nil {
		return nil, err
	}
	return owners.plan(objects, spared), nil
}

func (o *ownership) plan(objects []owned, spared func(owned) bool) *deletion {
	d := &deletion{ownership: o, spared: spared, going: map[*member]bool{}}
	for _, place := range objects {
		m := o.members[place.UID]
		if m == nil { // its kind could not be listed, or it has just gone
			m = &member{place: place}
		}
		if d.precious(m) {
			d.kept = append(d.kept, place)
		} else {
			d.going[m], d.roots = true, append(d.roots, m)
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
			if !d.going[m] && !slices.ContainsFunc(d.kept, m.place.is) {
				d.kept = append(d.kept, m.place)
			}
		}
	}
	return d
}

// precious is true of data, and of a custom resource with data whose operator acts on its deletion:
// nothing could keep that operator from deleting the claims itself.
func (d *deletion) precious(m *member) bool {
	operated := !builtIn(m.place.Group) && slices.ContainsFunc(m.meta.Finalizers, func(name string) bool {
		return name != metav1.FinalizerOrphanDependents && name != metav1.FinalizerDeleteDependents
	})
	return holdsData(m.place.Kind) || operated && m.reaches(func(m *member) bool { return holdsData(m.place.Kind) })
}

// follows reports whether a dependent goes with its owners: they all go, and one of them has made it.
func (d *deletion) follows(m *member) bool {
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
		part := slices.Contains(parts, m.place.Kind)
		made = made || controls && (part || !m.meta.CreationTimestamp.Before(&owner.meta.CreationTimestamp))
	}
	return made && !d.precious(m) && !d.spared(m.place)
}

// orphans reports whether a cascade from an object could reach one that stays.
func (d *deletion) orphans(m *member) bool {
	return d.partial || m.reaches(func(m *member) bool { return !d.going[m] || d.claimers[m.meta.UID] })
}

// explicit returns the objects that no cascade will take: the roots, and then the dependents of those that orphan.
func (d *deletion) explicit() []*member {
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

// deleteObjects deletes objects of a plugin, and returns what it has left of them and their dependents.
func (s *Set) deleteObjects(ctx context.Context, plugin string, objects []owned, spared objectTest) ([]owned, error) {
	d, err := s.api.planDeletion(ctx, objects, spared)
	if err != nil {
		return nil, err
	}
	all, last := d.explicit(), s.records[plugin]
	if dependents := all[len(d.roots):]; len(dependents) > 0 {
		// Once their owner has gone, only the record can tell a later run that they are ours.
		for _, m := range dependents {
			last.put(m.place)
		}
		if err := writeRecord(ctx, s.api.Client, plugin, last); err != nil {
			return nil, err
		}
	}
	for _, m := range all {
		engine.Note(ctx, "deleting %s", m.place)
		if err := s.api.delete(ctx, m.place, d.orphans(m)); err != nil {
			return nil, fmt.Errorf("deleting %s: %w", m.place, err)
		}
	}
	return d.kept, nil
}

// delete deletes the very object of a UID. To have the garbage collector orphan its dependents is the only safe way
// to keep them: while the owner lives, its controller would put back a reference that we took off.
func (a *api) delete(ctx context.Context, place owned, orphan bool) error {
	policy := metav1.DeletePropagationBackground
	if orphan {
		policy = metav1.DeletePropagationOrphan
	}
	options := metav1.DeleteOptions{PropagationPolicy: &policy, Preconditions: &metav1.Preconditions{UID: &place.UID}}
	if err := a.at(place).Delete(ctx, place.Name, options); apierrors.IsConflict(err) { // another has its name now
		return nil
	} else if err != nil || !orphan {
		return ignoreNotFound(err)
	}
	return engine.Await(ctx, place.String()+" to orphan its dependents", orphanTimeout,
		func(ctx context.Context) error {
			live, err := a.head(ctx, place)
			if live != nil && live.UID == place.UID && slices.Contains(live.Finalizers, metav1.FinalizerOrphanDependents) {
				return errors.New("the controller manager's garbage collector has not done that yet")
			}
			return err
		})
}
