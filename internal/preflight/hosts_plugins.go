package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/component/plugins"
	"installer/internal/host"
	"installer/internal/inventory"
)

// PodNetwork checks that hosts can start the pod network, which would otherwise show only after kubeadm has run.
func PodNetwork(ctx context.Context, inv *inventory.Cluster, needs plugins.NetworkNeeds) Report {
	var registries []string
	for _, image := range needs.Images {
		if registry := registryOf(image); !slices.Contains(registries, registry) {
			registries = append(registries, registry)
		}
	}
	return perHost(needs.Hosts, func(r *Report, h *host.Host) {
		checkProcessor(r, needs.Plugin, h)
		// Whoever does not wait for the network may be bringing its images later.
		fixable := !needs.Wait || getsResolver(inv, h)
		r.run(fixable, func(r *Report) { checkRegistries(ctx, r, inv, h, needs.Name, registries) })
	})
}

func checkProcessor(r *Report, plugin inventory.Plugin, h *host.Host) {
	entry, _ := catalog.BuiltinPlugin(plugin.Name)
	affected := entry.NeedsX8664V2
	if affected.Contains(plugin.Version) && h.Facts.Arch == "amd64" && len(h.Facts.CPULacks) > 0 {
		r.Problem(h.Name,
			fmt.Sprintf("%s %s needs an x86-64-v2 processor, and this one lacks %s",
				plugin.Name, plugin.Version, strings.Join(h.Facts.CPULacks, ", ")),
			fmt.Sprintf("give a virtual machine its host's processor type, or set plugins.%s.version to one before %s",
				plugin.Name, affected.From))
	}
}

func checkRegistries(
	ctx context.Context, r *Report, inv *inventory.Cluster, h *host.Host, plugin string, registries []string,
) {
	if h.Bundle != nil || !h.Facts.Has("curl") { // checkMirrors warns of a newcomer that has none
		return
	}
	var q mirrorChecks
	for _, registry := range registries {
		askRegistry(&q, inv.For(h.Node), registry, func(failure string) {
			r.Problem(h.Name, failure+", which has the images of "+plugin,
				"open the way to it, or name a mirror in registry.endpoints or plugins."+plugin+".installation.registry")
		})
	}
	if err := q.run(ctx, h); err != nil {
		r.Problem(h.Name, "the pod network's registry could not be checked: "+err.Error(), "")
	}
}
