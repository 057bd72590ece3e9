package preflight

import (
	"context"
	"slices"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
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

// Of leaves out the findings about hosts that a run does not include.
func (r Report) Of(selected inventory.Selection) Report {
	other := func(finding Finding) bool { return finding.Host != "" && !selected.Has(finding.Host) }
	r.Problems = slices.DeleteFunc(slices.Clone(r.Problems), other)
	r.Warnings = slices.DeleteFunc(slices.Clone(r.Warnings), other)
	return r
}
