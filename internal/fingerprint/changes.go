package fingerprint

import (
	"slices"

	"installer/internal/engine"
)

// Changes returns a step's visible changes to the cluster and its hosts. It leaves out the kubeconfig and the
// accounts' tokens on the operator's machine, which every new checkout lacks.
func Changes(step *engine.StepResult) []engine.Change {
	return slices.DeleteFunc(engine.Visible(step.Changes), func(c engine.Change) bool {
		return step.Host == "" && (c.Kind == "kubeconfig" || step.Name == "accounts" && c.Kind == "file")
	})
}

// Pending reports whether a step may change the cluster or a host in a way that cannot be known yet.
func Pending(step *engine.StepResult) bool {
	return step.Outcome == engine.Pending && (step.Host != "" || step.Name != "kubeconfig")
}

// Differs reports whether a plan would change the cluster or a host, or a run has.
func Differs(result *engine.Result) bool {
	return slices.ContainsFunc(result.Steps, func(step *engine.StepResult) bool {
		return Pending(step) || len(Changes(step)) > 0
	})
}
