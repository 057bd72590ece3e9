package observe

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/component/settings"
	"installer/internal/diag"
	"installer/internal/endpoint"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// adoptBackup moves the inventory to the backup's version.
func (r *Restore) adoptBackup() error {
	version := r.Backup.Version
	if err := Restorable(r.Backup, r.Inventory); err != nil {
		return err
	}
	r.Files, _ = r.Backup.FilesToPlace() // Restorable has tried
	r.StaleVersion = namesAnother(r.Inventory, version)
	if err := r.Use(version); err != nil {
		return diag.Refuse("the backup is of %s, and the inventory does not fit that version:\n%s", version, err.Error())
	}
	if err := r.readSettings(); err != nil {
		return err
	}
	return r.pinEtcd()
}

// readSettings takes the backup's configuration, in a form that its version's kubeadm accepts.
func (r *Restore) readSettings() error {
	stored, invalid := kubeadmconfig.ParseCluster(r.Backup.ClusterConfiguration)
	kubelet, err := overlay.Parse(r.Backup.KubeletConfiguration)
	if err := errors.Join(invalid, err); err != nil {
		return diag.Refuse("%s cannot be restored: %w", r.Backup.Path, err)
	}
	if err := endpoint.RequireMode(r.Inventory, stored); err != nil {
		return err
	}
	if _, refusals := (settings.Stored{Cluster: stored}).Wanted(r.Inventory); len(refusals) > 0 {
		return diag.Refuse("the inventory does not fit the cluster in %s:\n%s", r.Backup.Path, strings.Join(refusals, "\n"))
	}
	minor := r.Backup.Version.Minor
	r.Kubelet, r.Config = kubelet, stored.At(r.Backup.Version)
	r.Config.API = catalog.Of(minor).KubeadmAPI
	maps.DeleteFunc(overlay.Get[overlay.Document](r.Config.Document, "featureGates"), func(gate string, _ any) bool {
		return !catalog.KnowsGate(minor, gate)
	})
	// Rebuilt hosts may have new addresses, which the local kubeconfig must be able to use.
	names := overlay.Get[[]any](r.Config.Document, "apiServer", "certSANs")
	for _, name := range kubeadmconfig.FromInventory(r.Inventory).SANs() {
		if !slices.Contains(r.Config.SANs(), name) {
			names = append(names, name)
			overlay.Set(r.Config.Document, names, "apiServer", "certSANs")
		}
	}
	return nil
}

// etcdToPin returns the tag of the etcd that wrote a snapshot, if the one that kubeadm would deploy cannot read it.
// etcd runs ahead of Kubernetes in the middle of an upgrade, and after a pin has been removed.
func etcdToPin(archive *backup.Archive) (string, error) {
	tags, _ := catalog.TagsOf(archive.Version)
	usual := cmp.Or(StoredEtcdTag(archive), tags.Etcd)
	if catalog.EtcdReads(usual, archive.EtcdVersion) {
		return "", nil
	}
	if misfit := catalog.EtcdMisfit(archive.Version.Minor, archive.EtcdVersion); misfit != "" {
		return "", diag.Refuse(
			"%s cannot be restored: it is of Kubernetes %s, whose etcd %s cannot read a snapshot of etcd %s, and %s",
			archive.Path, archive.Version, usual, archive.EtcdVersion, misfit)
	}
	return cmp.Or(archive.EtcdTag, catalog.EtcdTagFor(archive.EtcdVersion)), nil
}

// StoredEtcdTag returns the tag that the backup's cluster had pinned, if any.
func StoredEtcdTag(archive *backup.Archive) string {
	stored, _ := kubeadmconfig.ParseCluster(archive.ClusterConfiguration) // readSettings refuses one that is invalid
	return stored.Get("etcd", "local", "imageTag")
}

// pinEtcd puts that tag in the configuration, where the control planes that join find it too.
func (r *Restore) pinEtcd() (err error) {
	if r.Backup.EtcdVersion == "" { // the first release did not record it
		if r.Backup.EtcdVersion, err = r.Backup.StorageVersion(); err != nil {
			return diag.Refuse("reading etcd's version from the backup: %w", err)
		}
	}
	if r.PinnedEtcd, err = etcdToPin(r.Backup); r.PinnedEtcd != "" {
		overlay.Set(r.Config.Document, r.PinnedEtcd, "etcd", "local", "imageTag")
	}
	return err
}
