package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/resource"
)

const (
	soakInterval = 10 * time.Second
	// soakGrace is how long a pod or a gate may fail during a soak.
	soakGrace = 30 * time.Second
)

// watchCanaries ends their turns if they stay healthy, and otherwise puts them all back: a gate that looks at the
// whole cluster cannot tell which one is to blame.
func (o *Round) watchCanaries(ctx context.Context) error {
	changed := slices.DeleteFunc(slices.Clone(o.canaries), func(t *turn) bool { return !t.verified })
	if len(changed) == 0 {
		return nil
	}
	failure := o.soakAll(ctx, changed)
	if ctx.Err() != nil {
		return cmp.Or(failure, ctx.Err())
	}
	outcomes := []error{failure}
	for _, t := range changed {
		if failure == nil {
			outcomes = append(outcomes, t.end(ctx))
		} else {
			outcomes = append(outcomes, t.retreat(ctx))
		}
	}
	return errors.Join(outcomes...)
}

func (o *Round) soakAll(ctx context.Context, canaries []*turn) error {
	started := map[*turn]time.Time{}
	for end := time.Now().Add(o.rollout.cluster.Inventory.Rollout.Soak); ; {
		over := !time.Now().Before(end)
		for _, t := range canaries {
			if err := cmp.Or(t.stayedUp(ctx, started), t.verify(ctx, soakGrace)); err != nil {
				return fmt.Errorf("the canary %s has failed during the soak: %w", t.host.Name, err)
			}
		}
		if over {
			return nil
		}
		engine.Note(ctx, "the canaries are healthy; %s to go", max(0, time.Until(end)).Round(time.Second))
		select {
		case <-time.After(min(soakInterval, time.Until(end))):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// stayedUp finds a kubelet that has crashed between two looks.
func (t *turn) stayedUp(ctx context.Context, first map[*turn]time.Time) error {
	if !t.record.Ready {
		return nil
	}
	started, err := kubelet.Started(ctx, t.host)
	if before, seen := first[t]; err == nil && seen && !started.Equal(before) {
		return resource.WithJournal(ctx, t.host, "kubelet", errors.New("its kubelet has restarted"))
	}
	first[t] = started
	return err
}
