package phase

import (
	"context"
	"slices"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/preflight"
	"installer/procedures/internal/observe"
)

// Ports are the steps of preflight that send packets from host to host.
type Ports struct {
	g       *Graph
	first   *engine.Step // among the hosts of a new cluster; nil for any other
	covered []*host.Host
	opened  map[*host.Host]*engine.Step // ends a host's firewall rules
	late    []*host.Host                // new balancers that a control plane's firewall has yet to let in
	slots   *engine.Limit
}

// TestPorts adds the test among the hosts of a new cluster. Later phases add those of the hosts that it leaves out.
func TestPorts(g *Graph) *Ports {
	p := &Ports{g: g, opened: map[*host.Host]*engine.Step{}, slots: &engine.Limit{Name: "port tests", Size: 32}}
	// Once init has begun, the first test has passed, and kubeadm may be about to take the ports.
	if g.InitNode == nil || g.InitNode.Facts.State.Joining != "" || len(g.Hosts) < 2 {
		return p
	}
	// Init does not wait for a worker to be prepared, so one with a firewall to open is tested before it joins.
	p.covered = cluster.Filter(g.Hosts, func(h *host.Host) bool {
		return !hasFirewall(h) || h.Is(inventory.ControlPlane) || h.Is(inventory.Balancer)
	})
	p.first = g.Add("host to host", "", networkTest(func(ctx context.Context) (preflight.Report, error) {
		return preflight.Reach(ctx, g.Inventory, g.Plugins, p.covered)
	}))
	return p
}

func hasFirewall(h *host.Host) bool { return len(h.Facts.Firewalls) > 0 }

// opens notes the step after which a host's firewall lets the others in.
func (p *Ports) opens(h *host.Host, step *engine.Step) {
	if !hasFirewall(h) {
		return
	}
	if p.opened[h] = step; slices.Contains(p.covered, h) {
		p.first.Needs = append(p.first.Needs, step)
	}
}

// reachVIP returns the step after which a new cluster's endpoint is known to be within reach.
func (p *Ports) reachVIP(held *engine.Step) *engine.Step {
	g := p.g
	if p.first == nil || len(g.Inventory.VIPs) == 0 {
		return g.Barrier("endpoint", held, p.first)
	}
	return g.Add("reach the VIP", "", networkTest(func(ctx context.Context) (preflight.Report, error) {
		return preflight.ReachVIP(ctx, g.Inventory, g.With(inventory.Balancer), g.With(inventory.ControlPlane))
	}), held, p.first)
}

// beforeBalancer returns the test that a host must pass before it takes traffic or a VIP, or nil.
// A control plane's firewall may learn of a new balancer only after that runs, so then lateBalancers has it.
func (p *Ports) beforeBalancer(h *host.Host) *engine.Step {
	if p.g.Live == nil || h.InKubernetes() || observe.InService(h) {
		return p.first
	}
	if slices.ContainsFunc(p.g.ControlPlanes(), hasFirewall) {
		p.late = append(p.late, h)
		return nil
	}
	return p.newHost(h)
}

// lateBalancers is given the step after which the balancers run and the control planes have their settings.
func (p *Ports) lateBalancers(settled *engine.Step) {
	for _, h := range p.late {
		p.newHost(h, settled)
	}
}

// newHost tests a host that the first test has not covered against the control planes that run. It may return nil.
func (p *Ports) newHost(h *host.Host, needs ...*engine.Step) *engine.Step {
	g := p.g
	if h.Facts.State.Joining != "" || slices.Contains(p.covered, h) {
		return nil
	}
	return g.Add("ports", h.Name, networkTest(func(ctx context.Context) (preflight.Report, error) {
		if len(g.ControlPlanes()) == 0 {
			return preflight.Report{}, cluster.ErrNoCluster
		}
		return preflight.ReachFrom(ctx, g.Inventory, g.Plugins, h, g.ControlPlanes())
	}), append(needs, p.opened[h])...).Under(p.slots)
}

// networkTest starts listeners on the hosts, so it is a task. Its postcondition is that it has found no problem.
func networkTest(test func(context.Context) (preflight.Report, error)) engine.Action {
	return quietTask("a test of the network", func(ctx context.Context) error {
		report, err := test(ctx)
		if err != nil {
			return err
		}
		return report.Settle(ctx)
	}, nil)
}
