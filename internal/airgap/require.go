package airgap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"installer/internal/bundle"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/preflight"
	"installer/internal/resource"
	"installer/internal/supply"
)

// Images imports every image that a node may need from its bundle.
func Images(h *host.Host, inv *inventory.Cluster, config kubeadmconfig.Cluster) engine.Action {
	var images []string
	return containerd.Pull(h, func(ctx context.Context) ([]string, error) {
		if images == nil {
			addons, err := addonImages(ctx, inv, supply.PluginSources(cluster.Source{Bundle: h.Bundle}))
			if err != nil {
				return nil, err
			}
			images = slices.Concat(supply.Images(h, inv, config, h.Bundle.Tags(inv.Version)), addons, h.Bundle.OwnImages)
		}
		return images, nil
	})
}

// Require refuses a bundle, if there is one, that lacks something that the hosts need in order to match the inventory.
func Require(ctx context.Context, c *cluster.Cluster) error {
	if c.Bundle == nil {
		return nil
	}
	inv, config := c.Inventory, kubeadmconfig.FromInventory(c.Inventory)
	if config.Get("imageRepository") == "" { // an adopted cluster keeps its own
		if live, err := c.ReadLive(ctx); err == nil {
			config = live.Cluster
		}
	}
	return RequireFor(ctx, c.Bundle, c.Hosts, inv, config, func(h *host.Host) ([]resource.Download, error) {
		files := supply.Files(h, inv)
		if !h.Facts.State.Member() {
			files = append(files, networkFiles(h, inv)...)
		}
		if len(c.Bundle.Repositories) == 0 {
			return files, nil
		}
		installed, err := containerd.Version(ctx, h)
		if err != nil {
			return files, err
		}
		repository, covered := c.Bundle.Repositories[resource.Platform(h.Facts)]
		names, standIns := packagesFrom(repository, h, inv, containerd.Keeps(h, inv, installed))
		if covered && !h.Facts.State.Member() {
			files = append(files, standIns...)
		}
		return files, requirePackages(ctx, h, c.Bundle, names)
	})
}

// RequireFor looks for every host's files and images at one version, on the host and in the bundle.
func RequireFor(
	ctx context.Context, archive *bundle.Archive, hosts []*host.Host, inv *inventory.Cluster,
	config kubeadmconfig.Cluster, filesOf func(*host.Host) ([]resource.Download, error),
) error {
	var mutex sync.Mutex
	var lacking []preflight.Finding
	note := func(name string, err error) error {
		if !errors.Is(err, bundle.ErrLacks) {
			return err
		}
		mutex.Lock()
		defer mutex.Unlock()
		lacking = append(lacking, preflight.Finding{Host: name, Message: err.Error()})
		return nil
	}
	addons, err := addonImages(ctx, inv, supply.PluginSources(cluster.Source{Bundle: archive}))
	err = errors.Join(note("", err), cluster.Each(ctx, hosts, func(h *host.Host) error {
		files, err := filesOf(h)
		failures := []error{err}
		for _, file := range files {
			failures = append(failures, resource.RequireBundled(ctx, h, file))
		}
		if h.InKubernetes() {
			images := slices.Concat(supply.Images(h, inv, config, archive.Tags(inv.Version)), addons, archive.OwnImages)
			failures = append(failures, containerd.RequireBundled(ctx, h, distinct(images))...)
		}
		for i, failure := range failures {
			failures[i] = note(h.Name, failure)
		}
		return errors.Join(failures...)
	}))
	if err != nil || len(lacking) == 0 {
		return err
	}

	var text strings.Builder
	slices.SortStableFunc(lacking, func(a, b preflight.Finding) int { return strings.Compare(a.Host, b.Host) })
	for _, finding := range preflight.Group(lacking) {
		fmt.Fprintf(&text, "\n  %s", finding)
	}
	var held []string
	for _, release := range archive.Releases {
		held = append(held, release.Version.String())
	}
	return diag.Refuse("%s, made for %s, is not enough for this inventory at %s:%s\n"+
		"Make it again with `installer bundle create`; --from and --to choose its versions",
		archive.Path, strings.Join(held, ", "), inv.Version, &text)
}

func requirePackages(ctx context.Context, h *host.Host, archive *bundle.Archive, names []string) error {
	changes, err := resource.NewPackages(h, names...).Check(ctx)
	if err != nil || len(changes) == 0 {
		return err
	}
	var missing []string
	for _, change := range changes {
		missing = append(missing, change.Name)
	}
	return resource.Installable(ctx, h, archive, missing)
}

// Sweep removes what this run, or one that was killed, has sent to the hosts and left there.
func Sweep(ctx context.Context, c *cluster.Cluster) {
	_ = cluster.Each(ctx, c.Hosts, func(h *host.Host) error { // nothing fails
		resource.Discard(ctx, h, resource.BundleDir)
		return nil
	})
}
