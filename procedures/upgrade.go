package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// UpgradeOptions are the flags of the upgrade command.
type UpgradeOptions = observe.UpgradeOptions

// StopPoints returns the values of UpgradeOptions.StopAfter.
func StopPoints() []string {
	return []string{observe.AfterStaging, observe.AfterControlPlane, observe.AfterCanary}
}

// Upgrade takes a cluster to a later version, one minor after another.
func Upgrade(ctx context.Context, c *cluster.Cluster, options UpgradeOptions) (*runner.Procedure, error) {
	seen, err := observe.ForUpgrade(ctx, c, options)
	if err != nil {
		return nil, err
	}
	if seen.Interrupted.Any() {
		return &runner.Procedure{Graph: phase.Recover(seen), Cluster: c, Partial: true}, nil
	}
	u := phase.NewUpgrade(seen)
	last := phase.Stage(u)
	if options.StopAfter == observe.AfterStaging {
		return u.Procedure(last), nil
	}
	last = phase.BeginUpgrade(u, last, phase.SnapshotBesideStaging(u))
	for _, hop := range seen.Hops {
		if !hop.CatchUp {
			if last = upgradeControlPlanes(u, hop, last); seen.Ends != observe.WithLastHop {
				return u.Procedure(last), nil
			}
			last = phase.ReleaseControlPlanes(u, hop, last)
		}
		last = phase.UpgradeWorkers(u, hop, last)
		last = phase.UpgradePlugins(u, hop, last)
		last = phase.EndHop(u, hop, last)
	}
	phase.EndUpgrade(u, last) // even with no hop left: an interrupted run may have got this far
	return u.Procedure(last), nil
}

// upgradeControlPlanes moves them by one minor. Where a kubelet may reach another node's API server, all of those go
// before any kubelet: one that meets an older API server cannot start pods.
func upgradeControlPlanes(u *phase.Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	last = phase.SaveSnapshot(u, hop, last)
	last = phase.SetGatesAndFlags(u, hop, last)
	if hop.OneTurn {
		last = phase.UpgradeWholeControlPlanes(u, hop, last)
	} else {
		last = phase.UpgradeStaticPods(u, hop, last)
	}
	if u.Ends == observe.WithStaticPods {
		return last
	}
	if last = phase.KubeadmUpgradeApply(u, hop, last); hop.OneTurn {
		return last
	}
	return phase.UpgradeControlPlaneKubelets(u, hop, last)
}
