package phase

import (
	"context"
	"slices"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/etcd"
	"installer/internal/component/kubeadm"
	"installer/internal/component/routed"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

const unfenceStep = "end the fence"

// Unfence ends a graph in which control planes come back from before a recovery. Their old data is set aside before
// any balancer lists them or the endpoint is used, and they then join as new hosts do.
func Unfence(g *Graph) {
	back := cluster.Filter(g.Hosts, func(h *host.Host) bool { return g.IsFenced(h.Name) })
	if len(back) == 0 {
		return
	}
	earlier, names := slices.Clone(g.Steps), cluster.Names(back)
	unfenced := g.Add(unfenceStep, "", quietTask("record", func(ctx context.Context) error {
		left := slices.DeleteFunc(slices.Clone(g.Fence.Names), func(name string) bool { return slices.Contains(names, name) })
		return operation.Fence(ctx, g.Cluster, left)
	}, nil))
	folder := layout.SetAside + "/" + time.Now().UTC().Format(observe.TimeInName)
	for _, h := range back {
		// A restore foresees every node as stopped, and so goes by what kubeadm has left.
		if h.Facts.State.Joining == host.Fenced || g.Backup != nil && h.Facts.EtcdPeerKey {
			unfenced.Needs = append(unfenced.Needs, g.Add("set aside", h.Name, setStaleAside(g, h, folder)))
		}
	}
	for _, step := range earlier {
		if step.Name == "balancer" || step.Name == addressesStep || slices.Contains(names, step.Host) {
			step.Needs = append(step.Needs, unfenced)
		}
	}
}

func setStaleAside(g *Graph, h *host.Host, folder string) engine.Action {
	task := &engine.Task{
		Change: engine.Change{
			Op: engine.Delete, Kind: "node", Name: h.Name,
			Summary: "stop all pods; delete their local data; set aside etcd's data from before the recovery",
		},
		Do: func(ctx context.Context) error {
			saved, err := kubeadm.SetAsideToJoin(ctx, h, folder, kubeadm.EtcdFolder(h, g.Inventory))
			if saved {
				engine.Notice(ctx, "the old etcd data and %s are in %s", layout.Kubernetes, folder)
			}
			if err != nil {
				return err
			}
			return forgetCluster(ctx, h, g.Inventory)
		},
		Verify: gone(h, layout.KubeletConf),
	}
	if g.Backup != nil { // there may be no etcd to ask, and every member's data is set aside anyway
		return task
	}
	return engine.Funcs{OnApply: task.Apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		members, err := etcd.Survey(ctx, g.ControlPlanes())
		if err != nil {
			return nil, err
		}
		if _, listed := members.At(h.InternalAddress); listed {
			return nil, diag.Refuse("a recovery has left %s behind, and yet it is a member of etcd; if you have joined it "+
				"yourself, delete %s/fenced on every host", h.Name, layout.State)
		}
		return task.Check(ctx)
	}}
}

// forgetCluster removes what a node that has been set aside still has of the runs and the network of its old cluster.
func forgetCluster(ctx context.Context, h *host.Host, inv *inventory.Cluster) error {
	if err := operation.Forget(ctx, h); err != nil {
		return err
	}
	if err := h.Do(ctx, host.RemoveTree(layout.Previous, etcd.ParkedManifest)); err != nil {
		return err
	}
	// The node may get another pod range than the bridge has.
	return engine.Converge(ctx, resource.If(inv.Plugins.Routed.Install, routed.Remove(h)))
}
