package plugins

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/kube/object"
)

// comparison gathers what a run of a plugin would change.
type comparison struct {
	*plugin
	// changed says that the inputs are not those of the last complete run, so commands run too.
	changed bool
	// listing says that only wanted is asked for.
	listing bool
	wanted  record
	changes []engine.Change
	// unsure says that a step could not tell its objects, so nothing is known to be left over.
	unsure bool
}

func (c *comparison) preview(ctx context.Context) error {
	if err := c.load(ctx); err != nil {
		return err
	}
	for _, s := range c.steps {
		if err := s.preview(ctx, c); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) compare(ctx context.Context) error {
	c.set.api.ForgetKinds() // the plugins before this one may have run since the kinds were read
	if err := c.set.trace(ctx); err != nil {
		return err
	}
	if err := c.preview(ctx); err != nil {
		return err
	}
	if err := c.addLeftovers(ctx); err != nil {
		return err
	}
	last, visible := c.record(), engine.Visible(c.changes)
	for i, change := range c.changes {
		if change.Op != engine.Add && change.Summary != leftInPlace {
			c.changes[i].Restarts = []string{c.Name}
		}
	}
	onlyAdds := !slices.ContainsFunc(visible, func(change engine.Change) bool { return change.Op != engine.Add })
	switch {
	case len(visible) == 0 && last.Inputs == "":
		c.add(c.ownOp(), "plugin", c.Name, "finish the installation")
	case len(visible) > 0 && onlyAdds && last.Ran: // the run goes through all steps again
		c.add(engine.Modify, "plugin", c.Name, "update")
	}
	return nil
}

func (c *comparison) addLeftovers(ctx context.Context) error {
	if c.unsure {
		return nil
	}
	left, err := c.set.leftovers(ctx, c.Name, &c.wanted)
	if err != nil {
		return err
	}
	changes, err := left.changes(ctx)
	for _, change := range changes {
		// To leave a thing alone must not keep a first installation from being finished. The run still names it.
		change.Quiet = change.Summary == leftInPlace && !c.record().Ran
		c.changes = append(c.changes, change)
	}
	return err
}

// ownOp is the operation of a change to what is the plugin's own. Until a first installation has ended, it only adds.
func (c *comparison) ownOp() engine.Op {
	if c.record().Ran {
		return engine.Modify
	}
	return engine.Add
}

// opOn is the operation of a change to a thing that exists. To change what was there before the plugin is no addition.
func (c *comparison) opOn(recorded bool) engine.Op {
	if recorded {
		return c.ownOp()
	}
	return engine.Modify
}

func (c *comparison) add(op engine.Op, kind, name, summary string) {
	c.changes = append(c.changes, engine.Change{Op: op, Kind: kind, Name: name, Summary: summary})
}

// objects compares each object with what the server would make of it. With byHelm, Helm applies them.
func (c *comparison) objects(ctx context.Context, objects []object.Object, namespace string, byHelm bool) error {
	// An operator defines its kinds when it starts, which that of an unfinished run may not have done yet.
	definesKinds := len(c.changes) > 0 || len(c.wanted.Objects) > 0 && c.record().Inputs == "" ||
		slices.ContainsFunc(objects, func(o object.Object) bool { return o.Kind() == object.KindCRD })
	for _, o := range objects {
		ref, err := c.set.api.Locate(o, namespace)
		target := owned{Ref: ref, Helm: byHelm}
		c.wanted.Objects = append(c.wanted.Objects, target)
		switch unknown := meta.IsNoMatchError(err); {
		case err != nil && !unknown:
			return err
		case c.listing:
		case !unknown:
			err = c.compareObject(ctx, target, o)
		case !definesKinds && !object.BuiltIn(target.Group) && c.conclusive(ctx): // a flag may yet turn on a built-in kind
			return diag.Refuse("%s: the cluster does not know this kind in %s, and no earlier step defines it",
				target, o.Text("apiVersion"))
		default:
			c.add(engine.Add, target.Kind, target.Path(), "create")
		}
		if err != nil && !meta.IsNoMatchError(err) {
			return err
		}
	}
	return nil
}

func (c *comparison) compareObject(ctx context.Context, target owned, o object.Object) error {
	live, err := c.set.api.At(target.Ref).Get(ctx)
	if err != nil || live == nil && target.Kind == "Job" && !c.changed {
		return err
	}
	op := c.opOn(c.record().find(target) != nil)
	after, failure := c.set.api.At(target.Ref).Apply(ctx, o, nil, metav1.DryRunAll)
	switch {
	case live != nil && target.Kind == "Job" && !target.Helm && apierrors.IsInvalid(failure):
		return c.replaceJob(target, live, op)
	// A chart's hook may clear the way, and a custom resource's definition may change first.
	case rejected(failure) && !target.Helm && object.BuiltIn(target.Group) && c.conclusive(ctx):
		return diag.Refuse("%w", failure)
	case live == nil:
		c.add(engine.Add, target.Kind, target.Path(), "create")
	case failure != nil: // it may only need an earlier object; if not, the run says why
		c.add(op, target.Kind, target.Path(), fmt.Sprintf("update; a dry run fails with %.300q", failure.Error()))
	default:
		was, will := difference(live, after)
		if was == "" && (target.Kind == "Namespace" || target.Kind == "Node") { // our labels and annotations
			op = c.ownOp()
		}
		if was != will {
			change := engine.Change{Op: op, Kind: target.Kind, Name: target.Path(), Before: was, After: will}
			c.changes = append(c.changes, change)
		}
		return refuseShrinking(target, live, after)
	}
	return nil
}

// replaceJob is for a Job with another template, which cannot change.
func (c *comparison) replaceJob(target owned, live object.Object, op engine.Op) error {
	if !c.set.made(target, live.Meta()) {
		return diag.Refuse("%s is not the plugin's own, and cannot change; delete it, or use another name", target)
	}
	if op != engine.Add {
		c.add(engine.Delete, target.Kind, target.Path(), "delete, since its template cannot change")
	}
	c.add(engine.Add, target.Kind, target.Path(), "create anew")
	return nil
}

func addOnce(list *[]string, item string) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}
