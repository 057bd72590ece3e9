package engine

import (
	"errors"
	"slices"
	"strings"
)

// ErrInterrupted is in the error of a run that Options.Stop or its context ended early.
var ErrInterrupted = errors.New("interrupted")

// StepError is the failure of one step.
type StepError struct {
	Name, Host string
	Err        error
}

func (e *StepError) Error() string { return locate(e.Host, e.Name, e.Err.Error()) }

func (e *StepError) Unwrap() error { return e.Err }

// failures prints each cause once, after all the hosts and steps that it struck.
type failures []error

func (f failures) Unwrap() []error { return f }

func (f failures) Error() string {
	type group struct{ hosts, steps []string }
	var causes []string
	groups := map[string]*group{}
	for _, err := range f {
		failure, ok := errors.AsType[*StepError](err)
		if !ok {
			failure = &StepError{Err: err}
		}
		cause := failure.Err.Error()
		if groups[cause] == nil {
			groups[cause], causes = &group{}, append(causes, cause)
		}
		g := groups[cause]
		g.hosts, g.steps = append(g.hosts, failure.Host), append(g.steps, failure.Name)
	}
	lines := make([]string, len(causes))
	for i, cause := range causes {
		lines[i] = locate(joinDistinct(groups[cause].hosts), joinDistinct(groups[cause].steps), cause)
	}
	return strings.Join(lines, "\n")
}

func locate(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func joinDistinct(names []string) string {
	seen := map[string]bool{"": true}
	var distinct []string
	for _, name := range names {
		if !seen[name] {
			seen[name], distinct = true, append(distinct, name)
		}
	}
	return strings.Join(distinct, ", ")
}
