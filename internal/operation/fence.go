package operation

import (
	"context"
	"fmt"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
)

// fencePath is a line of its serial and names, which a host's facts include. Every host with haproxy has it too, so
// that a run which cannot reach the survivor still knows the others for stale.
const fencePath = layout.State + "/fenced"

// Fence records which control planes may hold the data from before a recovery.
func Fence(ctx context.Context, c *cluster.Cluster, names []string) error {
	// The clock puts it above the copies on hosts that are off, which a rebuilt survivor may never have seen.
	line := fmt.Sprintln(max(c.Fence.Serial+1, int(time.Now().Unix())), strings.Join(names, " "))
	return cluster.Each(ctx, FenceHolders(c), func(h *host.Host) error { return h.Write(ctx, fencePath, 0o644, line) })
}

// FenceHolders returns the hosts that Fence writes to.
func FenceHolders(c *cluster.Cluster) []*host.Host {
	return cluster.Filter(c.Hosts, func(h *host.Host) bool {
		return h.Is(inventory.ControlPlane) || c.Inventory.HasHAProxy(h.Node)
	})
}
