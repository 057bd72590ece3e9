package airgap

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"installer/internal/component/system"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

// withEmptyPools returns the nodes, and a worker for each pool that has none, so that one can be added later.
func withEmptyPools(inv *inventory.Cluster) []inventory.Node {
	nodes := slices.Clone(inv.Nodes)
	for _, pool := range slices.Sorted(maps.Keys(inv.Pools)) {
		if !slices.ContainsFunc(nodes, func(node inventory.Node) bool { return node.Pool == pool }) {
			nodes = append(nodes, inventory.Node{Name: pool, Pool: pool, Roles: []inventory.Role{inventory.Worker}})
		}
	}
	return nodes
}

// byPool groups hosts by their pool. Those that are in none come first.
func byPool(hosts []*host.Host) (pools [][]*host.Host) {
	members := map[string][]*host.Host{}
	for _, h := range hosts {
		members[h.Pool] = append(members[h.Pool], h)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		pools = append(pools, members[name])
	}
	return pools
}

// knowing returns the inventory of the first pool that has mirrors for a registry, unless the cluster has its own.
func knowing(inv *inventory.Cluster, registry string) *inventory.Cluster {
	for _, name := range slices.Sorted(maps.Keys(inv.Pools)) {
		if inv.Services.CRI.Registries[registry] == nil && inv.Pools[name].Services.CRI.Registries[registry] != nil {
			return inv.For(inventory.Node{Pool: name})
		}
	}
	return inv
}

var repositoryID = regexp.MustCompile(`(?m)^\[(.+)\]`)

// packageSources joins the repositories of all the pools, since a bundle has one set of packages for each platform.
func packageSources(inv *inventory.Cluster, pools [][]*host.Host, family host.Family) (resource.Sources, error) {
	var sources resource.Sources
	var joined []string
	keepsOwn := len(pools) == 0
	for _, pool := range pools {
		seen := inv.For(pool[0].Node)
		file, readBy, err := system.Repositories(seen)
		if err != nil {
			return sources, err
		}
		keepsOwn = keepsOwn || readBy != family || !seen.Services.Packages.Manager.Replace
		switch {
		case readBy != family || slices.Contains(joined, file.Content):
		case joined == nil:
			sources.File = file
		case file.Path != sources.File.Path:
			return sources, diag.Refuse("the pool %s has its repositories in another of apt's formats than the other nodes; "+
				"for a bundle, write them all in one", pool[0].Pool)
		default: // dnf reads only one repository of each id
			sources.File.Content += "\n" + repositoryID.ReplaceAllString(file.Content, fmt.Sprintf("[${1}-%s]", pool[0].Pool))
		}
		if readBy == family {
			joined = append(joined, file.Content)
		}
	}
	sources.Only = !keepsOwn
	return sources, nil
}
