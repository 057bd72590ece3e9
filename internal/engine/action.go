package engine

import (
	"context"
	"slices"

	"installer/internal/diag"
)

// Funcs makes an Action of two functions.
type Funcs struct {
	OnCheck func(ctx context.Context) ([]Change, error)
	OnApply func(ctx context.Context, changes []Change) error
}

// Check calls OnCheck.
func (f Funcs) Check(ctx context.Context) ([]Change, error) { return f.OnCheck(ctx) }

// Apply calls OnApply.
func (f Funcs) Apply(ctx context.Context, changes []Change) error { return f.OnApply(ctx, changes) }

// Sequence is actions that are applied in order, each only if it differs.
type Sequence []Action

// Check returns the changes of all the actions. One that cannot be checked while an earlier one differs may only
// be waiting for that one, so its error is left for its turn, unless it is a refusal.
func (s Sequence) Check(ctx context.Context) ([]Change, error) {
	var all []Change
	for _, action := range s {
		changes, err := action.Check(ctx)
		if err == nil {
			all = append(all, changes...)
		} else if diag.IsRefusal(err) || len(Visible(all)) == 0 {
			return nil, err
		}
	}
	return all, nil
}

// Apply checks each action again at its turn, since an earlier one may have changed what it finds.
func (s Sequence) Apply(ctx context.Context, _ []Change) error {
	for _, action := range s {
		if err := Converge(ctx, action); err != nil {
			return err
		}
	}
	return nil
}

// Converge applies an action if it differs.
func Converge(ctx context.Context, action Action) error {
	changes, err := action.Check(ctx)
	if err != nil || len(changes) == 0 {
		return err
	}
	return action.Apply(ctx, changes)
}

// Visible returns the changes that are not Quiet.
func Visible(changes []Change) []Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c Change) bool { return c.Quiet })
}
