package plugins

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/helm"
	"installer/internal/kube/object"
)

// leftovers is what a plugin has made and no longer wants.
type leftovers struct {
	set  *Set
	name string
	// record has what is to be deleted, with each object's UID.
	record
	// nodes lose the plugin's fields.
	nodes []owned
	// kept may hold users' data, or is not the plugin's own. So it is with keptReleases.
	kept         []owned
	keptReleases []string
	// wanted is what the plugin itself still wants, and others what each other plugin wants or is yet to deal with.
	wanted *record
	others map[string]*record
}

// leftovers changes nothing. It goes by what the other plugins want, so it says the same before and after they run.
func (s *Set) leftovers(ctx context.Context, name string, wanted *record) (*leftovers, error) {
	l, last := &leftovers{set: s, name: name, wanted: wanted}, s.records[name]
	if last == nil || last.within(wanted) {
		return l, nil
	}
	var err error
	if l.others, err = s.otherClaims(ctx, name); err != nil {
		return nil, err
	}
	for _, release := range slices.Backward(last.Releases) {
		switch {
		case l.held(func(r *record) bool { return slices.Contains(r.Releases, release) }):
		case slices.Contains(last.FoundReleases, release):
			l.keptReleases = append(l.keptReleases, release)
		default:
			l.Releases = append(l.Releases, release)
		}
	}
	for _, file := range last.Files {
		if !l.held(func(r *record) bool { return slices.Contains(r.Files, file) }) {
			l.Files = append(l.Files, file)
		}
	}
	for _, o := range slices.Backward(last.Objects) {
		if err := l.sort(ctx, o); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *leftovers) held(has func(*record) bool) bool {
	for _, r := range l.others {
		if has(r) {
			return true
		}
	}
	return has(l.wanted)
}

func (l *leftovers) sort(ctx context.Context, o owned) error {
	if l.held(func(r *record) bool { return r.find(o) != nil }) {
		return nil
	}
	live, err := l.set.api.At(o.Ref).Head(ctx)
	if live == nil {
		return err
	}
	// A release that is not ours to uninstall needs all its objects, and a chart may ask for one to be kept.
	release, policy := releaseOf(live), strings.TrimSpace(live.Annotations[policyAnnotation])
	foreign := release != "" && !slices.Contains(l.set.records[l.name].Releases, release)
	byHelm := o.Helm && (foreign || slices.Contains(l.keptReleases, release) || strings.EqualFold(policy, "keep"))
	switch {
	case o.Kind == "Node":
		l.nodes = append(l.nodes, o)
	case object.HoldsData(o.Kind) || byHelm || !l.set.made(o, live):
		l.kept = append(l.kept, o)
	default:
		o.UID = live.UID
		l.Objects = append(l.Objects, o)
	}
	return nil
}

// spared is true of the objects that no cascade may take.
func (l *leftovers) spared(o owned) bool {
	return l.held(func(r *record) bool { return r.find(o) != nil }) || slices.ContainsFunc(l.kept, o.Is)
}

// changes has one for each object of the plugin. What their controllers have made, such as pods, goes with them.
func (l *leftovers) changes(ctx context.Context) (changes []engine.Change, err error) {
	d, err := l.set.api.PlanPruning(ctx, l.Objects, l.spared)
	if err != nil {
		return nil, err
	}
	add := func(op engine.Op, kind, name, summary string) {
		changes = append(changes, engine.Change{Op: op, Kind: kind, Name: name, Summary: summary})
	}
	for _, release := range l.Releases {
		add(engine.Delete, "release", release, "uninstall")
	}
	for _, o := range d.Deleted {
		changes = append(changes, o.Change(engine.Delete))
	}
	for _, o := range l.nodes {
		add(engine.Modify, o.Kind, o.Path(), "take the plugin's fields off")
	}
	for _, file := range l.Files {
		removal, err := l.set.fileRemoval(ctx, file)
		if err != nil {
			return nil, err
		}
		changes = append(changes, removal...)
	}
	for _, release := range l.keptReleases {
		add(engine.Modify, "release", release, leftInPlace)
	}
	for _, o := range distinct(l.kept, d.Kept) {
		add(engine.Modify, o.Kind, o.Path(), leftInPlace)
	}
	return changes, nil
}

const leftInPlace = "leave in the cluster"

// delete deletes those of the objects that pass a test.
func (l *leftovers) delete(ctx context.Context, chosen func(owned) bool) error {
	var now, later []owned
	for _, o := range l.Objects {
		if chosen(o) {
			now = append(now, o)
		} else {
			later = append(later, o)
		}
	}
	kept, err := l.set.deleteObjects(ctx, l.name, now, l.spared)
	l.Objects, l.kept = later, distinct(l.kept, kept)
	return err
}

// deleteObjects deletes objects of a plugin, and returns what it has left of them and their dependents.
// Every deletion goes through it.
func (s *Set) deleteObjects(ctx context.Context, name string, objects []owned, keep func(owned) bool) ([]owned, error) {
	pruning, err := s.api.PlanPruning(ctx, objects, keep)
	if err != nil {
		return nil, err
	}
	return pruning.Kept, pruning.Run(ctx, s.api, func(dependents []owned) error {
		for _, o := range dependents {
			s.records[name].put(o)
		}
		return writeRecord(ctx, s.api.Client, name, s.records[name])
	})
}

// deleteAmong deletes those of the objects that Helm would.
func (l *leftovers) deleteAmong(ctx context.Context, targets []owned) error {
	return l.delete(ctx, func(o owned) bool { return slices.ContainsFunc(targets, o.Is) })
}

// remove deletes plain objects before releases, whose controllers may have to let them go.
func (l *leftovers) remove(ctx context.Context, timeout time.Duration) error {
	if err := l.handOver(ctx); err != nil {
		return err
	}
	if err := l.delete(ctx, func(o owned) bool { return !o.Helm }); err != nil {
		return err
	}
	for _, release := range l.Releases {
		namespace, name, _ := strings.Cut(release, "/")
		var failure error // Helm reports only that there was one
		guard := l.set.guard(ctx, l.name, namespace, nil, func(targets []owned) error {
			failure = l.deleteAmong(ctx, targets)
			return failure
		})
		if err := helm.Uninstall(l.set.api.Config(), namespace, name, timeout, guard); err != nil {
			return fmt.Errorf("uninstalling %s: %w", release, cmp.Or(failure, err))
		}
	}
	if err := l.delete(ctx, func(owned) bool { return true }); err != nil { // those of earlier revisions
		return err
	}
	for _, node := range l.nodes {
		if _, err := l.set.api.At(node.Ref).Apply(ctx, object.New("v1", "Node", "", node.Name, nil), nil); err != nil {
			return err
		}
	}
	var left []string
	for _, file := range l.Files {
		if h, path := l.set.hostOf(file); h == nil {
			left = append(left, file)
		} else if err := h.Do(ctx, fileAction("remove", path)); err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	for _, release := range l.keptReleases {
		left = append(left, "the release "+release)
	}
	noteLeft(ctx, l.kept, left...)
	return nil
}

func noteLeft(ctx context.Context, objects []owned, left ...string) {
	for _, o := range objects {
		left = append(left, o.String())
	}
	if len(left) > 0 {
		engine.Notice(ctx, "left for you to delete, since they may hold data, are not ours, or are out of reach: %s",
			strings.Join(left, ", "))
	}
}

func distinct(lists ...[]owned) []owned {
	var all record
	for _, o := range slices.Concat(lists...) {
		all.put(o)
	}
	return all.Objects
}
