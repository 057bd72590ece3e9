package balancer

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

// Runs reports whether haproxy listened on the host when its facts were read.
func Runs(h *host.Host) bool {
	return slices.ContainsFunc(h.Facts.Listeners, func(l host.Listener) bool { return l.Process == "haproxy" })
}

// HandOver stops keepalived on a host that holds VIPs, and waits until others have them. If none takes one, keepalived
// starts again. A VIP that no other balancer may hold is not waited for.
func HandOver(ctx context.Context, h *host.Host, others []*host.Host, inv *inventory.Cluster) error {
	held, err := Holders(ctx, []*host.Host{h}, inv)
	if err != nil {
		return err
	}
	var moving []netip.Addr
	for _, vip := range inv.VIPs {
		shared := slices.ContainsFunc(vip.Hosts, func(other inventory.VIPHost) bool { return other.Name != h.Name })
		if len(held[vip.IP]) > 0 && shared {
			moving = append(moving, vip.IP)
		}
	}
	if len(moving) == 0 {
		return nil
	}
	if len(others) == 0 {
		return fmt.Errorf("no other balancer answers, so none can take over %s", moving[0])
	}
	if err := h.Do(ctx, remote.Command("systemctl", "stop", unitOf(h, "keepalived"))); err != nil {
		return err
	}
	err = engine.Await(ctx, "another balancer to take over", 15*time.Second, func(ctx context.Context) error {
		holders, err := Holders(ctx, others, inv)
		if i := slices.IndexFunc(moving, func(ip netip.Addr) bool { return len(holders[ip]) == 0 }); err == nil && i >= 0 {
			return fmt.Errorf("none holds %s", moving[i])
		}
		return err
	})
	if err != nil {
		start := remote.Command("systemctl", "start", unitOf(h, "keepalived"))
		return errors.Join(err, h.Do(context.WithoutCancel(ctx), start))
	}
	return nil
}

// Withdraw calls handOver, and then stops and disables keepalived, so that no boot brings a VIP back to the host.
func Withdraw(h *host.Host, inv *inventory.Cluster, handOver func(context.Context) error) engine.Action {
	unit := unitOf(h, "keepalived")
	change := engine.Change{Op: engine.Delete, Kind: "service", Name: "keepalived", Summary: "hand over and stop"}
	due := keepalivedIs(h, func(active, enabled bool) bool { return active || enabled })
	return resource.If(len(vipsOf(h.Node, inv)) > 0, resource.When(due, change, func(ctx context.Context) error {
		if err := handOver(ctx); err != nil {
			return err
		}
		return h.Do(ctx, remote.Command("systemctl", "stop", unit), remote.Command("systemctl", "disable", "--quiet", unit))
	}))
}

// Resume undoes Withdraw, or HandOver.
func Resume(h *host.Host, inv *inventory.Cluster) engine.Action {
	change := engine.Change{Op: engine.Add, Kind: "service", Name: "keepalived", Summary: "start"}
	due := keepalivedIs(h, func(active, enabled bool) bool { return !active || !enabled })
	return resource.If(len(vipsOf(h.Node, inv)) > 0, resource.When(due, change, func(ctx context.Context) error {
		if err := resource.RestartUnit(ctx, h, h.Program("keepalived").Service); err != nil {
			return err
		}
		return AwaitServing(ctx, h, inv)
	}))
}

func keepalivedIs(h *host.Host, test func(active, enabled bool) bool) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		state, err := h.Query(ctx, showUnit(h, "keepalived"))
		return test(unitState(state)), err
	}
}

// AwaitServing waits until a balancer that has just booted could take requests.
func AwaitServing(ctx context.Context, h *host.Host, inv *inventory.Cluster) error {
	units := []string{unitOf(h, "haproxy")}
	if len(vipsOf(h.Node, inv)) > 0 {
		units = append(units, unitOf(h, "keepalived"))
	}
	return engine.Await(ctx, "the balancer", upTimeout, func(ctx context.Context) error {
		for _, unit := range units {
			if _, err := h.Query(ctx, remote.Command("systemctl", "is-active", unit)); err != nil {
				return err
			}
		}
		backends, err := Backends(ctx, h)
		switch {
		case errors.Is(err, ErrNoSocket):
			return nil
		case err == nil && !slices.ContainsFunc(backends, func(b Backend) bool { return b.Up && b.ofAPI() }):
			return errors.New("haproxy has no live backend")
		}
		return err
	})
}
