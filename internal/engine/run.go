package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"installer/internal/event"
)

// Options tune Run and Plan.
type Options struct {
	// Parallel bounds how many steps Run has in flight. Zero means no bound.
	Parallel int
	// Stop, once closed, lets the steps in flight end and starts no more. Cancel the context to end those too.
	Stop <-chan struct{}
	// AllowLoss lets changes with Losses be made. A plan cannot always see them, as when the API is down until the run.
	AllowLoss bool
}

// Run checks each step, applies it if it differs, and checks it again. A failure blocks only the steps that need
// the failed one or share a Rolling limit with it. The error joins a *StepError for each failure, and
// ErrInterrupted. The Result is nil only if the graph is invalid, and then nothing has run.
func Run(ctx context.Context, graph *Graph, options Options) (*Result, error) {
	steps, err := graph.sorted()
	if err != nil {
		return nil, err
	}
	result, entries := begin(ctx, steps)
	s := newScheduler(steps, entries, options)
	s.run(ctx)
	if s.interrupted {
		err = ErrInterrupted
	}
	return result, result.finish(ctx, err)
}

// perform times work on one step. A panic fails that step alone, so that others are not cut off halfway.
func perform(ctx context.Context, step *Step, entry *StepResult, work func(context.Context, *Step, *StepResult) error) {
	ctx = withStep(ctx, step)
	emit(ctx, event.Event{Kind: event.Started})
	defer func() {
		if problem := recover(); problem != nil {
			entry.Err = fmt.Errorf("internal error: %v\n%s", problem, debug.Stack())
		}
		if entry.Err != nil {
			entry.Outcome = Failed
		}
		entry.End = time.Now()
	}()
	entry.Err = work(ctx, step, entry)
}

func check(ctx context.Context, read func(context.Context) ([]Change, error), entry *StepResult) error {
	changes, err := read(ctx)
	if err != nil {
		return err
	}
	entry.Changes, entry.Outcome = changes, Satisfied
	if len(changes) > 0 {
		entry.Outcome = Differs
	}
	return nil
}

func (o Options) checkAndApply(ctx context.Context, step *Step, entry *StepResult) error {
	action := step.Action
	if err := check(ctx, action.Check, entry); err != nil || entry.Outcome == Satisfied {
		return err
	}
	for _, change := range entry.Changes {
		if len(change.Losses) > 0 && !o.AllowLoss {
			return fmt.Errorf("this would lose data: %s; pass --allow-data-loss to go ahead", strings.Join(change.Losses, "; "))
		}
	}
	emit(ctx, event.Event{Kind: event.Applying, Message: describe(entry.Changes)})
	if err := action.Apply(ctx, entry.Changes); err != nil {
		return err
	}
	remaining, err := action.Check(ctx)
	if err != nil {
		return fmt.Errorf("checking after the change: %w", err)
	}
	if len(remaining) > 0 {
		return fmt.Errorf("still differs after the change: %s", describe(remaining))
	}
	entry.Outcome = Changed
	return nil
}

// describe leaves out Before and After, which may be long or private.
func describe(changes []Change) string {
	const most = 50 // a node's routes grow with the cluster
	parts := make([]string, min(len(changes), most))
	for i, change := range changes[:len(parts)] {
		parts[i] = strings.TrimSpace(change.Kind + " " + change.Name)
		if change.Summary != "" {
			parts[i] += " (" + change.Summary + ")"
		}
	}
	if len(changes) > most {
		parts = append(parts, fmt.Sprintf("and %d more", len(changes)-most))
	}
	return strings.Join(parts, ", ")
}

func stopped(ctx context.Context, stop <-chan struct{}) bool {
	select {
	case <-stop:
		return true
	default:
		return ctx.Err() != nil
	}
}
