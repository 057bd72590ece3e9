package observe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"installer/internal/backup"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/preflight"
)

// Restore is what a restore starts from. Its Snapshot has the nodes as they will be once they are stopped.
type Restore struct {
	*Snapshot
	// Former has the hosts as they are now.
	Former *cluster.Cluster
	// Folder is where each node's old state goes.
	Folder string
	// Kubelet is the backup's KubeletConfiguration.
	Kubelet overlay.Document
	// StaleVersion says that the inventory's file names another version than the backup's.
	StaleVersion bool
	// PinnedEtcd is the tag that takes the place of kubeadm's choice, if any.
	PinnedEtcd string
	Losses     []string
	// Files are those that each control plane gets.
	Files []backup.File

	since ancestry
}

// Restorable refuses a backup that the inventory's cluster cannot be restored from. It needs no host.
func Restorable(archive *backup.Archive, inv *inventory.Cluster) error {
	if archive.Cluster != inv.Name {
		return diag.Refuse("%s is a backup of the cluster %s, and the inventory's cluster_name is %s",
			archive.Path, archive.Cluster, inv.Name)
	}
	stored, _ := kubeadmconfig.ParseCluster(archive.ClusterConfiguration) // readSettings refuses one that is invalid
	if stored.ExternalEtcd() || inv.ExternalEtcd() != nil {
		unpack := "tar -xzf " + archive.Path + " etcd.db"
		if archive.Encrypted {
			unpack = "age -d -i KEYFILE " + archive.Path + " | tar -xz etcd.db"
		}
		return diag.Refuse("restore does not write to an external etcd (services.kubeadm.etcd.external); take the snapshot "+
			"out with `%s`, stop the API servers, restore it on each member with `etcdutl snapshot restore`, "+
			"then start them again", unpack)
	}
	if missing := missingAuthorities(archive.Contents); len(missing) > 0 {
		return diag.Refuse("%s cannot be restored: it lacks %s, so no certificates can be issued",
			archive.Path, strings.Join(missing, ", "))
	}
	if _, err := archive.FilesToPlace(); err != nil {
		return backup.Unfit(archive.Path, err)
	}
	_, err := etcdToPin(archive)
	return err
}

// ForRestore asks nothing of the cluster, which may be gone.
func ForRestore(ctx context.Context, c *cluster.Cluster, archive *backup.Archive) (*Restore, error) {
	r := &Restore{
		Snapshot: &Snapshot{Cluster: c, Backup: archive}, Former: c,
		Folder: layout.SetAside + "/" + time.Now().UTC().Format(TimeInName),
	}
	if err := r.adoptBackup(); err != nil {
		return nil, err
	}
	if err := errors.Join(r.inherit(ctx), r.traceAncestry(ctx)); err != nil {
		return nil, err
	}
	report := r.checkHosts()
	report.Merge(preflight.Hosts(ctx, r.Inventory, r.Hosts))
	lackRuntime := cluster.Filter(r.Hosts, func(h *host.Host) bool { return !h.Facts.Has("containerd") })
	report.Merge(preflight.Runtimes(ctx, r.Inventory, lackRuntime))
	if err := report.Settle(ctx); err != nil {
		return nil, err
	}
	if err := errors.Join(r.findSetUp(ctx), r.findLosses(ctx)); err != nil {
		return nil, err
	}
	r.foreseeStop()
	return r, nil
}

func (r *Restore) foreseeStop() {
	r.Cluster = r.Former.Assuming(func(h *host.Host) host.State {
		if !h.InKubernetes() {
			return h.Facts.State
		}
		now := h.Facts.State
		return host.State{Format: now.Format, Cluster: now.Cluster, Inherited: now.Inherited, Joining: host.Restoring}
	})
	r.InitNode = r.With(inventory.ControlPlane)[0]
	r.foreseeResolvers()
}

// checkHosts accepts a host in any state of repair, as long as what it holds is this cluster's.
func (r *Restore) checkHosts() (report preflight.Report) {
	remove := func(name string) string { return "`installer remove-node " + name + "`" }
	for _, absent := range r.Absent {
		if absent.Is(inventory.ControlPlane) {
			report.Problem(absent.Name, absent.Err.Error(),
				"a restore must stop every control plane; if this one is lost for good, take it out of the inventory")
		} else if absent.InKubernetes() {
			report.Warning(absent.Name, "does not answer, so it keeps its pods and its version",
				"once it is back, run "+remove(absent.Name)+", then `installer apply`")
		}
	}
	for _, h := range r.Hosts {
		switch state := h.Facts.State; {
		case state.Fresh() && cmp.Or(state.Format, cluster.StateFormat) == cluster.StateFormat:
			// Another cluster's claim on an empty host is no obstacle.
		case report.Foreign(h, r.Inventory.Name):
		case state.Cluster == "" && !r.hasOurCA(h) && state.Joining != host.Restoring:
			report.Problem(h.Name, "holds a cluster that the installer did not make, and whose CA is not the backup's",
				"check the address; if that cluster may go, run `kubeadm reset` on the host")
		case !h.InKubernetes():
			report.Problem(h.Name, "is a Kubernetes node, but has only the balancer role",
				"give it its roles back, or run "+remove(h.Name))
		}
	}
	if r.Config.Endpoint() == "" && len(r.With(inventory.ControlPlane)) > 1 {
		report.Problem("", "the backup's cluster has no controlPlaneEndpoint, so it can have only one control plane", "")
	}
	for _, name := range r.Backup.Nodes {
		if !slices.ContainsFunc(r.Inventory.Nodes, func(node inventory.Node) bool { return node.Name == name }) {
			report.Warning(name, "is in the backup but not in the inventory",
				"make sure that it is switched off; "+remove(name)+" removes its Node afterwards")
		}
	}
	return report
}
