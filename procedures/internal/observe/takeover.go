package observe

import (
	"context"
	"maps"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/settings"
	"installer/internal/component/system"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/resource"
)

// readInherited finds what a cluster of another tool's must keep. It comes before the inventory is laid over that.
func (s *Snapshot) readInherited(ctx context.Context, stored settings.Stored) (err error) {
	if !stored.Inherited {
		return nil
	}
	planes := cluster.Filter(s.ControlPlanes(), func(h *host.Host) bool { return h.Facts.State.Inherited })
	first := !stored.Applied() && s.Live != nil
	s.inherited, err = cluster.Gather(ctx, planes, func(ctx context.Context, h *host.Host) (p inheritedPlane, err error) {
		if p.patches, err = controlplane.TheirPatches(ctx, h); err == nil && first {
			err = p.readEdits(ctx, h, stored.Cluster)
		}
		return p, err
	})
	if err == nil && first {
		s.Takeover = &settings.Takeover{Found: s.sharedEdits(planes, stored.Cluster)}
		s.inherited, err = cluster.Gather(ctx, planes, func(ctx context.Context, h *host.Host) (inheritedPlane, error) {
			return s.inherited[h.Name].withPatches(ctx, h, stored.After(s.Takeover).Cluster)
		})
	}
	if err != nil {
		return err
	}
	listed, err := system.InHostsFile(ctx, s.ControlPlanes()[0], s.Inventory.Name)
	s.keepNames(!listed)
	return err
}

// inherit gives the restore of a cluster that another tool made none of our defaults either.
func (r *Restore) inherit(ctx context.Context) error {
	mark, planes := r.Backup.File(layout.Inherited), r.With(inventory.ControlPlane)
	inDNS := mark == markWithDNS
	if i := slices.IndexFunc(planes, func(h *host.Host) bool { return h.Facts.State.Inherited }); mark == "" && i < 0 {
		return nil
	} else if mark == "" { // the backup is from before the first apply
		listed, err := system.InHostsFile(ctx, planes[i], r.Inventory.Name)
		if inDNS = !listed; err != nil {
			return err
		}
	}
	r.inherited = map[string]inheritedPlane{}
	r.Inventory = settings.Stored{Cluster: r.Config, Kubelet: r.Kubelet, Inherited: true}.KeepLiveValues(r.Inventory)
	r.keepNames(inDNS)
	return nil
}

// The texts of layout.Inherited.
const markWithDNS, markWithHosts = "names: dns\n", "names: hosts\n"

// InheritedMark returns that file, if the cluster's control planes are to have it.
func (s *Snapshot) InheritedMark() []resource.File {
	switch {
	case !s.Inherited():
		return nil
	case s.namesInDNS:
		return []resource.File{{Path: layout.Inherited, Content: markWithDNS}}
	}
	return []resource.File{{Path: layout.Inherited, Content: markWithHosts}}
}

// keepNames leaves our generated names out of /etc/hosts where they would hide what DNS says.
func (s *Snapshot) keepNames(inDNS bool) {
	if s.namesInDNS = inDNS; !inDNS {
		return
	}
	inv := *s.Inventory
	inv.Services.EtcHosts = map[string][]string{}
	for address, names := range s.Inventory.Services.EtcHosts {
		inv.Services.EtcHosts[address] = slices.DeleteFunc(slices.Clone(names), func(name string) bool {
			return !inv.SetByUser["services.etc_hosts."+address+"."+name]
		})
	}
	s.Inventory = &inv
}

// Labels returns those of a host's Node. An inherited worker does not get our default one.
func (s *Snapshot) Labels(h *host.Host) map[string]string {
	const label = "node-role.kubernetes.io/worker"
	if !h.Facts.State.Inherited || s.Inventory.Services.CoreDNS.Corefile != "" { // its pods select that label
		return h.Labels
	}
	i := slices.IndexFunc(s.Inventory.Nodes, func(node inventory.Node) bool { return node.Name == h.Name })
	labels := maps.Clone(h.Labels)
	if !s.Inventory.MentionsLabel(i, label) {
		delete(labels, label)
	}
	return labels
}
