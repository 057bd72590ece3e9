package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// RecoverEtcd starts a cluster of one from the member with the newest data, once the quorum is lost.
// fenced names the hosts that the user has switched off.
func RecoverEtcd(ctx context.Context, c *cluster.Cluster, fenced []string) (*runner.Procedure, error) {
	seen, err := observe.ForRecovery(ctx, c, fenced)
	if err != nil {
		return nil, err
	}
	r := phase.NewRecovery(seen)
	if seen.Needless {
		phase.AbandonRecovery(r)
		return &runner.Procedure{Graph: &r.Graph, Cluster: c}, nil
	}
	chosen := phase.ChooseSurvivor(r)
	alone := phase.FenceOthers(r, chosen)
	started := phase.StartAlone(r, alone)
	phase.EndRecovery(r, started)
	return &runner.Procedure{Graph: &r.Graph, Cluster: c}, nil
}

// DefragmentEtcd gives the space of deleted objects back, and lets a full etcd take writes again.
func DefragmentEtcd(ctx context.Context, c *cluster.Cluster) (*runner.Procedure, error) {
	seen, err := observe.ForDefragmentation(ctx, c)
	if err != nil {
		return nil, err
	}
	g := &engine.Graph{}
	compacted := phase.CompactIfFull(g, seen)
	defragmented := phase.Defragment(g, seen, compacted)
	phase.ClearAlarm(g, seen, defragmented)
	return &runner.Procedure{Graph: g, Cluster: c}, nil
}
