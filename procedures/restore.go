package procedures

import (
	"context"

	"installer/internal/airgap"
	"installer/internal/backup"
	"installer/internal/cluster"
	"installer/internal/inventory"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// Restorable refuses a backup that the inventory's cluster cannot be restored from. It needs no host.
func Restorable(archive *backup.Archive, inv *inventory.Cluster) error {
	return observe.Restorable(archive, inv)
}

// Restore replaces a cluster's state with a backup's, at the backup's version, on the same hosts or on rebuilt ones.
// The first control plane starts from the backup, and every other node joins it anew. Add-ons, plugins and accounts
// are in the restored data.
func Restore(
	ctx context.Context, c *cluster.Cluster, archive *backup.Archive, kubeconfig string,
) (*runner.Procedure, error) {
	seen, err := observe.ForRestore(ctx, c, archive)
	if err != nil {
		return nil, err
	}
	g := phase.BeginRestore(seen)
	ports := phase.TestPorts(g)
	hosts := phase.PrepareHosts(g, ports)
	address := phase.Endpoint(g, hosts, ports)
	stopped := phase.StopNodes(g, seen, hosts, address)
	first := phase.InitFromBackup(g, seen, stopped)
	members := phase.Reconfigure(g, hosts, address, first)
	nodes := phase.JoinNodes(g, stopped, members, ports)
	networks := phase.ConfigureNodes(g, members, nodes)
	phase.AwaitReady(g, networks, members.Settings, nil)
	phase.WriteKubeconfigDespiteGit(g, kubeconfig, members.Settings)
	phase.Unfence(g)
	phase.FailForAbsent(g)
	phase.UnpinEtcd(g, seen, networks)
	phase.ScheduleBackups(g, networks, members.Settings)

	procedure := g.Procedure()
	procedure.Preview, procedure.StartsOver = phase.PreviewRestore(seen), true
	return procedure, airgap.Require(ctx, seen.Cluster)
}
