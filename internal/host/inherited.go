package host

import (
	"path"
	"slices"

	"installer/internal/inventory"
	"installer/internal/layout"
)

// inServiceWithoutUs reports whether a host that we have never claimed is a node, or a balancer of an API.
func (f Facts) inServiceWithoutUs() bool {
	balances := func(l Listener) bool { return l.Process == "haproxy" && l.Address.Port() == 6443 }
	return f.State.Cluster == "" && (f.State.Member() || slices.ContainsFunc(f.Listeners, balances))
}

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
