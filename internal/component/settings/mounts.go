package settings

import (
	"slices"

	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// keepLiveMounts adds no volume for a flag's file that one of the cluster's own extraVolumes already holds.
func (s Stored) keepLiveMounts(inv *inventory.Cluster) *inventory.Cluster {
	for _, component := range kubeadmconfig.Components() {
		var mounts []string
		path := slices.Concat(component.Path, []string{"extraVolumes"})
		for _, item := range foreignItems(path, s.Cluster.Document, s.applied[clusterEntry.configMap], inv.Services.Kubeadm) {
			volume, _ := item.(overlay.Document)
			mounts = append(mounts, overlay.Get[string](volume, "mountPath"))
		}
		if len(mounts) > 0 {
			inv = kubeadmconfig.KeepMounts(inv, component, mounts)
		}
	}
	return inv
}
