package engine

// Op says whether a change adds, modifies or deletes something.
type Op string

// The operations. Their values are written to JSON output, and must not change.
const (
	Add    Op = "add"
	Modify Op = "modify"
	Delete Op = "delete"
)

// Change is one difference between what is and what is wanted.
type Change struct {
	// Op may be left out where Before and After say it: see Operation.
	Op      Op     `json:"op"`
	Kind    string `json:"kind"`              // file, sysctl, package, service, ...
	Name    string `json:"name"`              // which one
	Summary string `json:"summary,omitempty"` // one line, when Before and After do not say it
	Before  string `json:"before,omitempty"`
	After   string `json:"after,omitempty"`
	// Script is a command of the user's, which a plan shows whole.
	Script string `json:"script,omitempty"`
	// Restarts names the services or components that making the change restarts.
	Restarts []string `json:"restarts,omitempty"`
	// Drains says that the node is drained first.
	Drains bool `json:"drains,omitempty"`
	// Canary says that the node goes before the others of its pool, alone.
	Canary bool `json:"canary,omitempty"`
	// Gates are the user's tests that must pass after the change.
	Gates []string `json:"gates,omitempty"`
	// EmptyDirs counts the drained pods whose emptyDir volumes end with them.
	EmptyDirs int `json:"empty_dirs,omitempty"`
	// PausesAPI says that no API server answers for a while.
	PausesAPI bool `json:"pauses_api,omitempty"`
	// Losses lists what the change destroys for good. A run that has any needs the user's consent before it starts.
	Losses []string `json:"losses,omitempty"`
	// Quiet marks our own bookkeeping and waits: applied like any change, but neither shown nor counted as drift.
	Quiet bool `json:"-"`
}

// Operation returns Op, or else what Before and After imply.
func (c Change) Operation() Op {
	switch {
	case c.Op != "":
		return c.Op
	case c.Before == "" && c.After != "":
		return Add
	case c.Before != "" && c.After == "":
		return Delete
	}
	return Modify
}
