package rollout

import (
	"context"
	"slices"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
)

// Steer has the round send evicted pods to the nodes that are done, so that they move once. That begins after the
// canaries, which must get no more than their share. The step that it adds ends it, even if a turn has failed.
func (o *Round) Steer(g *engine.Graph, turns []*engine.Step) *engine.Step {
	if len(turns) == 0 {
		return nil
	}
	o.steering = make(chan bool, 1) // holds whether it has begun, and is the lock for that
	o.steering <- false
	name := "scheduling after " + o.Step + " of the workers" // the control planes' round may have the same name
	if isControlPlane(o.turns[turns[0].Host].host) {
		name = "scheduling after " + o.Step
	}
	return g.Add(name, "", kube.NoneAwaitsDrain(o.rollout.cluster.API)).Following(turns...).Foreseeing()
}

func (t *turn) steer(ctx context.Context) (err error) {
	o := t.round
	if o.steering == nil || !anyDrains(t.own) || slices.Contains(o.canaries, t) {
		return nil
	}
	begun := <-o.steering
	defer func() { o.steering <- err == nil }()
	if begun {
		return nil
	}
	var waiting []*host.Host
	for _, other := range o.turns {
		if other != t && other.planned != nil && anyDrains(other.planned.Changes) && !slices.Contains(o.canaries, other) {
			waiting = append(waiting, other.host)
		}
	}
	return t.rollout.cluster.WithAPI(ctx, func(client *kube.Client) error {
		return cluster.Each(ctx, waiting, func(h *host.Host) error { return client.MarkAwaitingDrain(ctx, h.Name) })
	})
}

func anyDrains(changes []engine.Change) bool {
	return slices.ContainsFunc(changes, func(change engine.Change) bool { return change.Drains })
}
