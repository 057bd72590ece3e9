// Package event defines what a run tells those who watch it.
package event

import "time"

// Kind says what happened.
type Kind string

// The kinds of event. Their values are written to logs, and must not change.
const (
	// Phase announces, before a graph runs, that Count steps are called Step.
	Phase Kind = "phase"
	// Started says that a step began its check.
	Started Kind = "started"
	// Applying says that a step is making the changes that Message lists.
	Applying Kind = "applying"
	// Ended gives a step's Outcome. A step that was skipped ends without having started.
	Ended Kind = "ended"
	// Finished says that the graph has no more steps to run.
	Finished Kind = "finished"
	// Note says what a step is doing now.
	Note Kind = "note"
	// Notice is something the user should read.
	Notice Kind = "notice"
	// Warning is something the user may need to act on.
	Warning Kind = "warning"
	// Trace records a command, for the log only.
	Trace Kind = "trace"
)

// Outcome is how a step ended.
type Outcome string

// The outcomes of a step. Their values are written to logs and JSON output, and must not change.
const (
	// Satisfied means that there was nothing to change.
	Satisfied Outcome = "satisfied"
	// Changed means that the step made changes.
	Changed Outcome = "changed"
	// Differs means that the step would make changes.
	Differs Outcome = "differs"
	// Pending means that the step cannot be checked until an earlier one has been applied.
	Pending Outcome = "pending"
	// Failed means that the step returned an error.
	Failed Outcome = "failed"
	// Skipped means that a failure or an interrupt kept the step from starting.
	Skipped Outcome = "skipped"
)

// Event is one thing that happened. Step and Host are empty outside a step.
type Event struct {
	Time    time.Time     `json:"time"`
	Kind    Kind          `json:"kind"`
	Step    string        `json:"step,omitempty"`
	Host    string        `json:"host,omitempty"`
	Message string        `json:"message,omitempty"`
	Error   string        `json:"error,omitempty"`
	Outcome Outcome       `json:"outcome,omitempty"`
	Count   int           `json:"count,omitempty"`
	Took    time.Duration `json:"nanoseconds,omitempty"`
	// Quiet marks a step whose changes were only bookkeeping or waits.
	Quiet bool `json:"quiet,omitempty"`
}

// Sink receives events, from many goroutines at once.
type Sink interface {
	Emit(Event)
}

// SinkFunc makes a Sink of a function.
type SinkFunc func(Event)

// Emit calls f.
func (f SinkFunc) Emit(e Event) { f(e) }
