package cluster

import (
	"context"

	"installer/internal/catalog"
	"installer/internal/component/controlplane"
	"installer/internal/engine"
	"installer/internal/inventory"
)

// SettleVersion gives an inventory that names no version the one that the hosts run, since the default is only for a
// new cluster. If the file does not fit that version it stays provisional: Use refuses it, and commands that write no
// settings still work.
func (c *Cluster) SettleVersion(ctx context.Context) error {
	if !c.Inventory.Provisional {
		return nil
	}
	version := c.versionOnHosts(ctx)
	if c.Use(version) == nil {
		return nil
	}
	inv, err := c.Passing(version)
	if err == nil {
		inv.Provisional, c.Inventory = true, inv
	}
	return err
}

// versionOnHosts goes by the manifests, which a cluster has even while its API is down or its init is unfinished.
func (c *Cluster) versionOnHosts(ctx context.Context) catalog.Version {
	for _, h := range c.With(inventory.ControlPlane) {
		if h.Facts.State.Fresh() {
			continue
		}
		manifests, err := controlplane.Live(ctx, h)
		if err != nil {
			engine.Warn(ctx, "%s does not tell the cluster's version: %v", h.Name, err)
		}
		for _, component := range controlplane.Names()[1:] {
			if version, bare, err := catalog.ParseVersion(manifests[component].Tag()); err == nil && !bare {
				return version
			}
		}
	}
	return c.Inventory.Version
}

// UseForNew makes the inventory one for the version that a new cluster gets.
func (c *Cluster) UseForNew(ctx context.Context) error {
	if c.Inventory.BareMinor {
		return c.Use(c.Resolve(ctx, c.Inventory.Version.Minor))
	}
	return c.Use(c.Inventory.Version)
}
