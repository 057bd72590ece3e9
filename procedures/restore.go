package procedures

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/component/routed"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/remote"
	"installer/internal/resource"
)

// setAsideDir is outside remote.StateDir, so that nothing of ours ever deletes it.
const setAsideDir = "/var/lib/installer-set-aside"

// restoration is an install whose first control plane starts from a backup. Every other node joins it anew.
type restoration struct {
	*convergence
	archive *backup.Archive
	folder  string // where each node's old state goes

	// Set by survey.
	kubelet      overlay.Document
	staleVersion bool   // the inventory's file names another version than the backup's
	pinnedEtcd   string // the tag that takes the place of kubeadm's choice, if any
	losses       []string
	setUp        map[string]setUpHost // by name; empty unless the inventory lacks a value

	former map[*host.Host]formerNode
}

// formerNode is what a node held before the restore.
type formerNode struct {
	fresh      bool
	etcdFolder string
}

// Restore replaces a cluster's state with a backup's, at the backup's version, on the same hosts or on rebuilt ones.
func Restore(ctx context.Context, c *cluster.Cluster, archive *backup.Archive, kubeconfig string) (*Procedure, error) {
	r := &restoration{
		convergence: &convergence{Cluster: c, kubeconfig: kubeconfig},
		archive:     archive, folder: setAsideDir + "/" + time.Now().UTC().Format("20060102T150405Z"),
	}
	if err := r.survey(ctx); err != nil {
		return nil, err
	}
	return r.procedure(ctx), nil
}

func (r *restoration) procedure(ctx context.Context) *Procedure {
	planes := r.With(inventory.ControlPlane)
	r.restoring, r.founder, r.limits = r, planes[0], r.NewLimits(0)
	preview := r.preview()
	r.held.Store(true)               // the settings stay the backup's; where the inventory differs is for plan and apply
	if len(r.ControlPlanes()) == 0 { // nothing else would keep an install from founding an empty cluster after an interruption
		for _, h := range planes {
			r.Add("begin", h.Name, wait("record", func(ctx context.Context) error { return kubeadm.BeginRestore(ctx, h) }))
		}
	}
	// The graph is built for the nodes as it leaves them once they are stopped.
	r.former = map[*host.Host]formerNode{}
	for _, h := range r.Nodes() {
		r.former[h] = formerNode{h.Facts.State.Fresh(), kubeadm.EtcdFolder(h, r.Inventory)}
		h.Facts.State = host.State{Format: h.Facts.State.Format, Cluster: h.Facts.State.Cluster, Joining: kubeadm.Restoring}
		r.Exclude(h)
	}
	procedure := r.build(ctx)
	r.leaveSteps()
	r.unpinEtcd()
	procedure.Preview, procedure.StartsOver = preview, true
	return procedure
}

// found adds the steps from prepared hosts to a cluster of one node, and puts each node's stop among its preparations.
// Nothing stops until every control plane is prepared and the snapshot has been unpacked.
func (r *restoration) found(prepared map[*host.Host]*engine.Step, endpoint *engine.Step) *engine.Step {
	needs := []*engine.Step{endpoint, r.Add("unpack snapshot", r.founder.Name, r.stage(r.founder), prepared[r.founder])}
	for _, h := range r.With(inventory.ControlPlane) {
		needs = append(needs, prepared[h])
	}
	committed := r.Barrier("ready to stop", needs...)

	var planes, workers []*engine.Step
	for _, h := range r.Nodes() {
		prepared[h] = r.Add("stop and set aside", h.Name, r.stop(h), committed, prepared[h])
		if h.Is(inventory.ControlPlane) {
			planes = append(planes, prepared[h])
		} else {
			workers = append(workers, prepared[h])
		}
	}
	restored := r.Add("restore", r.founder.Name, kubeadm.WithHooks(r.founder, r.Inventory, kubeadm.OnInit, r.start(r.founder)), planes...).Following(workers...)
	if r.staleVersion {
		r.Add("cluster.yaml", "", writeVersion(r.Path, r.archive.Version), restored)
	}
	return restored
}

func (r *restoration) stage(h *host.Host) engine.Action {
	// Nothing stops before this step, and its check cannot fail, so a plan always has the losses.
	change := engine.Change{Op: engine.Add, Kind: "snapshot", Name: "etcd", Summary: "unpack", Losses: r.losses}
	return resource.Once(change, func(ctx context.Context) error {
		source := r.manifestSource(h)
		source.KeepPatches = r.leavesOurs(h, patchSections)
		manifests, err := controlplane.Render(ctx, h, source)
		if err != nil {
			return err
		}
		member := manifests[controlplane.Etcd]
		if !catalog.EtcdReads(member.Tag(), r.archive.EtcdVersion) { // a patch may have changed the image
			return fmt.Errorf("kubeadm and its patches give etcd %s, which cannot read a snapshot of etcd %s", member.Tag(), r.archive.EtcdVersion)
		}
		snapshot, err := r.archive.Snapshot()
		if err != nil {
			return err
		}
		return etcd.Stage(ctx, h, snapshot, etcd.Seed{
			Image: containerd.FullName(member.Image()), Tag: member.Tag(), Age: time.Since(r.archive.Time),
			Name: member.Flag("name"), PeerURL: member.Flag("initial-advertise-peer-urls"),
		})
	})
}

// stop leaves a node with no pod and nothing of a cluster, but for the backup's files on a control plane.
func (r *restoration) stop(h *host.Host) engine.Action {
	var files []backup.File
	var others []string
	data := kubeadm.EtcdFolders{Former: r.former[h].etcdFolder}
	if h.Is(inventory.ControlPlane) {
		files, data.Next = r.archive.Files, r.dataDir()
	}
	for _, file := range files {
		if !strings.HasPrefix(file.Path, "/etc/kubernetes/") {
			others = append(others, file.Path)
		}
	}
	return resource.Once(r.stopping(h), func(ctx context.Context) error {
		if err := etcd.AwaitRestore(ctx, h); err != nil {
			return err
		}
		saved, err := kubeadm.SetAside(ctx, h, r.folder, data, others...)
		if saved && h.Is(inventory.ControlPlane) {
			engine.Notice(ctx, "the old etcd data and /etc/kubernetes are in %s", r.folder)
		}
		if err != nil {
			return err
		}
		for _, file := range files {
			if err := h.Write(ctx, file.Path, file.Mode, file.Content); err != nil {
				return err
			}
		}
		return inOrder(
			func() error { return cluster.ForgetJournal(ctx, h) },
			func() error { return h.Do(ctx, host.RemoveTree(remote.StateDir+"/previous")) },
			// The restored Node may have another pod range than the bridge has.
			func() error {
				return engine.Converge(ctx, resource.If(r.Inventory.Plugins.Routed.Install, routed.Remove(h)))
			},
		)
	})
}

// stopping is what a plan shows of stop.
func (r *restoration) stopping(h *host.Host) engine.Change {
	change := engine.Change{Op: engine.Delete, Kind: "node", Name: h.Name}
	switch fresh, plane := r.former[h].fresh, h.Is(inventory.ControlPlane); {
	case fresh && plane:
		change.Op, change.Summary = engine.Add, "place the backup's keys"
	case fresh:
		change.Op, change.Quiet = engine.Add, true
	case plane:
		change.Summary = "stop the API and all pods; delete their local data; set etcd's data and the keys aside"
		change.PausesAPI = true
	default:
		change.Summary = "stop all pods; delete their local data and the node's certificates"
	}
	return change
}

func (r *restoration) start(h *host.Host) engine.Action {
	inv := *r.Inventory
	if len(r.kubelet) > 0 {
		inv.Services.Kubelet = r.kubelet
	}
	summary := "start the cluster from the backup, at " + inv.Version.String()
	change := engine.Change{Op: engine.Add, Kind: "node", Name: h.Name, Summary: summary}
	return resource.Once(change, func(ctx context.Context) error {
		return inOrder(
			func() error { return etcd.PlaceStaged(ctx, h, r.dataDir()) },
			func() error { return kubeadm.StartRestored(ctx, h, &inv, r.config) },
			func() error { return withJournal(ctx, h, kubelet.AwaitServing(ctx, h)) },
			func() error { return r.admitPlane(ctx, h) },
			func() error {
				return awaitEndpoint(ctx, h, cmp.Or(r.config.Endpoint(), kubeadmconfig.LocalAPI(h.Node)))
			},
			func() error { return kubeadm.CompleteRestored(ctx, h, &inv) },
			func() error { return kubeadm.Finish(ctx, h) },
		)
	})
}

// rejoin readies a stopped node's Node for its join. The object stays, with its labels, taints, cordon and pod range;
// kubeadm only insists that it is not Ready, which the node controller would take a while to notice.
func (r *restoration) rejoin(ctx context.Context, h *host.Host) error {
	return withAPI(ctx, r.Cluster, func(client *kube.Client) error {
		patch := overlay.Document{"status": overlay.Document{"conditions": []any{overlay.Document{
			"type": corev1.NodeReady, "status": corev1.ConditionUnknown, "lastTransitionTime": metav1.Now(),
			"reason": "Restored", "message": "the node has yet to join the restored cluster",
		}}}}
		text, err := json.Marshal(patch)
		if err == nil {
			_, err = client.CoreV1().Nodes().PatchStatus(ctx, h.Name, text)
		}
		if apierrors.IsNotFound(err) {
			return nil
		}
		return err
	})
}

func (r *restoration) dataDir() string {
	return cmp.Or(r.config.Get("etcd", "local", "dataDir"), "/var/lib/etcd")
}
