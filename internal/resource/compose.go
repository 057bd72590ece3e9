package resource

import (
	"context"
	"time"

	"installer/internal/diag"
	"installer/internal/engine"
)

// Later is an action that can be built only when its turn comes, from what earlier steps have made.
func Later(build func(context.Context) (engine.Action, error)) engine.Action {
	var action engine.Action
	return engine.Funcs{
		OnCheck: func(ctx context.Context) (_ []engine.Change, err error) {
			if action, err = build(ctx); err != nil {
				return nil, err
			}
			return action.Check(ctx)
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error { return action.Apply(ctx, changes) },
	}
}

// Until is an action that changes nothing and waits for a condition. A plan does not show it.
func Until(what string, timeout time.Duration, condition func(context.Context) error) engine.Action {
	return engine.Wait(what, func(ctx context.Context) error { return engine.Await(ctx, what, timeout, condition) })
}

// Due is a change that the build of a Later has found to be due. The next build is its check, so alone it never ends.
func Due(change engine.Change, do func(context.Context) error) engine.Action {
	return When(func(context.Context) (bool, error) { return true, nil }, change, do)
}

// Quietly makes an action bookkeeping, which a plan neither shows nor counts as drift.
func Quietly(action engine.Action) engine.Action {
	return Described(action, func(change engine.Change) engine.Change {
		change.Quiet = true
		return change
	})
}

// If is action where the condition holds, and otherwise an action with nothing to do.
func If(condition bool, action engine.Action) engine.Action {
	if !condition {
		return engine.Sequence{}
	}
	return action
}

// When is an action with one change, which is due while a test says so.
func When(due func(context.Context) (bool, error), change engine.Change, do func(context.Context) error) engine.Action {
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			if differs, err := due(ctx); err != nil || !differs {
				return nil, err
			}
			return []engine.Change{change}, nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error { return do(ctx) },
	}
}

// Guarded is action with its changes made inside guard.
func Guarded(guard Guard, action engine.Action) engine.Action {
	return engine.Funcs{
		OnCheck: action.Check,
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			return guard(ctx, func(ctx context.Context) error { return action.Apply(ctx, changes) })
		},
	}
}

// Described is action with each of its changes passed through describe.
func Described(action engine.Action, describe func(engine.Change) engine.Change) engine.Action {
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			changes, err := action.Check(ctx)
			for i := range changes {
				changes[i] = describe(changes[i])
			}
			return changes, err
		},
		OnApply: action.Apply,
	}
}

// Refused is an action that must not run, for a reason that the plan gives.
func Refused(format string, args ...any) engine.Action {
	return Later(func(context.Context) (engine.Action, error) { return nil, diag.Refuse(format, args...) })
}
