package airgap

import (
	"fmt"
	"maps"
	"slices"

	"installer/internal/inventory"
)

// oneOfEachKind leaves out the nodes that take the same packages, files and images as an earlier one.
// Beyond its roles and its pool, a node differs only where a download or a VIP names it.
func oneOfEachKind(inv *inventory.Cluster, nodes []inventory.Node) (kinds []inventory.Node) {
	namedBy := map[string][]string{}
	for _, path := range slices.Sorted(maps.Keys(inv.Services.Thirdparties)) {
		for _, name := range inv.Services.Thirdparties[path].Nodes {
			namedBy[name] = append(namedBy[name], path)
		}
	}
	for _, vip := range inv.VIPs {
		for _, holder := range vip.Hosts {
			namedBy[holder.Name] = append(namedBy[holder.Name], vip.IP.String())
		}
	}
	seen := map[string]bool{}
	for _, node := range nodes {
		if kind := fmt.Sprintf("%q %q %q", node.Roles, node.Pool, namedBy[node.Name]); !seen[kind] {
			seen[kind], kinds = true, append(kinds, node)
		}
	}
	return kinds
}
