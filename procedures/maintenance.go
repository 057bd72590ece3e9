package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// StartMaintenance takes nodes out of service until EndMaintenance, whether they answer or not.
func StartMaintenance(ctx context.Context, c *cluster.Cluster, names []string) (*runner.Procedure, error) {
	seen, err := observe.ForMaintenance(ctx, c, names)
	if err != nil {
		return nil, err
	}
	m := phase.NewMaintenance(seen)
	held := phase.HoldNodes(m) // all first, so that no pod moves from one to the next
	phase.TakeOutOfService(m, held)
	return &runner.Procedure{Graph: &m.Graph, Cluster: c, Leaving: seen.Names, Strict: true}, nil
}

// EndMaintenance returns nodes to service.
func EndMaintenance(ctx context.Context, c *cluster.Cluster, names []string) (*runner.Procedure, error) {
	seen, err := observe.ForReturn(ctx, c, names)
	if err != nil {
		return nil, err
	}
	m := phase.NewMaintenance(seen)
	phase.ReturnToService(m)
	return &runner.Procedure{Graph: &m.Graph, Cluster: c}, nil
}
