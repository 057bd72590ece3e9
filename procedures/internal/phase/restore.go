package phase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/component/kubeadm"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/procedures/internal/observe"
)

// BeginRestore returns the graph of a restore. The settings stay the backup's: where the inventory differs is for
// plan and apply.
func BeginRestore(seen *observe.Restore) *Graph {
	g := NewGraph(seen.Snapshot)
	g.keepsSettings.Store(true)
	if len(seen.Former.ControlPlanes()) > 0 {
		return g
	}
	// Nothing else would keep an install from creating an empty cluster after an interruption.
	for _, h := range g.With(inventory.ControlPlane) {
		begin := func(ctx context.Context) error { return kubeadm.BeginRestore(ctx, h) }
		g.Add("begin", h.Name, quietTask("record", begin, marked(h)))
	}
	return g
}

// marked is the postcondition that only a restore may make a host a member again.
func marked(h *host.Host) func(context.Context) error {
	return func(ctx context.Context) error {
		state, err := kubeadm.ReadState(h)(ctx)
		if err == nil && state.Joining != host.Restoring {
			return errors.New("the host has no record of the restore")
		}
		return err
	}
}

const stopStep = "stop and set aside"

// StopNodes returns the hosts with each node's stop as the end of its preparation. Nothing stops until every control
// plane is prepared and the snapshot has been unpacked.
func StopNodes(g *Graph, seen *observe.Restore, hosts *Hosts, endpoint *engine.Step) *Hosts {
	first := g.InitNode
	needs := []*engine.Step{endpoint, g.Add("unpack snapshot", first.Name, unpack(seen, first), hosts.Prepared[first])}
	for _, h := range g.With(inventory.ControlPlane) {
		needs = append(needs, hosts.Prepared[h])
	}
	committed := g.Barrier("ready to stop", needs...)
	stopped := &Hosts{Prepared: map[*host.Host]*engine.Step{}}
	for _, h := range g.Nodes() {
		stopped.Prepared[h] = g.Add(stopStep, h.Name, stop(seen, h), committed, hosts.Prepared[h])
	}
	return stopped
}

func unpack(seen *observe.Restore, h *host.Host) engine.Action {
	// Nothing stops before this step, and its check cannot fail, so a plan always has the losses.
	change := engine.Change{Op: engine.Add, Kind: "snapshot", Name: "etcd", Summary: "unpack", Losses: seen.Losses}
	do := func(ctx context.Context) error {
		source := seen.ManifestSource(h)
		source.KeepPatches = seen.KeepsOurs(h, observe.PatchSections)
		manifests, err := controlplane.Render(ctx, h, source)
		if err != nil {
			return err
		}
		member, written := manifests[controlplane.Etcd], seen.Backup.EtcdVersion
		if !catalog.EtcdReads(member.Tag(), written) { // a patch may have changed the image
			return fmt.Errorf("kubeadm and its patches give etcd %s, which cannot read a snapshot of etcd %s",
				member.Tag(), written)
		}
		snapshot, err := seen.Backup.Snapshot()
		if err != nil {
			return err
		}
		return etcd.Stage(ctx, h, snapshot, etcd.Seed{
			Image: containerd.FullName(member.Image()), Tag: member.Tag(), Age: time.Since(seen.Backup.Time),
			Name: member.Flag("name"), PeerURL: member.Flag("initial-advertise-peer-urls"),
		})
	}
	return &engine.Task{Change: change, Do: do, Verify: func(ctx context.Context) error { return etcd.Staged(ctx, h) }}
}

// stop leaves a node with no pod and nothing of a cluster, but for the backup's files on a control plane.
func stop(seen *observe.Restore, h *host.Host) engine.Action {
	former := seen.Former.Host(h.Name)
	do := func(ctx context.Context) error {
		if err := setAside(ctx, seen, h, kubeadm.EtcdFolder(former, seen.Inventory)); err != nil {
			return err
		}
		return forgetCluster(ctx, h, seen.Inventory)
	}
	return &engine.Task{Change: describeStop(former), Do: do, Verify: func(ctx context.Context) error {
		return errors.Join(marked(h)(ctx), gone(h, layout.KubeletConf)(ctx))
	}}
}

func setAside(ctx context.Context, seen *observe.Restore, h *host.Host, formerData string) error {
	var files []backup.File
	var outside []string
	data := kubeadm.EtcdFolders{Former: formerData}
	if h.Is(inventory.ControlPlane) {
		files, data.Next = seen.Files, etcdDataDir(seen.Config)
	}
	for _, file := range files {
		if !strings.HasPrefix(file.Path, layout.Kubernetes+"/") {
			outside = append(outside, file.Path)
		}
	}
	if err := etcd.AwaitRestore(ctx, h); err != nil {
		return err
	}
	saved, err := kubeadm.SetAside(ctx, h, seen.Folder, data, outside...)
	if saved && h.Is(inventory.ControlPlane) {
		engine.Notice(ctx, "the old etcd data and %s are in %s", layout.Kubernetes, seen.Folder)
	}
	for i := 0; err == nil && i < len(files); i++ {
		err = h.Write(ctx, files[i].Path, files[i].Mode, files[i].Content)
	}
	return err
}

func describeStop(h *host.Host) engine.Change {
	change := engine.Change{Op: engine.Delete, Kind: "node", Name: h.Name}
	switch fresh, isControlPlane := h.Facts.State.Fresh(), h.Is(inventory.ControlPlane); {
	case fresh && isControlPlane:
		change.Op, change.Summary = engine.Add, "place the backup's keys"
	case fresh:
		change.Op, change.Quiet = engine.Add, true
	case isControlPlane:
		change.Summary = "stop the API and all pods; delete their local data; set etcd's data and the keys aside"
		change.PausesAPI = true
	default:
		change.Summary = "stop all pods; delete their local data and the node's certificates"
	}
	return change
}

func etcdDataDir(config kubeadmconfig.Cluster) string {
	return cmp.Or(config.Get("etcd", "local", "dataDir"), layout.EtcdData)
}
