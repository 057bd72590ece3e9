package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// UpgradeOptions are the flags of the upgrade command.
type UpgradeOptions struct {
	// To is a version or a bare minor. If empty, an unfinished upgrade's target counts, or else the inventory's version.
	To string
	// IgnoreRemovedAPIs makes requests for APIs that the upgrade removes a warning.
	IgnoreRemovedAPIs bool
	// Kubeconfig is refreshed if it exists, since an upgrade renews the certificates.
	Kubeconfig string
}

// Upgrade takes a cluster to a later version, one minor after another.
func Upgrade(ctx context.Context, c *cluster.Cluster, options UpgradeOptions) (*runner.Procedure, error) {
	seen, err := observe.ForUpgrade(ctx, c, options.To, options.IgnoreRemovedAPIs)
	if err != nil {
		return nil, err
	}
	if seen.Interrupted.Any() {
		return &runner.Procedure{Graph: phase.Recover(seen), Cluster: c, Partial: true}, nil
	}
	u := phase.NewUpgrade(seen)
	last := phase.BeginUpgrade(u, phase.Stage(u))
	for _, version := range seen.Hops {
		last = hop(u, version, last)
	}
	phase.EndUpgrade(u, options.Kubeconfig, last) // even with no hop left: an interrupted run may have got this far

	procedure := &runner.Procedure{Graph: &u.Graph, Cluster: c, Preview: phase.PreviewUpgrade(u), Strict: true}
	if len(seen.Hops) > 0 {
		procedure.Watch = endpoint.Watcher(seen.Live.Cluster, seen.Members)
	}
	return procedure, nil
}

// hop moves the cluster by one minor. Every API server goes before any kubelet: a kubelet that reaches
// an older API server through the balancer cannot start pods.
func hop(u *phase.Upgrade, to observe.Hop, last *engine.Step) *engine.Step {
	last = phase.SaveSnapshot(u, to, last)
	last = phase.SetGatesAndFlags(u, to, last)
	last = phase.UpgradeStaticPods(u, to, last)
	last = phase.KubeadmUpgradeApply(u, to, last)
	last = phase.UpgradeControlPlaneKubelets(u, to, last)
	last = phase.UpgradeWorkers(u, to, last)
	last = phase.UpgradePlugins(u, to, last)
	return phase.EndHop(u, to, last)
}
