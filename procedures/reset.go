package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// Reset returns every host to a state that installs again. It needs nothing of the cluster, which may be broken or
// half made, but takes a backup if the cluster can give one.
func Reset(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
	seen, err := observe.ForReset(ctx, c)
	if err != nil {
		return nil, err
	}
	g := &engine.Graph{}
	saved := phase.BackUpBeforeReset(g, seen)
	resets := phase.ResetHosts(g, c, saved)
	phase.WarnOfKubeconfig(g, c, kubeconfig, resets)
	phase.FailFor(g, c.Absent, "not reset")
	return &runner.Procedure{Graph: g, Cluster: c}, nil
}
