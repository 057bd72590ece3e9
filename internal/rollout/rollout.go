// Package rollout decides in what order hosts are disturbed, how many at once, and what a node must leave first.
package rollout

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"installer/internal/cluster"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
)

// Rollout is the rolling windows of one procedure, and the guards around each node's turn.
type Rollout struct {
	// ControlPlanes and Balancers admit one host at a time, and Workers what rollout.max_unavailable allows.
	ControlPlanes, Workers, Balancers *engine.Limit
	Endpoint                          endpoint.Endpoint

	cluster *cluster.Cluster
}

// New returns a cluster's rollout. The workers that live, if set, shows as not Ready each take a slot of their window.
// One slot is always left.
func New(c *cluster.Cluster, live *cluster.Live) *Rollout {
	workers := 0
	for _, node := range c.Inventory.Nodes {
		if node.Is(inventory.Worker) && !node.Is(inventory.ControlPlane) {
			workers++
		}
	}
	window := intstr.Parse(c.Inventory.Rollout.MaxUnavailable)
	size, _ := intstr.GetScaledValueFromIntOrPercent(&window, workers, false) // enrichment has checked its form
	if live != nil {
		for _, node := range live.Nodes {
			if !cluster.Describe(node).Is(inventory.ControlPlane) && !kube.Ready(node) {
				size--
			}
		}
	}
	return &Rollout{
		ControlPlanes: &engine.Limit{Name: "control planes", Size: 1, Rolling: true},
		Workers:       &engine.Limit{Name: "workers", Size: max(1, size), Rolling: true},
		Balancers:     &engine.Limit{Name: "balancers", Size: 1, Rolling: true},
		Endpoint:      endpoint.Of(c.Inventory, c.Hosts),
		cluster:       c,
	}
}

// Window returns the window that a host's restarts take a slot in.
func (r *Rollout) Window(h *host.Host) *engine.Limit {
	switch {
	case h.Is(inventory.ControlPlane):
		return r.ControlPlanes
	case h.InKubernetes():
		return r.Workers
	}
	return r.Balancers
}

// Roll adds a step for each host, to be taken in this order and each in its window, and returns the steps.
func (r *Rollout) Roll(
	g *engine.Graph, name string, hosts []*host.Host, action func(*host.Host) engine.Action, needs ...*engine.Step,
) []*engine.Step {
	steps := make([]*engine.Step, len(hosts))
	for i, h := range hosts {
		steps[i] = g.Add(name, h.Name, action(h), needs...).Under(r.Window(h))
	}
	return steps
}
