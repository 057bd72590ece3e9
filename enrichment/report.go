package enrichment

import (
	"fmt"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/schema"
)

// reporter collects a file's problems, one error for each value.
type reporter struct {
	problems diag.List
	// refused holds the values that have an error, and invalid also everything that holds one of them.
	refused, invalid map[*doc.Node]bool
}

func (r *reporter) report(problem schema.Problem) {
	n := problem.Node
	placed := n
	for !placed.Typed() && placed.Parent != nil {
		placed = placed.Parent
	}
	at := placed.At
	if placed.KeyAt.Line > 0 && (problem.AtKey || !placed.IsScalar()) {
		at = placed.KeyAt
	}
	r.problems = append(r.problems, diagnostic(at, n.Path(), problem.Message, problem.Warning))
	if problem.Warning {
		return
	}
	for r.refused[n] = true; n != nil; n = n.Parent {
		r.invalid[n] = true
	}
}

func diagnostic(at doc.Position, path, message string, warning bool) diag.Diagnostic {
	return diag.Diagnostic{
		File: at.File, Line: at.Line, Column: at.Column, Path: path, Message: message, Warning: warning,
	}
}

// refuse reports an error at a value, unless the value is absent or already has one.
func (r *reporter) refuse(n *doc.Node, format string, args ...any) {
	if n != nil && !r.refused[n] {
		r.report(schema.Problem{Node: n, Message: fmt.Sprintf(format, args...)})
	}
}

// refuseKey is refuse for a fault in the key that the value stands under.
func (r *reporter) refuseKey(n *doc.Node, format string, args ...any) {
	if n != nil && !r.refused[n] {
		r.report(schema.Problem{Node: n, AtKey: true, Message: fmt.Sprintf(format, args...)})
	}
}

func (r *reporter) warn(n *doc.Node, format string, args ...any) {
	if n != nil && !r.invalid[n] {
		r.report(schema.Problem{Node: n, Message: fmt.Sprintf(format, args...), Warning: true})
	}
}

// refuseUnlessRescue is refuse for a check that an earlier release did not make. For backup and restore it only warns.
func (e *enricher) refuseUnlessRescue(n *doc.Node, format string, args ...any) {
	if e.options.Rescue {
		e.warn(n, format, args...)
	} else {
		e.refuse(n, format, args...)
	}
}
