package host

import (
	"cmp"

	"installer/internal/inventory"
	"installer/internal/layout"
)

// OwnEtcdFolder returns the data folder of the etcd that kubeadm has made on the host for its cluster, or nothing.
// Data alone proves nothing, since any etcd may use the same folder. configured is the inventory's, if it names one.
func (h *Host) OwnEtcdFolder(configured string) string {
	facts, state, controlPlane := h.Facts, h.Facts.State, h.Is(inventory.ControlPlane)
	inCluster := state.CA != "" || state.Cluster != ""
	switch {
	case facts.EtcdPodFolder != "" && (state.AdminConf || controlPlane && inCluster):
		return facts.EtcdPodFolder
	case controlPlane && (state.Joining != "" || inCluster && facts.EtcdPeerKey): // the manifest is lost, or yet to come
		return cmp.Or(configured, layout.EtcdData)
	}
	return ""
}
