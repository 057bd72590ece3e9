package observe

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"installer/internal/component/controlplane"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// inheritedPlane is what an inherited control plane runs with, beyond the cluster's stored configuration.
type inheritedPlane struct {
	// patches are the operator's own, by name.
	patches map[string]string

	// The others are read only by a takeover. rendered is what kubeadm would write from the stored configuration.
	live, rendered map[string]controlplane.Manifest
	names          []string // in the API server's certificate alone
	// found keeps the edits that the cluster's configuration cannot hold.
	found []kubeadmconfig.Patch
}

func (p *inheritedPlane) readEdits(ctx context.Context, h *host.Host, config kubeadmconfig.Cluster) (err error) {
	if p.live, err = controlplane.Live(ctx, h); err != nil {
		return err
	}
	if p.names, err = controlplane.OtherNames(ctx, h, config); err != nil || config.Rootless() {
		p.rendered = p.live // such static Pods are neither checked nor changed
		return err
	}
	p.rendered, err = controlplane.Render(ctx, h, controlplane.AsStored(h, config))
	return err
}

// editedFlags names those that kubeadm would write otherwise.
func (p inheritedPlane) editedFlags(component string) []string {
	if p.live[component] == "" {
		return nil
	}
	return p.live[component].FlagsThatDiffer(p.rendered[component])
}

// withPatches finds the edits that are left once the configuration has the shared ones.
func (p inheritedPlane) withPatches(
	ctx context.Context, h *host.Host, config kubeadmconfig.Cluster,
) (inheritedPlane, error) {
	edited := slices.DeleteFunc(controlplane.Names(), func(component string) bool {
		return p.live[component] == "" || p.rendered[component] == "" || p.live[component].Means(p.rendered[component])
	})
	if len(edited) == 0 {
		return p, nil
	}
	rendered, err := controlplane.Render(ctx, h, controlplane.AsStored(h, config))
	for i := 0; err == nil && i < len(edited); i++ {
		var patches []kubeadmconfig.Patch
		patches, err = p.live[edited[i]].EditsAsPatch(edited[i], rendered[edited[i]])
		p.found = append(p.found, patches...)
	}
	return p, err
}

// sharedEdits returns the edits that belong in the cluster's configuration, where backups and new control planes find
// them: the flags, volumes and variables that all control planes have alike, and the names in their certificates.
func (s *Snapshot) sharedEdits(planes []*host.Host, config kubeadmconfig.Cluster) overlay.Document {
	found := overlay.Document{}
	extend := func(item any, path ...string) {
		list := overlay.Get[[]any](found, path...)
		if list == nil {
			list = slices.Clone(overlay.Get[[]any](config.Document, path...))
		}
		if !holds(list, item) {
			overlay.Set(found, append(list, item), path...)
		}
	}
	onAll := func(has func(inheritedPlane) bool) bool {
		return !slices.ContainsFunc(planes, func(h *host.Host) bool { return !has(s.inherited[h.Name]) })
	}
	for _, h := range planes {
		plane := s.inherited[h.Name]
		for _, name := range plane.names {
			extend(name, "apiServer", "certSANs")
		}
		for _, component := range kubeadmconfig.Components() {
			in := func(keys ...string) []string { return slices.Concat(component.Path, keys) }
			for _, name := range plane.editedFlags(component.Name) {
				value := plane.live[component.Name].Flags()[name]
				_, repeated := value.([]any) // v1beta3 cannot store that
				own := len(planes) == 1 && strings.Contains(overlay.Text(value), h.InternalAddress.String())
				alike := func(p inheritedPlane) bool { return reflect.DeepEqual(p.live[component.Name].Flags()[name], value) }
				if !own && onAll(alike) && (!repeated || config.API != "v1beta3") {
					overlay.Set(found, value, in("extraArgs", name)...)
				}
			}
			for key, items := range plane.extras(component.Name, config.API) {
				for _, item := range items {
					if onAll(func(p inheritedPlane) bool { return holds(p.extras(component.Name, config.API)[key], item) }) {
						extend(item, in(key)...)
					}
				}
			}
		}
	}
	return found
}

// extras returns the volumes and variables that were added to a manifest, as far as a configuration can hold them.
func (p inheritedPlane) extras(component, api string) map[string][]any {
	volumes, variables := p.live[component].ExtrasOver(p.rendered[component])
	if component == controlplane.Etcd {
		volumes = nil
	}
	if api == "v1beta3" {
		variables = nil
	}
	return map[string][]any{"extraVolumes": volumes, "extraEnvs": variables}
}

func holds(list []any, item any) bool {
	return slices.ContainsFunc(list, func(other any) bool { return reflect.DeepEqual(other, item) })
}
