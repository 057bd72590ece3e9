package phase

import (
	"context"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubelet"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

// Members are the steps after which the cluster runs with the inventory's settings.
type Members struct {
	// Settings has stored them, which comes only once they have proved healthy.
	Settings *engine.Step

	inCluster map[*host.Host]*engine.Step
}

// Reconfigure brings each member to the inventory's settings, in its rolling window. first is the step that starts
// the cluster, if there was none.
func Reconfigure(g *Graph, hosts *Hosts, endpoint, first *engine.Step) Members {
	members, turns := Members{inCluster: map[*host.Host]*engine.Step{g.InitNode: first}}, cluster.Members(g.Nodes())
	turns = g.rollout.ByZone(g.Order.Sort(turns))
	certificates := &aging{Graph: g}
	action := func(h *host.Host) engine.Action { return reconfigure(g, h, certificates) }
	steps := g.rollout.Roll(&g.Graph, "configure", turns, action, endpoint)
	for i, h := range turns {
		members.inCluster[h], steps[i].Needs = steps[i], append(steps[i].Needs, hosts.Prepared[h])
	}
	// Joining nodes and later upgrades read what is stored here.
	members.Settings = g.Add("cluster settings", "", resource.Later(func(context.Context) (engine.Action, error) {
		return g.withNewSettings(settings.Store(g.API, g.Inventory, g.Takeover)), nil
	}), append(steps, first, g.kubelets.Soak(&g.Graph))...)
	removeFiles(g, hosts, members.Settings)
	return members
}

func reconfigure(g *Graph, h *host.Host, certificates *aging) engine.Action {
	service := kubelet.Service(h, g.InventoryOf(h), g.Config, kubeletRollout(g, h))
	actions := engine.Sequence{g.onlyAdding(g.kubelets.Turn(h, certificates.kubelet(h, service)))}
	if !h.Is(inventory.ControlPlane) {
		return actions
	}
	return append(actions,
		g.onlyAdding(controlplane.Certificate(h, g.Config)),
		certificates.controlPlane(h, g.onlyAdding(staticPods(g, h, serverFiles(g, h)))),
		removeUnusedPolicies(g, h),
		g.rollout.InBalancers(h),
	)
}

func kubeletRollout(g *Graph, h *host.Host) kubelet.Rollout {
	turn := kubelet.Rollout{Server: kubeletServer(g.Snapshot, h)}
	if g.Live == nil {
		turn.Healthy = func(ctx context.Context) error { return kubelet.AwaitSteady(ctx, h, cluster.NodeTimeout) }
		return turn
	}
	turn.Shared = g.Live.TheirKubelet()
	turn.Healthy = func(ctx context.Context) error { return g.rollout.AwaitReporting(ctx, h) }
	turn.Load = func(ctx context.Context) (kube.Load, error) {
		client, err := g.API(ctx)
		if err != nil {
			return kube.Load{}, err
		}
		return client.Load(ctx, h.Name)
	}
	if g.rollout.CanDrain() {
		turn.Drained = g.rollout.Drained(h)
	}
	return turn
}

// kubeletServer follows ControlPlaneKubeletLocalMode as kubeadm does: a server that is neither of the usual two stays.
func kubeletServer(seen *observe.Snapshot, h *host.Host) func(current string) string {
	local, shared := "https://"+kubeadmconfig.LocalAPI(h.Node), "https://"+seen.Config.Endpoint()
	_, chosen := seen.Config.Gates()[catalog.KubeletLocalMode]
	isLocal := catalog.KubeletIsLocal(seen.Inventory.Version.Minor, seen.Config.Gates())
	return func(current string) string {
		switch {
		case !h.Is(inventory.ControlPlane) || seen.Config.Endpoint() == "":
		case isLocal && current == shared:
			return local
		case !isLocal && chosen && current == local:
			return shared
		}
		return current
	}
}
