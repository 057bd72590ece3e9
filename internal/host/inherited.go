package host

import (
	"path"
	"slices"

	"installer/internal/inventory"
	"installer/internal/layout"
)

// What a host was when we came. A balancer that becomes a node has nothing of a node's to keep.
const asNode, asBalancer = "node", "balancer"

// servesWithoutUs returns what a host that we have never claimed is, or nothing.
func (f Facts) servesWithoutUs() string {
	balances := func(l Listener) bool { return l.Process == "haproxy" && l.Address.Port() == 6443 }
	switch {
	case f.State.Format+f.State.Cluster != "":
	case f.State.Member():
		return asNode
	case slices.ContainsFunc(f.Listeners, balances):
		return asBalancer
	}
	return ""
}

// InheritedAs returns the text of the record that keeps a host inherited once it is claimed, or nothing.
func (f Facts) InheritedAs() string { return f.inheritedAs }

// Path returns where the host has a file of the inventory, which differs only for one of layout.Programs.
func (h *Host) Path(program string) string {
	for _, found := range h.Facts.ProgramPaths {
		if path.Base(found) == path.Base(program) && slices.Contains(layout.Programs(), program) {
			return found
		}
	}
	return program
}

// Sees returns what an inventory asks of the host: with its pool's settings and, if it is inherited, without
// the defaults.
func (h *Host) Sees(inv *inventory.Cluster) *inventory.Cluster {
	if h.Facts.State.Inherited {
		return inv.For(h.Node).WithoutHostDefaults(h.Pool)
	}
	return inv.For(h.Node)
}
