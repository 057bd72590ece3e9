// Package rollout decides in what order hosts are disturbed, how many at once, what a node must leave first, and what
// it must pass afterwards.
package rollout

import (
	"cmp"
	"net/http"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"installer/internal/cluster"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/web"
)

// Rollout is the rolling windows of one procedure, and the guards around each node's turn.
type Rollout struct {
	// ControlPlanes and Balancers admit one host at a time, and Workers what rollout.max_unavailable allows.
	ControlPlanes, Workers, Balancers *engine.Limit
	Endpoint                          endpoint.Endpoint
	// Repairs says that a control plane is down. The control planes then wait for no worker.
	Repairs bool

	cluster *cluster.Cluster
	live    *cluster.Live
	// pools has the windows of the pools that set their own.
	pools map[string]*engine.Limit
	// nodes spans the windows: it keeps them to one zone, and a failure in one shuts them all.
	nodes  *engine.Limit
	rounds []*Round
	// web returns the client of the http gates.
	web func() *http.Client
}

// New returns a cluster's rollout. live is nil if the API is down, or the procedure does not need it.
func New(c *cluster.Cluster, live *cluster.Live) *Rollout {
	r := &Rollout{
		ControlPlanes: &engine.Limit{Name: "control planes", Size: 1, Rolling: true},
		Balancers:     &engine.Limit{Name: "balancers", Size: 1, Rolling: true},
		Endpoint:      endpoint.Of(c.Inventory, c.Hosts),
		Repairs:       live == nil,
		cluster:       c, live: live, pools: map[string]*engine.Limit{},
		nodes: &engine.Limit{Name: "one zone", Size: max(1, len(c.Inventory.Nodes)), Rolling: true, OneZone: true},
		web:   sync.OnceValue(func() *http.Client { return web.Client(c.Inventory) }),
	}
	for name, pool := range c.Inventory.Pools {
		if width := pool.Rollout.MaxUnavailable; width != "" {
			r.pools[name] = r.window("pool "+name, width, func(pool string) bool { return pool == name })
		}
	}
	r.Workers = r.window("workers", c.Inventory.Rollout.MaxUnavailable, func(pool string) bool {
		return r.pools[pool] == nil
	})
	return r
}

// window sizes the window of some pools' workers. Each that is not Ready, or in maintenance, takes a slot.
// One slot is always left.
func (r *Rollout) window(name, width string, covers func(pool string) bool) *engine.Limit {
	workers, poolOf := 0, map[string]string{}
	for _, node := range r.cluster.Inventory.Nodes {
		if poolOf[node.Name] = node.Pool; node.Is(inventory.Worker) && !node.Is(inventory.ControlPlane) && covers(node.Pool) {
			workers++
		}
	}
	size, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(width)), workers, false) // enrichment has checked it
	if r.live != nil {
		for name, node := range r.live.Nodes {
			out := !kube.Ready(node) || kube.InMaintenance(node)
			if out && !cluster.Describe(node).Is(inventory.ControlPlane) && covers(poolOf[name]) {
				size--
			}
		}
	}
	return &engine.Limit{Name: name, Size: max(1, size), Rolling: true}
}

// Window returns the window that a host's restarts take a slot in.
func (r *Rollout) Window(h *host.Host) *engine.Limit {
	switch {
	case h.Is(inventory.ControlPlane):
		return r.ControlPlanes
	case h.InKubernetes():
		return cmp.Or(r.pools[h.Pool], r.Workers)
	}
	return r.Balancers
}

// InWindow puts a host's step in its window, and returns it.
func (r *Rollout) InWindow(step *engine.Step, h *host.Host) *engine.Step {
	if step.Under(r.Window(h)); isWorker(h) || h.InKubernetes() && !r.Repairs {
		step.Under(r.nodes).Zone = r.zoneOf(h)
	}
	return step
}

func isWorker(h *host.Host) bool { return h.InKubernetes() && !isControlPlane(h) }

// object returns a host's Node as the run found it, or nil.
func (r *Rollout) object(name string) *corev1.Node {
	if r.live == nil {
		return nil
	}
	return r.live.Nodes[name]
}

// zoneOf falls back on the Node, where a cloud controller may have put the label.
func (r *Rollout) zoneOf(h *host.Host) string {
	if node := r.object(h.Name); node != nil {
		return cmp.Or(h.Labels[corev1.LabelTopologyZone], node.Labels[corev1.LabelTopologyZone])
	}
	return h.Labels[corev1.LabelTopologyZone]
}

// ByZone returns the hosts with the workers among them grouped by zone and window, so that windows can fill.
// All others keep their places.
func (r *Rollout) ByZone(hosts []*host.Host) []*host.Host {
	return sortAmong(hosts, isWorker, func(a, b *host.Host) int {
		return cmp.Or(strings.Compare(r.zoneOf(a), r.zoneOf(b)), strings.Compare(r.Window(a).Name, r.Window(b).Name))
	})
}

// Roll adds a step for each host, to be taken in this order and each in its window, and returns the steps.
func (r *Rollout) Roll(
	g *engine.Graph, name string, hosts []*host.Host, action func(*host.Host) engine.Action, needs ...*engine.Step,
) []*engine.Step {
	steps := make([]*engine.Step, len(hosts))
	for i, h := range hosts {
		steps[i] = r.InWindow(g.Add(name, h.Name, action(h), needs...), h)
	}
	return steps
}
