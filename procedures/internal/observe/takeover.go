package observe

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/settings"
	"installer/internal/component/system"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
)

// inheritedPlane is what an inherited control plane runs with, beyond the cluster's stored configuration.
type inheritedPlane struct {
	// patches are the operator's own, by name.
	patches map[string]string

	// The others are read only by a takeover.
	live map[string]controlplane.Manifest
	// edited names each component's flags that kubeadm would write otherwise, and found keeps the other edits.
	edited map[string][]string
	found  []kubeadmconfig.Patch
	names  []string // in the API server's certificate alone
}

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
	if err != nil {
		return err
	}
	if first {
		s.Takeover = &settings.Takeover{Found: s.sharedEdits(planes, stored.Cluster)}
	}
	return s.keepNames(ctx)
}

func (p *inheritedPlane) readEdits(ctx context.Context, h *host.Host, config kubeadmconfig.Cluster) (err error) {
	if p.live, err = controlplane.Live(ctx, h); err != nil {
		return err
	}
	if p.names, err = controlplane.OtherNames(ctx, h, config); err != nil || config.Rootless() {
		return err
	}
	source := controlplane.Source{Kubeadm: h.Path(layout.Kubeadm), Config: config, KeepPatches: true}
	rendered, err := controlplane.Render(ctx, h, source)
	p.edited = map[string][]string{}
	for _, component := range controlplane.Names() {
		if err != nil || p.live[component] == "" || rendered[component] == "" {
			continue
		}
		var patches []kubeadmconfig.Patch
		patches, err = p.live[component].EditsAsPatch(component, rendered[component])
		p.edited[component], p.found = p.live[component].FlagsThatDiffer(rendered[component]), append(p.found, patches...)
	}
	return err
}

// sharedEdits returns the edits that belong in the cluster's configuration: the flags that all control planes have
// alike, and the names in their certificates.
func (s *Snapshot) sharedEdits(planes []*host.Host, config kubeadmconfig.Cluster) overlay.Document {
	found := overlay.Document{}
	names := overlay.Get[[]any](config.Document, "apiServer", "certSANs")
	for _, h := range planes {
		plane := s.inherited[h.Name]
		for _, name := range plane.names {
			if !slices.Contains(names, any(name)) {
				names = append(slices.Clip(names), name)
				overlay.Set(found, names, "apiServer", "certSANs")
			}
		}
		for _, component := range kubeadmconfig.Components() {
			flags := plane.live[component.Name].Flags()
			for _, name := range plane.edited[component.Name] {
				differs := func(other *host.Host) bool {
					return !reflect.DeepEqual(s.inherited[other.Name].live[component.Name].Flags()[name], flags[name])
				}
				own := len(planes) == 1 && strings.Contains(overlay.Text(flags[name]), h.InternalAddress.String())
				_, repeated := flags[name].([]any) // v1beta3 cannot store that
				if !own && !slices.ContainsFunc(planes, differs) && (!repeated || config.API != "v1beta3") {
					overlay.Set(found, flags[name], slices.Concat(component.Path, []string{"extraArgs", name})...)
				}
			}
		}
	}
	return found
}

// keepNames leaves our generated names out of /etc/hosts, unless the cluster's name is resolved there already.
// They would hide what DNS says.
func (s *Snapshot) keepNames(ctx context.Context) error {
	listed, err := system.InHostsFile(ctx, s.ControlPlanes()[0], s.Inventory.Name)
	if err != nil || listed {
		return err
	}
	inv := *s.Inventory
	inv.Services.EtcHosts = maps.Clone(inv.Services.EtcHosts)
	maps.DeleteFunc(inv.Services.EtcHosts, func(address string, _ []string) bool {
		return !inv.SetByUser["services.etc_hosts."+address]
	})
	s.Inventory = &inv
	return nil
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
