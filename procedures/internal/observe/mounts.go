package observe

import (
	"context"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/settings"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
)

// keepMounts adds no volume for a flag's file that every control plane already has by a patch of the user's or,
// on a cluster that we have never applied to, by its manifest. On our own, such an edit is drift and will go.
func (s *Snapshot) keepMounts(ctx context.Context, stored settings.Stored) error {
	members := cluster.Members(s.ControlPlanes())
	if !slices.ContainsFunc(members, func(h *host.Host) bool { return kubeadmconfig.MountsFiles(s.Inventory, h.Node) }) {
		return nil
	}
	type manifests = map[string]controlplane.Manifest
	staying, err := cluster.Gather(ctx, members, func(ctx context.Context, h *host.Host) (manifests, error) {
		if !stored.Applied() {
			return controlplane.Live(ctx, h)
		}
		return controlplane.Render(ctx, h, controlplane.AsStored(h, stored.Cluster))
	})
	if err != nil {
		return err
	}
	for _, component := range kubeadmconfig.Components() {
		configured := stored.Cluster.Mounts(component) // KeepLiveValues knows which of these stay
		mounts := slices.DeleteFunc(staying[members[0].Name][component.Name].MountPaths(), func(mount string) bool {
			return slices.Contains(configured, mount) || slices.ContainsFunc(members, func(h *host.Host) bool {
				return !slices.Contains(staying[h.Name][component.Name].MountPaths(), mount)
			})
		})
		s.Inventory = kubeadmconfig.KeepMounts(s.Inventory, component, mounts)
	}
	return nil
}
