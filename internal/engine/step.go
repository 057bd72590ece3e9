// Package engine runs a graph of steps that check, apply and check again.
package engine

import (
	"context"
	"slices"
)

// Action brings one thing to its wanted state. It can be killed at any point and run again.
type Action interface {
	// Check changes nothing, and returns what Apply would change. A failed probe is an error.
	// An error from diag.Refuse says that no earlier step can remove the cause.
	Check(ctx context.Context) ([]Change, error)
	// Apply is given what Check has just returned, which is never empty.
	Apply(ctx context.Context, changes []Change) error
}

// Step is an Action with its place in a procedure.
type Step struct {
	// Name says what the step does, such as "containerd". Steps of one name on many hosts form one phase.
	Name string
	// Host is empty for a step that concerns the whole cluster. Name and Host together are unique.
	Host string
	// Needs must have succeeded before the step starts. Nil entries are ignored.
	Needs []*Step
	// After must have ended, successfully or not. Nil entries are ignored.
	After []*Step
	// Limits are taken before Check and held until the step ends.
	Limits []*Limit
	// Zone is the failure domain of the step's host. See Limit.OneZone.
	Zone string
	// Action is nil for a barrier, which only gathers its Needs and is never shown.
	Action Action
	// Forecast, if set, is what Plan calls in place of a Check that works only at the step's turn. Run never calls it.
	Forecast func(ctx context.Context) ([]Change, error)
}

// Limit bounds how many of the steps that share it run at once. Ready ones start in the order they were added.
type Limit struct {
	Name string
	Size int
	// Rolling limits admit no further step once one has failed, so that a bad change stops spreading.
	// Their order is strict: a step also waits for earlier ones that are not ready yet.
	Rolling bool
	// OneZone admits a step only while all that hold the limit have its Zone. It needs Rolling.
	OneZone bool
}

// Graph is a procedure, ready to run.
type Graph struct {
	Steps []*Step
}

// Add appends a step and returns it.
func (g *Graph) Add(name, host string, action Action, needs ...*Step) *Step {
	step := &Step{Name: name, Host: host, Action: action, Needs: slices.Clone(needs)}
	g.Steps = append(g.Steps, step)
	return step
}

// Barrier returns a step that succeeds when all of needs have, so that edges grow linearly.
func (g *Graph) Barrier(name string, needs ...*Step) *Step { return g.Add(name, "", nil, needs...) }

// Under puts the step under limits, and returns it.
func (s *Step) Under(limits ...*Limit) *Step {
	s.Limits = append(s.Limits, limits...)
	return s
}

// Following orders the step after others without depending on their success, and returns it.
func (s *Step) Following(steps ...*Step) *Step {
	s.After = append(s.After, steps...)
	return s
}

// Foreseeing gives the step a Forecast of these changes, and returns it.
func (s *Step) Foreseeing(changes ...Change) *Step {
	s.Forecast = func(context.Context) ([]Change, error) { return slices.Clone(changes), nil }
	return s
}
