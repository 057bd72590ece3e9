package procedures

import (
	"context"
	"slices"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/preflight"
)

// hostTrials are the steps of preflight that send packets from host to host.
type hostTrials struct {
	first   *engine.Step // among the hosts of a new cluster; nil for any other
	covered []*host.Host
	opened  map[*host.Host]*engine.Step // ends a host's firewall rules
	late    []*host.Host                // new balancers that a control plane's firewall has yet to let in
	slots   *engine.Limit
}

func (p *convergence) newHostTrials() *hostTrials {
	t := &hostTrials{opened: map[*host.Host]*engine.Step{}, slots: &engine.Limit{Name: "port tests", Size: 32}}
	// Once init has begun, the first trial has passed, and kubeadm may be about to take the ports.
	if p.founder == nil || p.restoring != nil || p.founder.Facts.State.Joining != "" || len(p.Hosts) < 2 {
		return t
	}
	// Init does not wait for a worker to be prepared, so one with a firewall to open is tested before it joins.
	t.covered = cluster.Filter(p.Hosts, func(h *host.Host) bool {
		return len(h.Facts.Firewalls) == 0 || h.Is(inventory.ControlPlane) || h.Is(inventory.Balancer)
	})
	t.first = p.Add("host to host", "", finding(func(ctx context.Context) (preflight.Report, error) {
		return preflight.Reach(ctx, p.Inventory, p.plugins, t.covered)
	}))
	return t
}

// opens notes the step after which a host's firewall lets the others in.
func (t *hostTrials) opens(h *host.Host, step *engine.Step) {
	if len(h.Facts.Firewalls) == 0 {
		return
	}
	if t.opened[h] = step; slices.Contains(t.covered, h) {
		t.first.Needs = append(t.first.Needs, step)
	}
}

// tryVIP returns the step after which a new cluster's endpoint is known to be within reach.
func (p *convergence) tryVIP(t *hostTrials, endpoint *engine.Step) *engine.Step {
	if t.first == nil || len(p.Inventory.VIPs) == 0 {
		return p.Barrier("endpoint", endpoint, t.first)
	}
	return p.Add("reach the VIP", "", finding(func(ctx context.Context) (preflight.Report, error) {
		return preflight.ReachVIP(ctx, p.Inventory, p.With(inventory.Balancer), p.With(inventory.ControlPlane))
	}), endpoint, t.first)
}

// beforeBalancer returns the trial that a host must pass before it takes traffic or a VIP, or nil.
// A control plane's firewall may learn of a new balancer only after that runs, so then tryLateBalancers has it.
func (p *convergence) beforeBalancer(t *hostTrials, h *host.Host) *engine.Step {
	if p.live == nil || h.InKubernetes() || inService(h) {
		return t.first
	}
	if slices.ContainsFunc(p.ControlPlanes(), func(plane *host.Host) bool { return len(plane.Facts.Firewalls) > 0 }) {
		t.late = append(t.late, h)
		return nil
	}
	return p.tryNewcomer(t, h, nil)
}

// tryLateBalancers is given the step after which the balancers run and the control planes have their settings.
func (p *convergence) tryLateBalancers(t *hostTrials, settled *engine.Step) {
	for _, h := range t.late {
		p.tryNewcomer(t, h, settled)
	}
}

// tryNewcomer tests a host that the first trial has not covered against the control planes that run. It may return nil.
func (p *convergence) tryNewcomer(t *hostTrials, h *host.Host, running *engine.Step) *engine.Step {
	if p.restoring != nil || h.Facts.State.Joining != "" || slices.Contains(t.covered, h) {
		return nil
	}
	return p.Add("ports", h.Name, finding(func(ctx context.Context) (preflight.Report, error) {
		planes := p.ControlPlanes()
		if len(planes) == 0 {
			return preflight.Report{}, cluster.ErrNoCluster
		}
		return preflight.ReachFrom(ctx, p.Inventory, p.plugins, h, planes)
	}), t.opened[h], running).Under(t.slots)
}

// finding is a check of preflight that must wait for its turn in the graph.
func finding(check func(context.Context) (preflight.Report, error)) engine.Action {
	return wait("a test of the network", func(ctx context.Context) error {
		report, err := check(ctx)
		if err != nil {
			return err
		}
		return settle(ctx, report)
	})
}
