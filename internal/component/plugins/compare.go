package plugins

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
)

// comparison gathers what a run of a plugin would change.
type comparison struct {
	*plugin
	// changed says that the inputs are not those of the last complete run, so commands run too.
	changed bool
	wanted  record
	changes []engine.Change
	// unsure says that a step could not tell its objects, so nothing is known to be left over.
	unsure bool
}

func (c *comparison) compare(ctx context.Context) error {
	if err := c.load(ctx); err != nil {
		return err
	}
	for _, s := range c.steps {
		if err := s.preview(ctx, c); err != nil {
			return err
		}
	}
	last := c.record()
	if !c.unsure {
		c.changes = append(c.changes, c.set.leftovers(c.Name, &c.wanted).changes()...)
	}
	if len(c.changes) == 0 && last.Inputs == "" {
		c.add("plugin", c.Name, "finish the installation")
	}
	// To finish a first installation disturbs nothing. To change a plugin that runs, or what was there before it, may.
	for i, change := range c.changes {
		if last.Ran && change.Summary != "create" || c.set.records[c.Name] == nil && change.Before != "" {
			c.changes[i].Restarts = []string{c.Name}
		}
	}
	return nil
}

func (c *comparison) add(kind, name, summary string) {
	c.changes = append(c.changes, engine.Change{Kind: kind, Name: name, Summary: summary})
}

// objects compares each object with what the server would make of it.
func (c *comparison) objects(ctx context.Context, objects []object, namespace string) error {
	for _, o := range objects {
		place, err := c.set.api.locate(o, namespace)
		c.wanted.Objects = append(c.wanted.Objects, place)
		var live object
		if err == nil {
			live, err = c.set.api.get(ctx, place)
		}
		if err != nil && !meta.IsNoMatchError(err) {
			return err
		}
		if live == nil {
			if c.changed || place.Kind != "Job" {
				c.add(place.Kind, place.path(), "create")
			}
			continue
		}
		after, err := c.set.api.patch(ctx, place, o, metav1.DryRunAll)
		if err != nil { // it may only need an earlier object; if not, the run says why
			c.add(place.Kind, place.path(), fmt.Sprintf("update; a dry run fails with %.300q", err.Error()))
		} else if was, will := difference(live, after); was != will {
			c.changes = append(c.changes, engine.Change{Kind: place.Kind, Name: place.path(), Before: was, After: will})
		}
	}
	return nil
}

func addOnce(list *[]string, item string) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}
