package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/lock"
	"installer/internal/remote"
)

// Runner runs one command's procedure.
type Runner struct {
	// Cluster is locked for a run. It is nil for a command that has no hosts.
	Cluster *cluster.Cluster
	// Holder is what the lock tells other operators.
	Holder string
	// Asks shows the plan before a run. Confirm, if set, is then asked whether a plan with changes may go ahead.
	Asks    bool
	Confirm func(context.Context) bool
	// Stop, once closed, lets the steps in flight end and starts no more.
	Stop <-chan struct{}
	// Cleanup, if set, follows a run that has succeeded, while the lock is still held.
	Cleanup func(context.Context)
	// Inspectors see each review, in order, before it is shown.
	Inspectors []Inspector
	// Recorder, if set, is told of a run that gets past its review.
	Recorder Recorder
	Output

	changing atomic.Bool
}

// Inspector returns notes to show under a plan, or a reason not to run it.
type Inspector func(context.Context, *Procedure, *Review) (notes []string, err error)

// Recorder follows a run, under the lock.
type Recorder interface {
	// Starting and Ran come before and after each graph.
	Starting(ctx context.Context, c *cluster.Cluster, plan *engine.Result)
	Ran(*engine.Result)
	// Ended comes last, and also where no graph was started.
	Ended(ctx context.Context, failure error)
}

// Failure is the error of a run that had begun. Its text says how to continue.
// It wraps nothing: a refusal from one step does not mean that nothing was touched.
type Failure string

func (f Failure) Error() string { return string(f) }

// Changing reports whether steps are running, so that an interrupt should let them finish.
func (r *Runner) Changing() bool { return r.changing.Load() }

// DryRun prints what a procedure would do, and reports whether that is anything.
func (r *Runner) DryRun(ctx context.Context, build Build) (differs bool, err error) {
	procedure, review, err := r.prepare(ctx, build)
	if err != nil {
		return false, err
	}
	notes, objection := r.inspect(ctx, procedure, review)
	return review.Differs(), errors.Join(review.Failed, objection, r.printPlan(procedure, review, notes))
}

// Run builds, reviews and runs a procedure under the cluster's lock.
func (r *Runner) Run(ctx context.Context, build Build) error {
	ctx, release, err := r.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	err = r.runLocked(ctx, build)
	if r.Recorder != nil {
		r.Recorder.Ended(ctx, err)
	}
	return err
}

func (r *Runner) runLocked(ctx context.Context, build Build) error {
	for first := true; ; first = false {
		procedure, review, err := r.admit(ctx, build)
		switch cause := context.Cause(ctx); {
		case err != nil && errors.Is(cause, lock.ErrLost):
			return fmt.Errorf("%w; run the same command again when that run has ended", cause)
		case err != nil && !first:
			return errors.New(err.Error()) // no longer a refusal: something has been changed
		case err != nil:
			return err
		}
		if err := r.execute(ctx, procedure, review); err != nil || !procedure.Partial {
			return err
		}
		if err := r.Cluster.Refresh(ctx); err != nil {
			return err
		}
	}
}

func (r *Runner) lock(ctx context.Context) (held context.Context, release func(), err error) {
	if r.Cluster == nil {
		return ctx, func() {}, nil
	}
	conns := map[string]remote.Conn{}
	for _, h := range slices.Concat(r.Cluster.With(inventory.ControlPlane), r.Cluster.With(inventory.Balancer)) {
		conns[h.Name] = h.Conn()
	}
	if len(conns) == 0 {
		return nil, nil, r.Cluster.RequireAll()
	}
	waited := false
	held, release, err = lock.Acquire(ctx, conns, r.Holder, func(text string) {
		waited = true
		engine.Notice(ctx, "%s", text)
	})
	if err == nil && waited { // the other run may have changed the hosts since we read them
		if err = r.Cluster.Refresh(held); err != nil {
			release()
		}
	}
	return held, release, err
}

func (r *Runner) prepare(ctx context.Context, build Build) (*Procedure, *Review, error) {
	procedure, err := build(ctx)
	if err != nil {
		return nil, nil, err
	}
	review, err := procedure.Review(ctx)
	if err != nil {
		return nil, nil, err
	}
	review.Subject = r.Subject
	return procedure, review, nil
}

func (r *Runner) inspect(ctx context.Context, procedure *Procedure, review *Review) (notes []string, err error) {
	for _, inspector := range r.Inspectors {
		more, err := inspector(ctx, procedure, review)
		if notes = append(notes, more...); err != nil {
			return notes, err
		}
	}
	return notes, nil
}

// admit returns a procedure whose review finds nothing in the way and which, where the command asks, is confirmed.
func (r *Runner) admit(ctx context.Context, build Build) (*Procedure, *Review, error) {
	procedure, review, err := r.prepare(ctx, build)
	if err != nil {
		return nil, nil, err
	}
	notes, objection := r.inspect(ctx, procedure, review)
	if r.Asks {
		err = r.writePlan(r.Stderr, procedure, review, notes)
	}
	if err == nil {
		err = errors.Join(objection, review.Obstacle())
	}
	if err == nil && r.Asks && r.Confirm != nil && (review.Differs() || review.Failed != nil) && !r.Confirm(ctx) {
		err = diag.Refuse("not confirmed; nothing was changed")
	}
	return procedure, review, err
}

func (r *Runner) execute(ctx context.Context, procedure *Procedure, review *Review) error {
	if r.Recorder != nil {
		r.Recorder.Starting(ctx, cmp.Or(procedure.Cluster, r.Cluster), review.Result)
	}
	stopWatching := func() {}
	if procedure.Watch != nil {
		stopWatching = procedure.Watch(ctx)
	}
	r.changing.Store(true)
	result, failure := engine.Run(ctx, procedure.Graph, engine.Options{
		Parallel: 4 * cluster.Parallel, Stop: r.Stop, AllowLoss: r.Cluster != nil && r.Cluster.AllowLoss,
	})
	r.changing.Store(false)
	stopWatching()
	if result == nil {
		return failure
	}
	if result.Subject = r.Subject; r.Recorder != nil {
		r.Recorder.Ran(result)
	}
	if cause := context.Cause(ctx); errors.Is(cause, lock.ErrLost) {
		failure = cause
	}
	if failure != nil {
		_ = r.summarise(result, nil, false) // the failure matters more
		return Failure(failure.Error() + "\n" + r.advice(procedure))
	}
	if procedure.Partial {
		return nil
	}
	if r.Cleanup != nil {
		r.Cleanup(ctx)
	}
	return r.summarise(result, procedure.Access, true)
}
