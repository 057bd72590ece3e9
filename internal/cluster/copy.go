package cluster

import (
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/resource"
)

// KeepInventory leaves a copy on a control plane, for import. Written before a run changes anything, it has all that
// the run may add. One with values left out would pass for a file that removes them.
func (c *Cluster) KeepInventory(h *host.Host) engine.Action {
	if !h.Is(inventory.ControlPlane) || len(c.Inventory.LeftOut) > 0 {
		return engine.Sequence{}
	}
	file := resource.File{Path: layout.Inventory, Mode: 0o600, Content: c.Inventory.WithoutLogins(), Secret: true}
	return resource.Quietly(resource.NewFiles(h, "", file))
}
