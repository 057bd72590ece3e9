// Package airgap makes, lists and checks the bundles that stand in for every mirror, registry and repository.
package airgap

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/bundle"
	"installer/internal/bundle/fetch"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/resource"
	"installer/internal/supply"
)

// Scope says what a bundle is for, beyond what the inventory does.
type Scope struct {
	// From and To are versions or bare minors: what is installed or runs now, and where an upgrade ends.
	From, To string
	// Architectures are for hosts that are not asked for theirs.
	Architectures []string
	// Images are the user's own, for every node.
	Images []string
}

// versions returns the inventory at the first version, and at each that an upgrade passes through or ends at.
func (s Scope) versions(
	ctx context.Context, source cluster.Source, client *fetch.Client,
) ([]*inventory.Cluster, error) {
	resolved := map[catalog.Minor]catalog.Version{}
	resolve := func(minor catalog.Minor) catalog.Version {
		if _, known := resolved[minor]; !known {
			resolved[minor] = newestPatch(ctx, source.Inventory, client, minor)
		}
		return resolved[minor]
	}
	from, bare, err := catalog.ParseVersion(s.From)
	if err != nil {
		return nil, diag.Refuse("--from: %w", err)
	} else if bare {
		from = resolve(from.Minor)
	}
	to, bare, err := catalog.ParseVersion(s.To)
	if err != nil {
		return nil, diag.Refuse("--to: %w", err)
	} else if bare && to.Minor >= from.Minor {
		to = slices.MaxFunc([]catalog.Version{resolve(to.Minor), from}, catalog.Version.Compare)
	}
	hops, err := catalog.Route(catalog.Running{Oldest: from, Newest: from}, nil, to, resolve)
	if err != nil {
		return nil, diag.Refuse("%s is older than %s, and Kubernetes cannot be downgraded", s.To, from)
	}
	var all []*inventory.Cluster
	for _, version := range append([]catalog.Version{from}, hops...) {
		load := source.Passing
		if version == to {
			load = source.InventoryAt
		}
		inv, err := load(version)
		if err != nil {
			return nil, err
		}
		all = append(all, inv)
	}
	return all, nil
}

// newestPatch is cluster.Resolve from the operator's machine.
func newestPatch(
	ctx context.Context, inv *inventory.Cluster, client *fetch.Client, minor catalog.Minor,
) catalog.Version {
	limited, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	var text strings.Builder
	name := fmt.Sprintf("stable-%s.txt", minor)
	err := client.Get(limited, inv.Downloads.Kubernetes+"/"+name, &text)
	if stable, valid := minor.ParsePatch(text.String()); err == nil && valid {
		engine.Notice(ctx, "%s is %s, according to %s", minor, stable, name)
		return stable
	}
	engine.Notice(ctx, "%s is taken to be %s, since %s could not be read", minor, catalog.Of(minor).Newest, name)
	return catalog.Of(minor).Newest
}

// bareHost stands for a node that has a system and nothing installed.
func bareHost(node inventory.Node, like host.Facts) *host.Host {
	h := host.New(node, nil)
	h.Facts = host.Facts{OS: like.OS, OSVersion: like.OSVersion, Family: like.Family, Arch: like.Arch, Kernel: like.Kernel}
	return h
}

// hostFiles returns a host's services.thirdparties. Where an upgrade only passes through, that is the programs alone.
func hostFiles(h *host.Host, inv *inventory.Cluster, passing bool) []resource.Download {
	return slices.DeleteFunc(supply.Files(h, inv), func(file resource.Download) bool {
		return passing && !slices.Contains(layout.Programs(), file.Path)
	})
}

// networkFiles returns upstream's CNI plugins, if the pod network needs them and no package brings them.
func networkFiles(h *host.Host, inv *inventory.Cluster) []resource.Download {
	if !h.InKubernetes() || !inv.Plugins.NeedReferenceCNI() ||
		slices.Contains(supply.Packages(h, inv), "containernetworking-plugins") {
		return nil
	}
	return []resource.Download{upstream("/usr/local/lib/installer/cni.tar.gz", catalog.CNIPlugins())}
}

// packagesFrom returns the packages that a host takes from a repository, and files that stand in for those it lacks.
func packagesFrom(
	repository bundle.Repository, h *host.Host, inv *inventory.Cluster, hasRuntime bool,
) (names []string, files []resource.Download) {
	inv = inv.For(h.Node)
	names = supply.Packages(h, inv)
	if !h.InKubernetes() || inv.Services.Packages.Association(h.Facts.Release(), "containerd").Chosen {
		return names, nil
	}
	usual := containerd.PackageSets()[0]
	if names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(usual, name) }); hasRuntime {
		return names, nil
	}
	if set := containerd.Packages(h, inv, repository.Versions()); set != nil {
		return append(names, set...), nil
	}
	return append(names, "ca-certificates", "curl", "tar"), containerd.Upstream(h, inv)
}

// runtimeFiles returns what an upgrade from one version to another may move a node's containerd with.
// That depends on what the node runs by then, not on what the repositories have.
func runtimeFiles(h *host.Host, from, to *inventory.Cluster) []resource.Download {
	if !h.InKubernetes() || to.Version.Minor == from.Version.Minor || containerd.Chosen(h, to) != "" {
		return nil
	}
	return containerd.Upstream(h, to)
}

func upstream(path string, file catalog.Download) resource.Download {
	return resource.Download{Path: path, Source: file.URL, ChecksumURL: file.ChecksumURL}
}

func distinct(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }
