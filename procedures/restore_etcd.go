package procedures

import (
	"cmp"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/component/settings"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// etcdToPin returns the tag of the etcd that wrote a snapshot, if the one that kubeadm would deploy cannot read it.
// etcd runs ahead of Kubernetes in the middle of an upgrade, and after a pin has been removed.
func etcdToPin(archive *backup.Archive) (string, error) {
	tags, _ := catalog.TagsOf(archive.Version)
	usual := cmp.Or(storedEtcdTag(archive), tags.Etcd)
	if catalog.EtcdReads(usual, archive.EtcdVersion) {
		return "", nil
	}
	if misfit := catalog.EtcdMisfit(archive.Version.Minor, archive.EtcdVersion); misfit != "" {
		return "", diag.Refuse("%s cannot be restored: it is of Kubernetes %s, whose etcd %s cannot read a snapshot of etcd %s, and %s",
			archive.Path, archive.Version, usual, archive.EtcdVersion, misfit)
	}
	return cmp.Or(archive.EtcdTag, catalog.EtcdTagFor(archive.EtcdVersion)), nil
}

func storedEtcdTag(archive *backup.Archive) string {
	stored, _ := kubeadmconfig.ParseCluster(archive.ClusterConfiguration) // readSettings refuses one that is invalid
	return stored.Get("etcd", "local", "imageTag")
}

// pinEtcd puts that tag in the configuration, where the control planes that join find it too.
func (r *restoration) pinEtcd() (err error) {
	if r.archive.EtcdVersion == "" { // the first release did not record it
		if r.archive.EtcdVersion, err = r.archive.StorageVersion(); err != nil {
			return diag.Refuse("reading etcd's version from the backup: %w", err)
		}
	}
	if r.pinnedEtcd, err = etcdToPin(r.archive); r.pinnedEtcd != "" {
		overlay.Set(r.config.Document, r.pinnedEtcd, "etcd", "local", "imageTag")
	}
	return err
}

// unpinEtcd adds the step that takes it out once they have joined, or it would hold etcd back in every later upgrade.
// The members stay as they are, since nothing moves etcd to an older version.
func (r *restoration) unpinEtcd() {
	if r.pinnedEtcd == "" {
		return
	}
	var planes []*engine.Step
	for _, step := range r.Steps {
		if step.Name == "copy of the settings" {
			planes = append(planes, step)
		}
	}
	r.Add("unpin etcd", "", settings.SetEtcdTag(r.API, storedEtcdTag(r.archive)), planes...)
}
