package engine

import (
	"context"
	"errors"
	"fmt"
)

// A step is one of three kinds. Most have a real Check, which compares what is with what is wanted.
// The other two are here.

// Task is work that the procedure has found due, and that no check could tell from work which was never begun.
// It runs once, and counts as done only if Verify then finds its result on the hosts.
type Task struct {
	Change Change
	Do     func(ctx context.Context) error
	// Verify reads the postcondition, and says how it is not met. It can change nothing. It is nil only where
	// Do itself ends by reading its result, or leaves none on a host.
	Verify func(ctx context.Context) error

	verified bool
}

// Check returns the change until its result has been verified.
func (t *Task) Check(context.Context) ([]Change, error) {
	if t.verified {
		return nil, nil
	}
	return []Change{t.Change}, nil
}

// Apply calls Do, and verifies its result.
func (t *Task) Apply(ctx context.Context, _ []Change) error {
	if err := t.Do(ctx); err != nil {
		return err
	}
	if t.Verify != nil {
		if err := t.Verify(readOnly(ctx)); err != nil {
			return fmt.Errorf("checking after the change: %w", err)
		}
	}
	t.verified = true
	return nil
}

// Wait is an action that only observes, and that a plan does not show. Hosts and the API refuse it any change.
func Wait(name string, observe func(ctx context.Context) error) Action {
	return &Task{
		Change: Change{Kind: "wait", Name: name, Quiet: true},
		Do:     func(ctx context.Context) error { return observe(readOnly(ctx)) },
	}
}

// ErrReadOnly is the answer to a change that is tried where only reading is allowed.
var ErrReadOnly = errors.New("internal error: a step that may only read has tried to change something")

type readOnlyKey struct{}

func readOnly(ctx context.Context) context.Context {
	return context.WithValue(ctx, readOnlyKey{}, true)
}

// MayChange returns ErrReadOnly within a wait or a postcondition. All that changes a host or the API asks it first.
func MayChange(ctx context.Context) error {
	if ctx.Value(readOnlyKey{}) != nil {
		return Final(ErrReadOnly)
	}
	return nil
}
