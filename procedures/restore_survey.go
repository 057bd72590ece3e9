package procedures

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/kubeadm"
	"installer/internal/component/settings"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/preflight"
)

// Restorable refuses a backup that the inventory's cluster cannot be restored from. It needs no host.
func Restorable(archive *backup.Archive, inv *inventory.Cluster) error {
	if archive.Cluster != inv.Name {
		return diag.Refuse("%s is a backup of the cluster %s, and the inventory's cluster_name is %s", archive.Path, archive.Cluster, inv.Name)
	}
	if stored, _ := kubeadmconfig.ParseCluster(archive.ClusterConfiguration); stored.ExternalEtcd() || inv.ExternalEtcd() != nil {
		return diag.Refuse("restore does not write to an external etcd (services.kubeadm.etcd.external); take the snapshot out with `tar -xzf %s etcd.db`, "+
			"stop the API servers, restore it on each member with `etcdutl snapshot restore`, then start them again", archive.Path)
	}
	if missing := missingAuthorities(archive.Contents); len(missing) > 0 {
		return diag.Refuse("%s cannot be restored: it lacks %s, so no certificates can be issued", archive.Path, strings.Join(missing, ", "))
	}
	_, err := etcdToPin(archive)
	return err
}

// survey finds every reason not to start. It asks nothing of the cluster, which may be gone.
func (r *restoration) survey(ctx context.Context) error {
	if err := r.adoptBackup(); err != nil {
		return err
	}
	report := r.checkHosts()
	report.Merge(preflight.Hosts(ctx, r.Inventory, r.Hosts))
	report.Merge(preflight.Runtimes(ctx, r.Inventory, cluster.Filter(r.Hosts, func(h *host.Host) bool { return !h.Facts.Has("containerd") })))
	if err := settle(ctx, report); err != nil {
		return err
	}
	if err := r.findSetUp(ctx); err != nil {
		return err
	}
	return r.findLosses(ctx)
}

// findLosses looks for a cluster on the hosts that has the backup's name and is another one.
func (r *restoration) findLosses(ctx context.Context) error {
	ca := r.archive.File(backup.CAPath)
	suspects := cluster.Filter(r.Nodes(), func(h *host.Host) bool {
		return h.Facts.State.CA != "" && h.Facts.State.CA != host.CADigest(ca)
	})
	found, err := cluster.Gather(ctx, suspects, func(ctx context.Context, h *host.Host) (string, error) {
		return h.ReadFile(ctx, backup.CAPath)
	})
	if err != nil {
		return err
	}
	// A file that a power cut has emptied is no sign of another cluster.
	others := cluster.Filter(suspects, func(h *host.Host) bool { return found[h.Name] != "" && !backup.SameCA(found[h.Name], ca) })
	if len(others) > 0 {
		r.losses = []string{fmt.Sprintf("the cluster on %s is replaced by another of the same name: its CA is not the one in %s",
			strings.Join(cluster.Names(others), ", "), r.archive.Path)}
	}
	return nil
}

// adoptBackup moves the inventory to the backup's version.
func (r *restoration) adoptBackup() error {
	inv, version := r.Inventory, r.archive.Version
	if err := Restorable(r.archive, inv); err != nil {
		return err
	}
	r.staleVersion = inv.Version != version && inv.SetByUser[versionKey] && (!inv.BareMinor || inv.Version.Minor != version.Minor)
	if err := r.Use(version); err != nil {
		return diag.Refuse("the backup is of %s, and the inventory does not fit that version:\n%s", version, err.Error())
	}
	if err := r.readSettings(); err != nil {
		return err
	}
	return r.pinEtcd()
}

// readSettings takes the backup's configuration, in a form that its version's kubeadm accepts.
func (r *restoration) readSettings() error {
	stored, invalid := kubeadmconfig.ParseCluster(r.archive.ClusterConfiguration)
	kubelet, err := overlay.Parse(r.archive.KubeletConfiguration)
	if err := errors.Join(invalid, err); err != nil {
		return diag.Refuse("%s cannot be restored: %w", r.archive.Path, err)
	}
	if _, refusals := (settings.Stored{Cluster: stored}).Wanted(r.Inventory); len(refusals) > 0 {
		return diag.Refuse("the inventory does not fit the cluster in %s:\n%s", r.archive.Path, strings.Join(refusals, "\n"))
	}
	minor := r.archive.Version.Minor
	r.kubelet, r.config = kubelet, stored.At(r.archive.Version)
	r.config.API = catalog.Of(minor).KubeadmAPI
	maps.DeleteFunc(overlay.Get[overlay.Document](r.config.Document, "featureGates"), func(gate string, _ any) bool { return !catalog.KnowsGate(minor, gate) })

	// Rebuilt hosts may have new addresses, which the local kubeconfig must be able to use.
	names := overlay.Get[[]any](r.config.Document, "apiServer", "certSANs")
	for _, name := range kubeadmconfig.FromInventory(r.Inventory).SANs() {
		if !slices.Contains(r.config.SANs(), name) {
			names = append(names, name)
			overlay.Set(r.config.Document, names, "apiServer", "certSANs")
		}
	}
	return nil
}

// checkHosts accepts a host in any state of repair, as long as what it holds is this cluster's.
func (r *restoration) checkHosts() (report preflight.Report) {
	for _, absent := range r.Absent {
		if absent.Is(inventory.ControlPlane) {
			report.Problem(absent.Name, absent.Err.Error(), "a restore must stop every control plane; if this one is lost for good, take it out of the inventory")
		} else if absent.InKubernetes() {
			report.Warning(absent.Name, "does not answer, so it keeps its pods and its version", "once it is back, run `installer remove-node "+absent.Name+"`, then `installer apply`")
		}
	}
	ca := host.CADigest(r.archive.File(backup.CAPath))
	for _, h := range r.Hosts {
		const clearIt = "check the address; if that cluster may go, run `kubeadm reset` on the host"
		switch state := h.Facts.State; {
		case state.Fresh() && cmp.Or(state.Format, cluster.StateFormat) == cluster.StateFormat: // another cluster's claim on an empty host is no obstacle
		case report.Foreign(h, r.Inventory.Name):
		case state.Cluster == "" && state.CA != ca && state.Joining != kubeadm.Restoring:
			report.Problem(h.Name, "holds a cluster that the installer did not make, and whose CA is not the backup's", clearIt)
		case !h.InKubernetes():
			report.Problem(h.Name, "is a Kubernetes node, but has only the balancer role", "give it its roles back, or run `installer remove-node "+h.Name+"`")
		}
	}
	if r.config.Endpoint() == "" && len(r.With(inventory.ControlPlane)) > 1 {
		report.Problem("", "the backup's cluster has no controlPlaneEndpoint, so it can have only one control plane", "")
	}
	for _, name := range r.archive.Nodes {
		if !slices.ContainsFunc(r.Inventory.Nodes, func(node inventory.Node) bool { return node.Name == name }) {
			report.Warning(name, "is in the backup but not in the inventory", "make sure that it is switched off; `installer remove-node "+name+"` removes its Node afterwards")
		}
	}
	return report
}

// refuseUnfinishedRestore keeps other procedures from making a cluster of what a restore has half taken apart.
func refuseUnfinishedRestore(c *cluster.Cluster) error {
	stopped := cluster.Filter(c.Hosts, func(h *host.Host) bool { return h.Facts.State.Joining == kubeadm.Restoring })
	if len(stopped) == 0 {
		return nil
	}
	return diag.Refuse("a restore is unfinished on %s; run `installer restore` again, or give up those nodes with `installer remove-node` or all with `installer reset`",
		strings.Join(cluster.Names(stopped), ", "))
}

// restorePreview is what a restore shows before it asks.
type restorePreview struct {
	Backup string `json:"backup"`
	backup.Info
	// Stopped are the nodes that hold a cluster now, and Fresh the others.
	Stopped  []string `json:"stopped"`
	Fresh    []string `json:"fresh"`
	First    string   `json:"first"`
	Hooks    hookList `json:"hooks,omitempty"`
	SetAside string   `json:"setAside"`
	// Etcd is its image's tag, if that is not the one that the backup's settings lead to.
	Etcd string `json:"etcd,omitempty"`
	// Rewrites is the inventory's file, if its version changes.
	Rewrites string `json:"rewrites,omitempty"`
}

func (r *restoration) preview() restorePreview {
	preview := restorePreview{
		Backup: r.archive.Path, Info: r.archive.Info, First: r.founder.Name, SetAside: r.folder, Hooks: listHooks(r.Inventory), Etcd: r.pinnedEtcd,
		Stopped: cluster.Names(cluster.Filter(r.Nodes(), func(h *host.Host) bool { return !h.Facts.State.Fresh() })),
		Fresh:   cluster.Names(cluster.Filter(r.Nodes(), func(h *host.Host) bool { return h.Facts.State.Fresh() })),
	}
	if r.staleVersion {
		preview.Rewrites = r.Path
	}
	return preview
}

func (p restorePreview) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Restore %s to %s, at Kubernetes %s, from %s\n", p.Cluster, p.Time.Format(time.RFC3339), p.Version, p.Backup)
	if len(p.Stopped) > 0 {
		fmt.Fprintf(&text, "  stop the API and every pod on %s; later changes and emptyDir volumes are lost\n", strings.Join(p.Stopped, ", "))
		fmt.Fprintf(&text, "  set the old etcd data and /etc/kubernetes aside in %s\n", p.SetAside)
	}
	if len(p.Fresh) > 0 {
		fmt.Fprintf(&text, "  set up %s anew\n", strings.Join(p.Fresh, ", "))
	}
	fmt.Fprintf(&text, "  start %s from the snapshot, then join every other node to it\n", p.First)
	if p.Etcd != "" {
		fmt.Fprintf(&text, "  run etcd %s, as the cluster did, since the one of %s cannot read the snapshot\n", p.Etcd, p.Version)
	}
	text.WriteString(p.Hooks.String())
	if p.Rewrites != "" {
		fmt.Fprintf(&text, "  write %s into %s\n", p.Version, p.Rewrites)
	}
	return text.String()
}
