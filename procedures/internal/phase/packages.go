package phase

import (
	"context"
	"slices"

	"installer/internal/component/containerd"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/internal/supply"
	"installer/procedures/internal/observe"
)

func installPackages(g *Graph, hosts *Hosts, h *host.Host, claimed *engine.Step) *engine.Step {
	inv := g.Inventory.For(h.Node)
	asked := inv.Services.Packages
	serves := h.Facts.State.Member() || !h.InKubernetes() && g.InitNode == nil
	chosen := len(asked.Install.Include)+len(asked.Upgrade.Include)+len(asked.Remove.Include)+len(asked.Associations) > 0
	packages := system.NewPackages(h, inv, referenceHosts(g.Snapshot, h), supply.NamedPackages(h, inv)...)
	packages.Dormant = !serves && !chosen && system.TimeService(h, inv) == ""
	var install engine.Action = packages
	if h.InKubernetes() {
		install = containerd.Install(h, inv, packages)
	}
	software := g.unlessKept(h, "services.packages", system.Software(h, inv, packages, install))
	step := g.Add("packages", h.Name, software, claimed)
	switch {
	case !serves || !chosen:
	case !h.InKubernetes(): // a package that changes may restart its service
		step.Under(g.rollout.Balancers)
	case h.Is(inventory.Balancer):
		// The balancers wait for this step, so it cannot also wait for them.
		step.Action = g.packages.Turn(h, drainedForPackages(g, h, software))
		g.rollout.InWindow(step, h).Under(g.rollout.Balancers)
	default:
		step.Action = g.packages.Turn(h, drainedForPackages(g, h, software))
		hosts.disruptive = append(hosts.disruptive, g.rollout.InWindow(step, h))
	}
	return step
}

// drainedForPackages drains a member whose packages are replaced or removed, since its pods may rely on them.
// Adding one disturbs nothing.
func drainedForPackages(g *Graph, h *host.Host, software engine.Action) engine.Action {
	replaces := func(change engine.Change) bool {
		return (change.Kind == "package" || change.Kind == "runtime") && change.Operation() != engine.Add
	}
	described := resource.Described(software, func(change engine.Change) engine.Change {
		if change.Drains = replaces(change) && g.rollout.CanDrain(); restartsRuntime(change) {
			return rollout.WithStaticPods(h, change)
		}
		return change
	})
	return engine.Funcs{OnCheck: described.Check, OnApply: func(ctx context.Context, changes []engine.Change) error {
		guard := rollout.Unguarded
		if slices.ContainsFunc(changes, restartsRuntime) {
			guard = g.rollout.WithRuntimeStopped(h)
		} else if slices.ContainsFunc(changes, replaces) {
			guard = g.rollout.Drained(h)
		}
		return resource.Guarded(guard, software).Apply(ctx, changes)
	}}
}

func restartsRuntime(change engine.Change) bool {
	return slices.Contains(change.Restarts, "containerd")
}

// referenceHosts returns a node and a balancer of the running cluster, on the host's own system, whose package
// versions a new host takes. A node of its own pool comes first.
func referenceHosts(seen *observe.Snapshot, h *host.Host) (references []*host.Host) {
	if seen.InitNode != nil || h.Facts.State.Member() {
		return nil
	}
	for _, serves := range []func(*host.Host) bool{
		func(other *host.Host) bool { return other.Facts.State.Member() && h.Pool != "" && other.Pool == h.Pool },
		func(other *host.Host) bool { return other.Facts.State.Member() },
		func(other *host.Host) bool { return other.Is(inventory.Balancer) && other.Facts.State.Cluster != "" },
	} {
		if i := slices.IndexFunc(seen.Hosts, func(other *host.Host) bool {
			a, b := h.Facts, other.Facts
			return other != h && a.OS == b.OS && a.OSVersion == b.OSVersion && a.Arch == b.Arch && serves(other)
		}); i >= 0 {
			references = append(references, seen.Hosts[i])
		}
	}
	return slices.Compact(references)
}
