package cluster

import (
	"slices"

	"installer/internal/host"
	"installer/internal/inventory"
)

// markFenced keeps every command from taking a control plane that a recovery has left behind for a member.
// Two of them may well have a quorum, and an API that answers with the old data.
func (c *Cluster) markFenced() {
	c.Fence = host.Fence{}
	for _, h := range c.Hosts {
		if h.Facts.Fence.Serial > c.Fence.Serial {
			c.Fence = h.Facts.Fence
		}
	}
	for _, h := range c.With(inventory.ControlPlane) {
		if state := &h.Facts.State; c.IsFenced(h.Name) && !state.Fresh() && state.Joining != host.Restoring {
			state.Joining = host.Fenced
		}
	}
}

// IsFenced reports whether a control plane may still hold the data from before a recovery.
func (c *Cluster) IsFenced(name string) bool { return slices.Contains(c.Fence.Names, name) }
