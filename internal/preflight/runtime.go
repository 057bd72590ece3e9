package preflight

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"installer/internal/component/containerd"
	"installer/internal/component/system"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

// Runtimes checks that each new node can get a containerd for the cluster's version. It changes nothing.
func Runtimes(ctx context.Context, inv *inventory.Cluster, hosts []*host.Host) Report {
	return perHost(hosts, func(r *Report, h *host.Host) {
		// With no curl, Hosts has said that downloads were not checked.
		named := inv.For(h.Node).Services.Packages.Association(h.Facts.Release(), "containerd").Chosen
		canFetch := h.Facts.Has("curl") || h.Bundle != nil
		if !h.InKubernetes() || h.Facts.State.Member() || named || h.Facts.Family == "" || !canFetch {
			return
		}
		// The inventory's resolver, CAs or repositories may cure what is wrong now.
		own, family, _ := system.Repositories(inv.For(h.Node)) // the packages' step reports what cannot be read
		fixable := own.Content != "" && family == h.Facts.Family || getsResolver(inv, h)
		r.run(fixable, func(r *Report) {
			if err := checkNewRuntime(ctx, r, inv, h); err != nil {
				r.Warning(h.Name, "it was not checked where containerd can come from: "+err.Error(), "")
			}
		})
	})
}

func checkNewRuntime(ctx context.Context, r *Report, inv *inventory.Cluster, h *host.Host) error {
	state, err := containerd.Inspect(ctx, h)
	if err != nil || containerd.Keeps(h, inv, state.Version) {
		return err
	}
	var offers map[string]string
	var asked bool
	if h.Bundle != nil && len(h.Bundle.Repositories) > 0 {
		offers, asked = h.Bundle.Repositories[resource.Platform(h.Facts)].Versions(), true
	}
	packaged := func(fresh bool) bool {
		if !asked && !state.Local {
			offers, err = resource.Offers(ctx, h, fresh, "containerd", "containerd.io")
			asked = fresh
		}
		return !state.Local && containerd.Packages(h, inv, offers) != nil
	}
	// Asking the repositories takes seconds, so that waits until it matters. An image may come with no lists.
	if packaged(false) || len(offers) == 0 && h.Facts.System().AptLists && packaged(true) {
		return nil
	}
	obstacles := state.InstallObstacles(h, inv)
	missing, failure := missingUpstream(ctx, h, inv)
	if failure != nil || len(obstacles)+len(missing) == 0 || packaged(true) {
		return failure
	}
	if err != nil {
		return err
	}
	why := fmt.Sprintf("no package gives a containerd that is supported with Kubernetes %s, "+
		"so it needs upstream's archive; ", inv.Version.Minor)
	for _, obstacle := range append(obstacles, missing...) {
		r.Problem(h.Name, why+obstacle.Message, obstacle.Fix)
	}
	return nil
}

// missingUpstream returns the first of the archive, runc and their checksums that a host cannot fetch.
func missingUpstream(ctx context.Context, h *host.Host, inv *inventory.Cluster) ([]containerd.Obstacle, error) {
	var urls []string
	for _, file := range containerd.Upstream(h, inv) {
		urls = append(urls, file.URLs(h.Facts.Arch)...)
	}
	failures, err := unreachable(ctx, h, urls...)
	for _, url := range slices.Sorted(maps.Keys(failures)) {
		// The run installs the CAs of a new node.
		if len(inv.TrustedCAs) == 0 || h.Facts.State.Member() || !untrusted.MatchString(failures[url].Error()) {
			return []containerd.Obstacle{{Message: failures[url].Error(), Fix: containerd.OtherSources}}, err
		}
	}
	return nil, err
}

var untrusted = regexp.MustCompile(`(?i)certificate (problem|verif)`)
