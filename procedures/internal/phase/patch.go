package phase

import (
	"context"
	"slices"

	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// PatchHosts gives a turn to each host that has newer packages to get, or needs a reboot for those that it has.
func PatchHosts(r *Reboot) {
	r.roll(operation.PatchTurn, r.Barrier("start"), func(h *host.Host) engine.Action {
		member := h.Facts.State.Member()
		patches := engine.Sequence{upgradePackages(r, h), rebootIfNeeded(r, h)}
		action := resource.Described(patches, func(change engine.Change) engine.Change {
			change.Drains = member && r.rollout.CanDrain()
			return change
		})
		if member {
			action = resource.Guarded(r.rollout.Drained(h), action)
		}
		return engine.Sequence{action, resumeVIPs(r, h)} // an interrupted run may have left them withdrawn
	})
}

func resumeVIPs(r *Reboot, h *host.Host) engine.Action {
	return resource.If(h.Is(inventory.Balancer) && observe.InService(h), r.rollout.Endpoint.Resume(h))
}

// upgradePackages first moves the requests off whatever a package restarts.
func upgradePackages(r *Reboot, h *host.Host) engine.Action {
	patches := system.Patches(h, r.Cluster.Inventory)
	restartsProxy := func(change engine.Change) bool {
		return slices.Contains(change.Restarts, "haproxy") || slices.Contains(change.Restarts, "keepalived")
	}
	described := resource.Described(patches, func(change engine.Change) engine.Change {
		if change.PausesAPI = restartsProxy(change) && r.onlyBalancer(h); restartsRuntime(change) {
			return rollout.WithStaticPods(h, change)
		}
		return change
	})
	return engine.Funcs{OnCheck: described.Check, OnApply: func(ctx context.Context, changes []engine.Change) error {
		if h.Is(inventory.Balancer) && slices.ContainsFunc(changes, restartsProxy) {
			if err := r.rollout.Endpoint.Leave(ctx, h); err != nil {
				return err
			}
		}
		var err error
		if h.Facts.State.Member() && slices.ContainsFunc(changes, restartsRuntime) {
			err = r.rollout.WithoutStaticPods(h)(ctx, func(ctx context.Context) error {
				if err := patches.Apply(ctx, changes); err != nil {
					return err
				}
				return containerd.Restart(ctx, h) // not every package does that itself
			})
		} else {
			err = patches.Apply(ctx, changes)
		}
		if err != nil || !slices.ContainsFunc(changes, func(change engine.Change) bool { return len(change.Restarts) > 0 }) {
			return err
		}
		if err := engine.Converge(ctx, resumeVIPs(r, h)); err != nil {
			return err
		}
		return awaitBack(ctx, r, h)
	}}
}

func rebootIfNeeded(r *Reboot, h *host.Host) engine.Action {
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		reason, err := system.NeedsReboot(ctx, h)
		change := rollout.WithStaticPods(h, engine.Change{
			Kind: "host", Name: h.Name, Summary: "reboot: " + reason, PausesAPI: r.onlyBalancer(h),
		})
		return resource.If(reason != "", resource.Due(change, func(ctx context.Context) error {
			engine.Notice(ctx, "rebooting: %s", reason)
			guard := rollout.Unguarded
			if h.Facts.State.Member() {
				guard = r.rollout.OutOfService(h, controlplane.Names())
			}
			if err := guard(ctx, func(ctx context.Context) error { return restartHost(ctx, r, h) }); err != nil {
				return err
			}
			return awaitBack(ctx, r, h)
		})), err
	})
}
