package plugins

import (
	"context"
	"slices"
	"time"

	"installer/internal/engine"
)

// removalTimeout limits the hooks of a release whose plugin, with its timeout, has left the file.
const removalTimeout = 10 * time.Minute

// removal takes out a plugin that has left the inventory.
type removal struct {
	set  *Set
	name string
}

func (r removal) check(ctx context.Context) ([]engine.Change, error) {
	own := engine.Change{Op: engine.Modify, Kind: "plugin", Name: r.name}
	if r.name == r.set.abandoned {
		own.Summary = "stop managing it; as the pod network, it is left running"
		return []engine.Change{own}, nil
	}
	if err := r.set.connect(ctx); err != nil {
		return nil, err
	}
	left, err := r.leftovers(ctx)
	if err != nil {
		return nil, err
	}
	changes, err := left.changes(ctx)
	if err != nil {
		return nil, err
	}
	own.Summary = "remove from the records; nothing is deleted"
	if slices.ContainsFunc(changes, func(c engine.Change) bool { return c.Op == engine.Delete }) {
		own.Op, own.Summary, own.Restarts = engine.Delete, "remove", []string{r.name}
	}
	return append([]engine.Change{own}, changes...), nil
}

func (r removal) leftovers(ctx context.Context) (*leftovers, error) {
	if err := r.set.trace(ctx); err != nil {
		return nil, err
	}
	return r.set.leftovers(ctx, r.name, &record{})
}

func (r removal) apply(ctx context.Context, _ []engine.Change) error {
	if err := r.set.stopOutdatedJobs(ctx, r.name, ""); err != nil {
		return err
	}
	if r.name != r.set.abandoned {
		left, err := r.leftovers(ctx)
		if err != nil {
			return err
		}
		if err := left.remove(ctx, removalTimeout); err != nil {
			return err
		}
	}
	delete(r.set.records, r.name)
	return writeRecord(ctx, r.set.api.Client, r.name, nil)
}
