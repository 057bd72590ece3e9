package procedures

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/auditd"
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
	"installer/internal/kubeadmconfig"
	"installer/internal/kubeconfig"
	"installer/internal/preflight"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed reset_node.sh
var resetNodeScript string

// resettingPath names the node that a host was, from the start of its reset to the end: its CA is among the first things to go.
const resettingPath = remote.StateDir + "/resetting"

// The records that stay describe what stays on the host. The claim goes last: while it is there, a rerun knows of work to do.
const releaseScript = `
empty_tree "$1" -path ./downloads -o -path ./sysctl-originals -o -path ./owned -o -path ./format \
	-o -path ./plugin-originals -o -path ./cluster -o -path ./resetting
rm -f "$1/resetting" "$1/cluster"`

// Reset returns every host to a state that installs again. It needs nothing of the cluster, which may be broken or
// half made, but takes a backup if the cluster can give one.
func Reset(ctx context.Context, c *cluster.Cluster, kubeconfigPath string) (*Procedure, error) {
	if err := refuse(preflight.Strangers(c)); err != nil {
		return nil, err
	}
	graph := &engine.Graph{}
	saved := graph.Add("backup", "", lastBackup(ctx, c))
	var resets []*engine.Step
	for _, h := range c.Hosts {
		warnOfOtherEtcd(ctx, c.Inventory, h)
		resets = append(resets, graph.Add("reset", h.Name, resetHost(c, h), saved))
	}
	if name := c.Inventory.Name; kubeconfig.Lists(kubeconfigPath, name) {
		graph.Add("kubeconfig", "", warning(kubeconfigPath+" still has the entry "+name+", whose cluster is gone; the next `installer install` replaces it"), resets...)
	}
	failAbsent(graph, c.Absent, "not reset")
	return &Procedure{Graph: graph}, nil
}

func warnOfOtherEtcd(ctx context.Context, inv *inventory.Cluster, h *host.Host) {
	for _, folder := range slices.Compact(slices.Sorted(slices.Values(h.Facts.EtcdFolders))) {
		if folder != kubeadm.EtcdFolder(h, inv) {
			engine.Warn(ctx, "%s keeps the etcd data in %s, since nothing shows that it is this cluster's", h.Name, folder)
		}
	}
}

// resetHost takes from a host all that makes it part of a cluster. Programs, packages, images and kernel settings stay.
func resetHost(c *cluster.Cluster, h *host.Host) engine.Action {
	state := h.Facts.State
	state.EtcdData = kubeadm.EtcdFolder(h, c.Inventory) != ""
	wipes := !state.Fresh() || state.Cluster != "" && h.InKubernetes()
	wipe := engine.Change{
		Op: engine.Delete, Kind: "node", Name: h.Name,
		Summary: "stop the kubelet and all pods; delete their local data and the node's certificates",
	}
	if state.EtcdData {
		wipe.Summary = "stop the kubelet and all pods; delete their local data, etcd's data and the cluster's keys"
	}
	return engine.Sequence{
		resource.If(wipes, resource.Once(wipe, func(ctx context.Context) error {
			return inOrder(
				func() error { return engine.Converge(ctx, c.Claim(h)) }, // an adopted host has none yet
				func() error { return h.Write(ctx, resettingPath, 0o644, h.Name+"\n") },
				func() error { return kubeadm.Abort(ctx, h) },
				func() error { return kubeadm.Clear(ctx, h, c.Inventory) },
				func() error {
					return h.Do(ctx, host.TreeScript("reset node", resetNodeScript, kubeadmconfig.PatchesDir))
				},
			)
		})),
		resource.If(!wipes && state.Cluster != "", wait("shell steps", func(ctx context.Context) error { return kubeadm.Abort(ctx, h) })),
		userfiles.Remove(h),
		auditd.Rules(h, &inventory.Cluster{}),
		routed.Remove(h),
		balancer.Stop(h),
		system.Hosts(h, &inventory.Cluster{}),
		system.Undo(h),
		system.Release(h),
		egress.Authorities(h, &inventory.Cluster{}),
		containerd.ForgetAccess(h),
		resource.If(wipes || state.Cluster != "", resource.Once(
			engine.Change{Op: engine.Delete, Kind: "records", Name: remote.StateDir, Summary: "release the host from " + c.Inventory.Name},
			func(ctx context.Context) error {
				return h.Do(ctx, host.TreeScript("release", releaseScript, remote.StateDir))
			},
		)),
	}
}

// failAbsent makes a run fail for the nodes that do not answer, without holding up the others.
func failAbsent(graph *engine.Graph, nodes []cluster.Absent, outcome string) {
	for _, absent := range nodes {
		change := engine.Change{Kind: "host", Name: absent.Name, Summary: outcome + ": " + absent.Err.Error()}
		graph.Add("connect", absent.Name, resource.Once(change, func(context.Context) error { return fmt.Errorf("%s: %w", outcome, absent.Err) }))
	}
}
