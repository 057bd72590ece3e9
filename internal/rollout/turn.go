package rollout

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/operation"
	"installer/internal/resource"
)

const unfinishedKind = "turn"

// turn is a change to one node, which counts only once the node has passed its tests. Until then the host keeps a
// record with its old files, so a run that is killed and run again comes to the same end.
type turn struct {
	rollout *Rollout
	round   *Round
	host    *host.Host
	action  engine.Action
	saved   *resource.Previous

	step    *engine.Step
	planned *engine.StepResult

	own               []engine.Change // what the action's last check found
	pending, verified bool
	record            record
}

// Turn returns an action with the tests that follow it. With the API down it is the bare action, which is a repair.
func (o *Round) Turn(h *host.Host, action engine.Action) engine.Action {
	if o.rollout.live == nil {
		return action
	}
	o.turns[h.Name] = &turn{rollout: o.rollout, round: o, host: h, action: action, saved: operation.Turn(h, o.Record)}
	return o.turns[h.Name]
}

// Foresee gives a turn's step a forecast of these changes, and of what an interrupted run has left.
func (o *Round) Foresee(step *engine.Step, changes []engine.Change) {
	step.Forecast = func(ctx context.Context) ([]engine.Change, error) { return o.turns[step.Host].with(ctx, changes) }
}

func (t *turn) Check(ctx context.Context) (_ []engine.Change, err error) {
	if t.own, err = t.action.Check(ctx); err != nil || t.verified {
		return t.own, err
	}
	return t.with(ctx, t.own)
}

func (t *turn) with(ctx context.Context, changes []engine.Change) (_ []engine.Change, err error) {
	if t.pending, err = t.saved.Pending(ctx); !t.pending {
		return slices.Clone(changes), err
	}
	return append(slices.Clone(changes), engine.Change{
		Kind: unfinishedKind, Name: t.round.Record, Summary: "test the node after an unfinished change",
	}), err
}

func (t *turn) Apply(ctx context.Context, _ []engine.Change) error {
	if err := t.resume(ctx); err != nil {
		return err
	}
	if !t.pending && !slices.ContainsFunc(t.own, t.round.disturbs) {
		return t.change(ctx)
	}
	if err := t.steer(ctx); err != nil {
		return err
	}
	if err := t.begin(ctx); err != nil {
		return err
	}
	generation := t.host.Generation()
	failure := t.change(ctx)
	changed := t.pending || t.host.Generation() != generation
	switch {
	case failure == nil:
		failure = t.verifyInService(ctx)
	case errors.As(failure, &Unhealthy{}):
	case errors.As(failure, &untouched{}) && changed && t.round.Undo == nil:
		return errors.Join(failure, t.verifyPart(ctx))
	case errors.As(failure, &resource.Reverted{}), errors.As(failure, &untouched{}) && !t.pending:
		return errors.Join(failure, t.saved.Forget(ctx))
	default: // the next run goes on from here
		return failure
	}
	if ctx.Err() != nil {
		return cmp.Or(failure, ctx.Err())
	} else if failure != nil {
		return errors.Join(failure, t.retreat(ctx))
	}
	if t.verified = true; t.round.soak != nil && slices.Contains(t.round.canaries, t) {
		return nil
	}
	return t.end(ctx)
}

func (t *turn) change(ctx context.Context) error {
	if len(t.own) == 0 {
		return nil
	}
	return t.action.Apply(ctx, t.own)
}

// verifyInService follows an interrupted run that may have left the node drained: some pods can run nowhere else.
func (t *turn) verifyInService(ctx context.Context) error {
	drained := t.pending && t.host.Facts.State.Member()
	if err := engine.Converge(ctx, resource.If(drained, t.rollout.BackInService(t.host))); err != nil {
		return err
	}
	return t.verify(ctx, math.MaxInt64)
}

// verifyPart tests a node that keeps a part of its change, and is back in service since a guard has refused the rest.
// Its record stays for the run that does the rest.
func (t *turn) verifyPart(ctx context.Context) error {
	failure := t.verifyInService(ctx)
	if failure == nil || ctx.Err() != nil {
		return failure
	}
	return errors.Join(failure, t.retreat(ctx))
}

// Unhealthy is the failure of a change that has left its node broken, so that the node is put back.
type Unhealthy struct{ Cause error }

func (u Unhealthy) Error() string { return u.Cause.Error() }

// verify asks of the node no more than it could do before, and then the user's gates. No wait for a pod or a gate
// lasts longer than patience.
func (t *turn) verify(ctx context.Context, patience time.Duration) error {
	if t.record.Ready {
		if err := t.rollout.AwaitHealthy(ctx, t.host); err != nil {
			return err
		}
		if err := t.awaitPods(ctx, min(patience, t.rollout.cluster.Inventory.Rollout.DrainTimeout)); err != nil {
			return err
		}
	}
	return t.rollout.passGates(ctx, t.host, patience)
}

func (t *turn) awaitPods(ctx context.Context, timeout time.Duration) error {
	client, err := t.rollout.cluster.API(ctx)
	if err != nil || len(t.record.Pods) == 0 {
		return err
	}
	// A soak's later looks need no new probes. Nothing reaches a kubelet whose Node has no address yet.
	node := t.rollout.object(t.host.Name)
	if !t.verified && node != nil && cluster.Describe(node).InternalAddress.IsValid() {
		if err := client.AwaitProbed(ctx, t.host.Name, t.record.Pods, timeout); err != nil {
			return err
		}
	}
	return client.AwaitReadyAgain(ctx, t.host.Name, t.record.Pods, timeout)
}

// AwaitReporting waits until a node's kubelet has stayed up, serves the cluster and reports to it.
func (r *Rollout) AwaitReporting(ctx context.Context, h *host.Host) error {
	if err := r.cluster.AwaitKubelet(ctx, h); err != nil {
		return err
	}
	return r.cluster.AwaitHeartbeat(ctx, h)
}

// AwaitHealthy is AwaitReporting, with the kubelet's last log lines in its error.
func (r *Rollout) AwaitHealthy(ctx context.Context, h *host.Host) error {
	return resource.WithJournal(ctx, h, "kubelet", r.AwaitReporting(ctx, h))
}

func (t *turn) end(ctx context.Context) error {
	if err := t.saved.Forget(ctx); err != nil || t.round.Passed == nil || !slices.Contains(t.round.canaries, t) {
		return err
	}
	return t.round.Passed(ctx, t.host)
}
