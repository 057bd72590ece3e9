package observe

import (
	"context"
	"maps"
	"slices"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/layout"
)

func (u *Upgrade) findHops(ctx context.Context, to string) (err error) {
	if u.Live, err = u.ReadLive(ctx); err != nil {
		return err
	}
	if err := endpoint.RequireMode(u.Inventory, u.Live.Cluster); err != nil {
		return err
	}
	if u.Manifests, err = cluster.Gather(ctx, u.MemberControlPlanes(), controlplane.Live); err != nil {
		return err
	}
	return u.chooseHops(ctx, to, runningVersions(u.Inventory, u.Live, u.Manifests))
}

// runningVersions leaves out a node that the inventory lacks, which is not ours to upgrade.
func runningVersions(
	inv *inventory.Cluster, live *cluster.Live, manifests map[string]map[string]controlplane.Manifest,
) catalog.Running {
	all := []catalog.Version{live.Version}
	for _, ofHost := range manifests {
		all = append(all, Versions(ofHost)...)
	}
	newest := slices.MaxFunc(all, catalog.Version.Compare)
	for _, listed := range inv.Nodes {
		if node := live.Nodes[listed.Name]; node != nil {
			if version, known := cluster.KubeletVersion(node); known {
				all = append(all, version)
			}
		}
	}
	return catalog.Running{Oldest: slices.MinFunc(all, catalog.Version.Compare), Newest: newest}
}

func (u *Upgrade) chooseHops(ctx context.Context, to string, running catalog.Running) error {
	resolve := func(minor catalog.Minor) catalog.Version {
		// What an earlier run chose stays chosen, even if the mirror has moved on.
		if i := slices.IndexFunc(u.Journal.Hops, func(v catalog.Version) bool { return v.Minor == minor }); i >= 0 {
			engine.Notice(ctx, "%s is %s, as the unfinished upgrade chose", minor, u.Journal.Hops[i])
			return u.Journal.Hops[i]
		}
		return u.Resolve(ctx, minor)
	}
	target, bare, err := u.target(to, running.Newest)
	if err != nil {
		return err
	}
	if bare && target.Minor >= running.Newest.Minor {
		target = slices.MaxFunc([]catalog.Version{resolve(target.Minor), running.Newest}, catalog.Version.Compare)
	}
	if to == "" && target.Compare(running.Newest) < 0 {
		return fileIsBehind(running.Newest, target)
	}
	unfinished := u.Journal.Hops
	if len(unfinished) == 0 && u.anyMidUpgrade() { // a run that has passed that node over has ended the journal
		unfinished = []catalog.Version{running.Newest}
	}
	route, err := catalog.Route(running, unfinished, target, resolve)
	if err != nil {
		return err
	}
	if err := u.Use(target); err != nil {
		return err
	}
	if err := u.loadHops(route); err != nil {
		return err
	}
	before, err := u.Passing(running.Oldest)
	if err == nil {
		u.From, u.Following = running.Oldest, followingFiles(before, u.Inventory, u.Journal.Following)
	}
	return err
}

func (u *Upgrade) target(to string, newest catalog.Version) (target catalog.Version, bare bool, err error) {
	switch {
	case to != "":
		return catalog.ParseVersion(to)
	case len(u.Journal.Hops) > 0:
		return slices.MaxFunc(append([]catalog.Version{newest}, u.Journal.Hops...), catalog.Version.Compare), false, nil
	case !u.Inventory.SetByUser[VersionKey]:
		return target, false, diag.Refuse("the cluster runs %s; name the new version with --to, or in %s", newest, VersionKey)
	default:
		return u.Inventory.Version, u.Inventory.BareMinor, nil
	}
}

func (u *Upgrade) loadHops(route []catalog.Version) error {
	config := u.Live.Cluster
	for _, version := range route {
		inv, err := u.Passing(version)
		if err != nil {
			return err
		}
		for _, program := range layout.Programs() {
			if file, listed := inv.Services.Thirdparties[program]; listed && version != u.Inventory.Version {
				file.SHA256, file.SHA1 = "", "" // a digest is of one version; the others are verified by the mirror's
				inv.Services.Thirdparties[program] = file
			}
		}
		hop := Hop{Cluster: inv}
		config, hop.Settings = config.PreparedFor(inv)
		hop.Config = config.At(version)
		u.Hops = append(u.Hops, hop)
	}
	return nil
}

// followingFiles returns the files, other than the programs, whose source differs between two versions of an inventory,
// or that an earlier run still owes.
func followingFiles(before, after *inventory.Cluster, owed []string) []string {
	earlier, later := before.Services.Thirdparties, after.Services.Thirdparties
	return slices.DeleteFunc(slices.Sorted(maps.Keys(later)), func(file string) bool {
		stays := earlier[file].Source == later[file].Source && !slices.Contains(owed, file)
		return stays || slices.Contains(layout.Programs(), file)
	})
}
