package cluster

import (
	"context"

	"installer/internal/component/controlplane"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

// Emptied surrounds a restart of containerd, which no pod is sure to survive. A control plane's static Pods are stopped too.
func (c *Cluster) Emptied(h *host.Host) resource.Guard {
	if !h.Is(inventory.ControlPlane) {
		return c.Drained(h)
	}
	shielded, paused := c.Shielded(h, controlplane.Names()), controlplane.Paused(h, kubeadmconfig.HealthTimeout(c.Inventory))
	return func(ctx context.Context, change func(context.Context) error) error {
		return c.Drained(h)(ctx, func(ctx context.Context) error {
			return shielded(ctx, func(ctx context.Context) error { return paused(ctx, change) })
		})
	}
}
