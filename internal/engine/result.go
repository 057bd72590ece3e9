package engine

import (
	"context"
	"slices"
	"time"

	"installer/internal/event"
)

// Outcome is how a step ended.
type Outcome = event.Outcome

// The outcomes of a step. Only Run gives Changed; only Plan gives Differs and Pending.
const (
	Satisfied = event.Satisfied
	Changed   = event.Changed
	Differs   = event.Differs
	Pending   = event.Pending
	Failed    = event.Failed
	Skipped   = event.Skipped
)

// Result is what became of a graph.
type Result struct {
	// Subject names what the graph works on, and Hosts is the order in which to show its hosts. The caller sets both.
	Subject string
	Hosts   []string
	// Planned says that the steps were only checked.
	Planned    bool
	Start, End time.Time
	// Steps leaves out barriers. Each step comes after those that it waits for.
	Steps []*StepResult
}

// StepResult is what became of one step.
type StepResult struct {
	Name, Host string
	Outcome    Outcome
	// Changes is what the first check found, Quiet changes included.
	Changes []Change
	// Err is why the step Failed, or could not be checked and is Pending.
	Err error
	// Start and End are zero for a step that never started.
	Start, End time.Time

	// releasedBy is the step whose end let this one start, by being a need or by freeing a limit.
	releasedBy *StepResult
}

// Took is how long the step ran.
func (s *StepResult) Took() time.Duration { return s.End.Sub(s.Start) }

// Differs reports whether any step found a change that is not Quiet, or is Pending and so not known to match.
func (r *Result) Differs() bool {
	return slices.ContainsFunc(r.Steps, func(s *StepResult) bool {
		return s.Outcome == Pending || len(Visible(s.Changes)) > 0
	})
}

// CriticalPath returns the chain of steps that decided how long the run took, first to last.
// Each started when the one before it ended, having waited for it or for a limit that it held.
func (r *Result) CriticalPath() []*StepResult {
	var last *StepResult
	for _, step := range r.Steps {
		if !step.End.IsZero() && (last == nil || !step.End.Before(last.End)) {
			last = step
		}
	}
	var path []*StepResult
	for ; last != nil; last = last.releasedBy {
		path = append(path, last)
	}
	slices.Reverse(path)
	return path
}

// begin announces the phases of steps, and returns a Result with an entry for each step, barriers included.
func begin(ctx context.Context, steps []*Step) (*Result, map[*Step]*StepResult) {
	result := &Result{Start: time.Now()}
	entries := make(map[*Step]*StepResult, len(steps))
	counts := map[string]int{}
	var phases []string
	for _, step := range steps {
		entries[step] = &StepResult{Name: step.Name, Host: step.Host}
		if step.Action == nil {
			continue
		}
		result.Steps = append(result.Steps, entries[step])
		if counts[step.Name]++; counts[step.Name] == 1 {
			phases = append(phases, step.Name)
		}
	}
	for _, name := range phases {
		emit(ctx, event.Event{Kind: event.Phase, Step: name, Count: counts[name]})
	}
	return result, entries
}

// finish closes the result and returns its failures, joined with the reason it was cut short, if any.
func (r *Result) finish(ctx context.Context, interrupt error) error {
	r.End = time.Now()
	emit(ctx, event.Event{Kind: event.Finished, Took: r.End.Sub(r.Start)})
	var errs failures
	for _, step := range r.Steps {
		if step.Outcome == Failed {
			errs = append(errs, &StepError{Name: step.Name, Host: step.Host, Err: step.Err})
		}
	}
	if interrupt != nil {
		errs = append(errs, interrupt)
	}
	if len(errs) == 0 {
		return nil
	}
	return errs
}

func (s *StepResult) announce(ctx context.Context) {
	emit(ctx, event.Event{
		Kind: event.Ended, Step: s.Name, Host: s.Host, Outcome: s.Outcome, Took: s.Took(), Error: errorText(s.Err),
		Quiet: len(s.Changes) > 0 && len(Visible(s.Changes)) == 0,
	})
}
