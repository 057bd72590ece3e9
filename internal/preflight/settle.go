package preflight

import (
	"context"

	"installer/internal/diag"
	"installer/internal/engine"
)

// Settle prints the report's warnings and returns its problems.
func (r Report) Settle(ctx context.Context) error {
	for _, warning := range Group(r.Warnings) {
		engine.Warn(ctx, "%s", warning)
	}
	return r.Err()
}

// Refusal returns the report's problems as a refusal.
func (r Report) Refusal() error {
	if err := r.Err(); err != nil {
		return diag.Refuse("%w", err)
	}
	return nil
}
