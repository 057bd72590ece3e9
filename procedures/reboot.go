package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// Reboot restarts the named hosts, or all, each group in its rolling window.
func Reboot(ctx context.Context, c *cluster.Cluster, names []string) (*runner.Procedure, error) {
	seen, err := observe.ForReboot(ctx, c, names)
	if err != nil {
		return nil, err
	}
	r := phase.NewReboot(seen)
	last := phase.RecordBoots(r)
	last = phase.RebootHosts(r, "balancers", seen.Balancers, last)
	last = phase.RebootHosts(r, "control planes", seen.ControlPlanes, last)
	last = phase.RebootHosts(r, "workers", seen.Workers, last)
	phase.ForgetBoots(r, last)
	return &runner.Procedure{Graph: &r.Graph, Cluster: c}, nil
}
