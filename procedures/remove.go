package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// RemoveNodes takes nodes out of the cluster, whether they are alive or dead, and listed in the inventory or not.
func RemoveNodes(ctx context.Context, c *cluster.Cluster, names []string) (*runner.Procedure, error) {
	seen, err := observe.ForRemoval(ctx, c, names)
	if err != nil {
		return nil, err
	}
	r := phase.NewRemoval(seen)
	cordoned := phase.Cordon(r)
	removed := phase.RemoveNodes(r, cordoned)
	updated := phase.UpdateRemaining(r, removed)
	phase.DeleteNodes(r, updated) // last: the Node is all that tells a rerun of a node which is no longer in the file
	return &runner.Procedure{Graph: &r.Graph, Cluster: c, Leaving: seen.Names}, nil
}
