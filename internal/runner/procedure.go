// Package runner takes a procedure through its review, the user's confirmation and its run, under the cluster's lock.
package runner

import (
	"context"
	"fmt"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/report"
	"installer/internal/rollout"
)

// Procedure is what a command will do.
type Procedure struct {
	Graph *engine.Graph
	// Cluster is what the graph works on. It is nil for a procedure that has no hosts.
	Cluster *cluster.Cluster
	// Rollout, if set, chooses the canaries once the graph has been planned.
	Rollout *rollout.Rollout
	// Preview, if set, sums up the planned graph. It is shown above the plan, and its JSON keys join the plan's.
	Preview func(*engine.Result) fmt.Stringer
	// Watch, if set, runs beside the graph until the function that it returns is called.
	Watch func(context.Context) (stop func())
	// Strict stops the run for any check that fails beforehand. A procedure for a broken cluster tries all the same.
	Strict bool
	// StartsOver says that a rerun begins again, where others continue.
	StartsOver bool
	// Partial says that the graph only makes the cluster fit to be examined: the procedure is built again after it.
	Partial bool
	// Leaving names the nodes that are drained for good.
	Leaving []string
	// Access, if set, closes the summary of a run that has succeeded.
	Access *report.Access
}

// Build makes a command's procedure from the cluster as it is.
type Build func(context.Context) (*Procedure, error)
