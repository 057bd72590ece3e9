package rollout

import (
	"context"
	"maps"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/etcd"
	"installer/internal/endpoint"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
)

// Order is the turn that each control plane takes. Its zero value keeps the inventory's order.
type Order struct {
	down map[string]bool
	// interrupted are those that a killed run has left cordoned, or out of the balancers.
	interrupted []string
	leader      string // of etcd
}

// FindOrder asks the control planes among some hosts whether their API server is ready, and which leads etcd.
// live may be nil. What cannot be read has no effect on the order, and is left for the steps' checks to report.
func FindOrder(ctx context.Context, c *cluster.Cluster, live *cluster.Live, hosts []*host.Host) Order {
	type health struct{ down, leads bool }
	controlPlanes := cluster.Filter(cluster.Members(hosts), isControlPlane)
	found, _ := cluster.Gather(ctx, controlPlanes, func(ctx context.Context, h *host.Host) (health, error) {
		if cluster.Ready(ctx, h, kubeadmconfig.LocalAPI(h.Node)) != nil {
			return health{down: true}, nil
		}
		return health{leads: len(controlPlanes) > 1 && c.Inventory.ExternalEtcd() == nil && etcd.Leads(ctx, h)}, nil
	})
	order := Order{down: map[string]bool{}}
	if len(controlPlanes) > 1 {
		order.interrupted, _ = endpoint.Of(c.Inventory, c.Hosts).TakenOut(ctx)
	}
	for name, health := range found {
		if live != nil && kube.CordonedByUs(live.Nodes[name]) {
			order.interrupted = append(order.interrupted, name)
		}
		if order.down[name] = health.down; health.leads {
			order.leader = name
		}
	}
	return order
}

func isControlPlane(h *host.Host) bool { return h.Is(inventory.ControlPlane) }

// Down reports whether a control plane's API server was not ready.
func (o Order) Down(h *host.Host) bool { return o.down[h.Name] }

// AnyDown reports whether that holds for any.
func (o Order) AnyDown() bool { return slices.Contains(slices.Collect(maps.Values(o.down)), true) }

// Sort returns the hosts with the control planes among them in their turns, and all others in their places.
// Those that are down go first, since a healthy one may not restart until they are back, and then one whose turn was
// interrupted. etcd's leader goes last, so that leadership moves only once.
func (o Order) Sort(hosts []*host.Host) []*host.Host {
	rank := func(h *host.Host) int {
		switch {
		case o.down[h.Name]:
			return 0
		case slices.Contains(o.interrupted, h.Name):
			return 1
		case h.Name == o.leader:
			return 3
		}
		return 2
	}
	return sortAmong(hosts, isControlPlane, func(a, b *host.Host) int { return rank(a) - rank(b) })
}

// sortAmong sorts some of the hosts over the places that they have, and leaves the others in theirs.
func sortAmong(hosts []*host.Host, moves func(*host.Host) bool, compare func(a, b *host.Host) int) []*host.Host {
	turns, sorted := cluster.Filter(hosts, moves), slices.Clone(hosts)
	slices.SortStableFunc(turns, compare)
	for i, h := range sorted {
		if moves(h) {
			sorted[i], turns = turns[0], turns[1:]
		}
	}
	return sorted
}

// Next returns the order for the round of restarts after this one, in which the leader has handed over to the
// control plane that went just before it.
func (o Order) Next(controlPlanes []*host.Host) Order {
	if turns := o.Sort(controlPlanes); o.leader != "" && len(turns) > 1 {
		return Order{leader: turns[len(turns)-2].Name}
	}
	return Order{}
}
