package procedures

import (
	"context"

	"installer/internal/airgap"
	"installer/internal/cluster"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/report"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// ErrNewerVersion is in the error of Plan and Apply for an inventory that only Upgrade can reach.
var ErrNewerVersion = observe.ErrNewerVersion

// Install takes bare hosts to a working cluster, or finishes what is missing of one. On a running cluster it only adds.
func Install(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
	seen, err := observe.ForInstall(ctx, c)
	if err != nil {
		return nil, err
	}
	g := phase.NewAdditiveGraph(seen)
	settings := converge(g, phase.TokensFile(c))
	phase.WriteKubeconfig(g, kubeconfig, settings)
	phase.FailForAbsent(g)
	phase.OnlyAdd(g)

	procedure := g.Procedure()
	procedure.Access = report.NewAccess(endpoint.Public(c, seen.Config), kubeconfig, c.Inventory.Name)
	return procedure, airgap.Require(ctx, c)
}

// Apply makes a running cluster match the inventory.
func Apply(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
	seen, err := observe.ForApply(ctx, c)
	if err != nil {
		return nil, err
	}
	g := phase.NewGraph(seen)
	settings := converge(g, phase.TokensFile(c))
	phase.WriteKubeconfig(g, kubeconfig, settings)
	phase.KeepToSelection(g)
	phase.FailForAbsent(g)
	phase.RecordSelection(g)
	return g.Procedure(), airgap.Require(ctx, c)
}

// Plan is Apply without the files on this machine, and with the differences that only other commands can remove.
// Its graph is to be reviewed, never run.
func Plan(ctx context.Context, c *cluster.Cluster) (*runner.Procedure, error) {
	seen, err := observe.ForPlan(ctx, c)
	if err != nil {
		return nil, err
	}
	g := phase.NewGraph(seen)
	converge(g, "")
	phase.KeepToSelection(g)
	phase.FailForAbsent(g)
	phase.ShowLeftAlone(g)
	return g.Procedure(), airgap.Require(ctx, c)
}

// converge lists what all three do, and returns the step after which the cluster has its settings.
func converge(g *phase.Graph, tokensFile string) *engine.Step {
	ports := phase.TestPorts(g)
	hosts := phase.PrepareHosts(g, ports)
	address := phase.Endpoint(g, hosts, ports)
	first := phase.InitCluster(g, hosts, address)
	members := phase.Reconfigure(g, hosts, phase.LabelRunningNamespaces(g, address), first)
	nodes := phase.JoinNodes(g, hosts, members, ports)
	networks := phase.ConfigureNodes(g, members, nodes)
	phase.LabelNewNamespaces(g, members.Settings)
	addons := phase.Addons(g, members.Settings)
	phase.AwaitReady(g, networks, addons, phase.Plugins(g, addons))
	phase.Encryption(g, members.Settings)
	phase.Accounts(g, tokensFile, members.Settings)
	phase.UnlabelNamespaces(g, members.Settings)
	phase.ScheduleBackups(g, networks, members.Settings)
	phase.Unfence(g)
	return members.Settings
}
