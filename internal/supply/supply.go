// Package supply says what a host takes from outside: packages, files and images.
package supply

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"

	"installer/internal/bundle"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/containerd"
	"installer/internal/component/plugins"
	"installer/internal/component/routed"
	"installer/internal/component/system"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/resource"
)

// Packages lists every package that a host needs, as its package manager spells them. It reads only the host's facts.
func Packages(h *host.Host, inv *inventory.Cluster) []string {
	inv = inv.For(h.Node)
	names := NamedPackages(h, inv)
	if h.InKubernetes() {
		names = append(names, inv.Services.Packages.Association(h.Facts.Release(), "containerd").Packages...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// NamedPackages leaves out containerd, which has several possible sources, unless the inventory names its package.
func NamedPackages(h *host.Host, inv *inventory.Cluster) []string {
	inv = inv.For(h.Node)
	var more []string
	if inv.HasHAProxy(h.Node) {
		more = balancer.Packages(h, inv)
	}
	if h.InKubernetes() && inv.Plugins.NeedReferenceCNI() {
		more = append(more, routed.Packages(h)...)
	}
	if h.InKubernetes() && inv.Services.Packages.Association(h.Facts.Release(), "containerd").Chosen {
		more = append(more, "containerd")
	}
	return system.Packages(h, inv, more...)
}

// Files returns a host's services.thirdparties.
func Files(h *host.Host, inv *inventory.Cluster) (files []resource.Download) {
	for _, path := range slices.Sorted(maps.Keys(inv.Services.Thirdparties)) {
		if file, picked := system.Thirdparty(h, inv, path); picked {
			files = append(files, file)
		}
	}
	return files
}

// StagedPath is where one of a version's programs waits during an upgrade.
func StagedPath(hop *inventory.Cluster, program string) string {
	return path.Join(layout.Staged, hop.Version.String(), path.Base(program))
}

// StagedFiles returns a node's programs of a version, each at its StagedPath.
func StagedFiles(h *host.Host, hop *inventory.Cluster) (files []resource.Download) {
	for _, program := range layout.Programs() {
		if file, wanted := system.Thirdparty(h, hop, program); wanted {
			file.Path = StagedPath(hop, program)
			files = append(files, file)
		}
	}
	return files
}

// Images returns the images of Kubernetes itself on a host. The sandbox image need not be the one that kubeadm names.
func Images(h *host.Host, inv *inventory.Cluster, config kubeadmconfig.Cluster, tags catalog.Tags) []string {
	if !h.InKubernetes() {
		return nil
	}
	images := config.Images(inv, h.Node, tags)
	if sandbox := containerd.SandboxImage(inv.For(h.Node)); sandbox != "" {
		images = append(images, sandbox)
	}
	return images
}

// PluginSources returns what fetches plugins' manifests and charts: from the bundle, or else through a cache.
func PluginSources(source cluster.Source) plugins.Fetch {
	if source.Bundle == nil {
		return plugins.Download(source.Inventory, source.LocalPath("cache"))
	}
	return func(_ context.Context, artifact plugins.Artifact) ([]byte, error) {
		content, err := source.Bundle.ReadFile(artifact.Key())
		if errors.Is(err, bundle.ErrLacks) {
			return nil, diag.Refuse("%w %s", bundle.ErrLacks, artifact)
		}
		return content, err
	}
}
