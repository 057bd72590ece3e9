package operation

import (
	"context"
	"fmt"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
)

// fencePath is a line of its serial and names, which a host's facts include. Every host with haproxy has it too, so
// that a run which cannot reach the survivor still knows the others for stale.
const fencePath = layout.State + "/fenced"

// Fence records which control planes may hold the data from before a recovery. A worker's copy is a spare, and
// its full disk must not keep the API down.
func Fence(ctx context.Context, c *cluster.Cluster, names []string) error {
	// The clock puts it above the copies on hosts that are off, which a rebuilt survivor may never have seen.
	line := fmt.Sprintln(max(c.Fence.Serial+1, int(time.Now().Unix())), strings.Join(names, " "))
	holders := cluster.Filter(c.Hosts, func(h *host.Host) bool {
		return h.Is(inventory.ControlPlane) || c.Inventory.HasHAProxy(h.Node)
	})
	return cluster.Each(ctx, holders, func(h *host.Host) error {
		err := h.Write(ctx, fencePath, 0o644, line)
		if err == nil || h.Is(inventory.ControlPlane) || h.Is(inventory.Balancer) {
			return err
		}
		engine.Warn(ctx, "%s keeps no copy of which control planes are fenced: %v", h.Name, err)
		return nil
	})
}
