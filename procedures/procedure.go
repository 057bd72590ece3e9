// Package procedures turns a cluster as it is into the graph of steps that a command runs. It changes nothing itself.
// It serves the installer's own commands: its arguments are internal types, so no other module can call it.
package procedures

import (
	"context"
	"fmt"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/preflight"
	"installer/internal/report"
	"installer/internal/resource"
)

// Procedure is what a command will do.
type Procedure struct {
	Graph *engine.Graph
	// Preview, if set, is shown above the plan, and its JSON keys join the plan's.
	Preview fmt.Stringer
	// Watch, if set, runs beside the graph until the function that it returns is called.
	Watch func(context.Context) (stop func())
	// StartsOver says that a rerun begins again, where others continue.
	StartsOver bool
	// Partial says that the graph only makes the cluster fit to be examined: the procedure is built again after it.
	Partial bool
	// Access, if set, closes the summary of a run that has succeeded.
	Access *report.Access

	// outline, if set, is planned in place of a graph whose checks work only at their turn.
	outline *engine.Graph
	// strict stops the run for any check that fails beforehand. A procedure for a broken cluster tries all the same.
	strict bool
	// leaving are the nodes that are drained for good.
	leaving []string
}

// settle prints a report's warnings and returns its problems.
func settle(ctx context.Context, report preflight.Report) error {
	for _, warning := range preflight.Group(report.Warnings) {
		engine.Warn(ctx, "%s", warning)
	}
	return report.Err()
}

// inOrder calls functions until one fails.
func inOrder(functions ...func() error) error {
	for _, function := range functions {
		if err := function(); err != nil {
			return err
		}
	}
	return nil
}

func unless(condition bool, function func() error) error {
	if condition {
		return nil
	}
	return function()
}

func withAPI(ctx context.Context, c *cluster.Cluster, use func(*kube.Client) error) error {
	client, err := c.API(ctx)
	if err != nil {
		return err
	}
	return use(client)
}

// wait is an action that changes nothing, and that a plan does not show.
func wait(name string, do func(context.Context) error) engine.Action {
	return resource.Once(engine.Change{Kind: "wait", Name: name, Quiet: true}, do)
}

func notice(text string) engine.Action {
	return wait("notice", func(ctx context.Context) error {
		engine.Notice(ctx, "%s", text)
		return nil
	})
}

// LocalDir is the folder beside the inventory that holds logs and snapshots.
const LocalDir = ".installer"

func withJournal(ctx context.Context, h *host.Host, err error) error {
	if err != nil {
		return fmt.Errorf("%w%s", err, resource.Journal(ctx, h, "kubelet"))
	}
	return nil
}

// refuse returns a report's problems as a refusal.
func refuse(report preflight.Report) error {
	if err := report.Err(); err != nil {
		return diag.Refuse("%w", err)
	}
	return nil
}

func warning(text string) engine.Action {
	return wait("warning", func(ctx context.Context) error {
		engine.Warn(ctx, "%s", text)
		return nil
	})
}
