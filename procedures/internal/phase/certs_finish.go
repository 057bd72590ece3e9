package phase

import (
	"context"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/secretfile"
	"installer/procedures/internal/observe"
)

// FinishRenewal does what needs a running API, and waits for what an outage or a new kubelet certificate had cut off.
func FinishRenewal(
	g *engine.Graph, seen *observe.Renewal, kubeconfig string,
	kubelets map[*host.Host]*engine.Step, restarted *engine.Step,
) {
	change := engine.Change{Kind: "kubeconfig", Name: kubeconfig, Summary: "refresh"}
	if seen.Chosen.IsAll() {
		change.Summary += ", and give the API servers' certificates the inventory's names"
	}
	if seen.Renews("admin.conf") {
		g.Add("names and kubeconfig", "", &engine.Task{
			Change: change, Do: func(ctx context.Context) error { return refreshNames(ctx, seen, kubeconfig) },
		}, restarted)
	}
	if seen.Outage {
		g.Add("leaders", "", engine.Wait("leaders", func(ctx context.Context) error {
			return seen.WithAPI(ctx, func(client *kube.Client) error {
				return client.AwaitLeaders(ctx, seen.Inventory.Globals.Nodes.Ready.Limit())
			})
		}), restarted)
	}
	for _, h := range cluster.Members(seen.Nodes()) {
		if seen.Outage || kubelets[h] != nil {
			heartbeat := func(ctx context.Context) error { return withJournal(ctx, h, seen.AwaitHeartbeat(ctx, h)) }
			g.Add("ready", h.Name, engine.Wait("heartbeat", heartbeat), restarted, kubelets[h])
		}
	}
	nodes := slices.DeleteFunc(seen.Missing(), func(a cluster.Absent) bool {
		return !a.InKubernetes() || !seen.Chosen.IsAll() && !a.Is(inventory.ControlPlane)
	})
	FailFor(g, nodes, "not renewed")
}

func refreshNames(ctx context.Context, seen *observe.Renewal, kubeconfig string) error {
	live, err := seen.ReadLive(ctx)
	if err != nil {
		return err
	}
	err = engine.Converge(ctx, localKubeconfig(seen.Cluster, live.Cluster, kubeconfig, secretfile.Draft))
	if err != nil || !seen.Chosen.IsAll() {
		return err
	}
	inv, err := seen.At(live.Version)
	if err != nil {
		return err
	}
	wanted, refusals := live.Wanted(inv)
	if len(refusals) > 0 {
		engine.Warn(ctx, "the certificates keep their names, since the inventory cannot be applied: %s",
			strings.Join(refusals, "; "))
		return nil
	}
	return cluster.Each(ctx, seen.Turns, func(h *host.Host) error {
		return engine.Converge(ctx, controlplane.Certificate(h, wanted))
	})
}
