package phase

import (
	"context"
	_ "embed"

	"installer/internal/cluster"
	"installer/internal/component/auditd"
	"installer/internal/component/backups"
	"installer/internal/component/balancer"
	"installer/internal/component/containerd"
	"installer/internal/component/egress"
	"installer/internal/component/kubeadm"
	"installer/internal/component/routed"
	"installer/internal/component/system"
	"installer/internal/component/userfiles"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeconfig"
	"installer/internal/layout"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

//go:embed reset_node.sh
var resetNodeScript string

// The records that stay describe what stays on the host. The claim goes last: while it is there, a rerun knows of
// work to do.
const releaseScript = `
empty_tree "$1" -path ./downloads -o -path ./sysctl-originals -o -path ./owned -o -path ./format \
	-o -path ./plugin-originals -o -path ./cluster -o -path ./resetting
rm -f "$1/resetting" "$1/cluster"`

// ResetHosts resets all hosts at once.
func ResetHosts(g *engine.Graph, c *cluster.Cluster, saved *engine.Step) (steps []*engine.Step) {
	for _, h := range c.Hosts {
		steps = append(steps, g.Add("reset", h.Name, resetHost(c, h), saved))
	}
	return steps
}

// WarnOfKubeconfig tells of an entry whose cluster is gone.
func WarnOfKubeconfig(g *engine.Graph, c *cluster.Cluster, path string, resets []*engine.Step) {
	if !kubeconfig.Lists(path, c.Inventory.Name) {
		return
	}
	g.Add("kubeconfig", "", engine.Wait("warning", func(ctx context.Context) error {
		engine.Warn(ctx, "%s still has the entry %s, whose cluster is gone; the next `installer install` replaces it",
			path, c.Inventory.Name)
		return nil
	}), resets...)
}

// resetHost takes from a host all that makes it part of a cluster. Programs, packages, images and kernel settings stay.
func resetHost(c *cluster.Cluster, h *host.Host) engine.Action {
	state, none := h.Facts.State, &inventory.Cluster{}
	state.EtcdData = kubeadm.EtcdFolder(h, c.Inventory) != ""
	claimed := state.Cluster != ""
	wipes := !state.Fresh() || claimed && h.InKubernetes()
	abort := func(ctx context.Context) error { return kubeadm.Abort(ctx, h) }
	return engine.Sequence{
		backups.Remove(h),
		resource.If(wipes, wipeNode(c, h, state.EtcdData)),
		resource.If(!wipes && claimed, quietTask("shell steps", abort, nil)),
		userfiles.Remove(h),
		auditd.Rules(h, none),
		routed.Remove(h),
		balancer.Stop(h),
		system.Hosts(h, none),
		system.Undo(h),
		system.Release(h),
		egress.Authorities(h, none),
		containerd.ForgetAccess(h),
		resource.If(wipes || claimed, &engine.Task{
			Change: engine.Change{
				Op: engine.Delete, Kind: "records", Name: layout.State, Summary: "release the host from " + c.Inventory.Name,
			},
			Do: func(ctx context.Context) error {
				return h.Do(ctx, host.TreeScript("release", releaseScript, layout.State))
			},
			Verify: gone(h, layout.State+"/cluster"),
		}),
	}
}

func wipeNode(c *cluster.Cluster, h *host.Host, withEtcd bool) engine.Action {
	change := engine.Change{
		Op: engine.Delete, Kind: "node", Name: h.Name,
		Summary: "stop the kubelet and all pods; delete their local data and the node's certificates",
	}
	if withEtcd {
		change.Summary = "stop the kubelet and all pods; delete their local data, etcd's data and the cluster's keys"
	}
	wipe := func(ctx context.Context) error {
		if err := engine.Converge(ctx, c.Claim(h)); err != nil { // an adopted host has none yet
			return err
		}
		if err := h.Write(ctx, observe.ResettingPath, 0o644, h.Name+"\n"); err != nil {
			return err
		}
		if err := kubeadm.Abort(ctx, h); err != nil {
			return err
		}
		if err := kubeadm.Clear(ctx, h, c.Inventory); err != nil {
			return err
		}
		return h.Do(ctx, host.TreeScript("reset node", resetNodeScript, layout.Patches))
	}
	// The CA's file may stay, as that of an external etcd.
	return &engine.Task{Change: change, Do: wipe, Verify: gone(h, layout.KubeletConf, layout.AdminConf)}
}
