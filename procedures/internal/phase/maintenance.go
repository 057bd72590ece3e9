package phase

import (
	"context"
	"errors"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/etcd"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// Maintenance is the graph of its start or its end while it is built.
type Maintenance struct {
	engine.Graph
	*observe.Maintenance
	rollout *rollout.Rollout
}

// NewMaintenance returns an empty graph.
func NewMaintenance(seen *observe.Maintenance) *Maintenance {
	return &Maintenance{Maintenance: seen, rollout: rollout.New(seen.Cluster, seen.Live)}
}

// HoldNodes records the maintenance and cordons the nodes. They share one record, so they take turns.
func HoldNodes(m *Maintenance) (last *engine.Step) {
	for _, node := range m.Targets {
		last = m.Add("hold", node.Name, engine.Sequence{
			operation.RecordMaintenance(m.Cluster, node.Name, true),
			resource.If(m.Live.Nodes[node.Name] != nil, maintenanceCordon(m.Cluster, node.Name, true)),
		}, last)
	}
	return last
}

func maintenanceCordon(c *cluster.Cluster, name string, held bool) engine.Action {
	due := func(ctx context.Context) (bool, error) {
		node, err := c.Node(ctx, name)
		if err != nil || !held {
			return err == nil && kube.InMaintenance(node), kube.IgnoreNotFound(err)
		}
		return !node.Spec.Unschedulable || kube.CordonedByUs(node), nil
	}
	change := engine.Change{Kind: "node", Name: name, Summary: "uncordon"}
	if held {
		change.Summary = "cordon"
	}
	return resource.When(due, change, func(ctx context.Context) error {
		return c.WithAPI(ctx, func(client *kube.Client) error { return client.SetMaintenance(ctx, name, held) })
	})
}

// TakeOutOfService moves pods, requests, etcd's leadership and VIPs off one node after another.
func TakeOutOfService(m *Maintenance, last *engine.Step) {
	for _, node := range m.Targets {
		h := m.Host(node.Name)
		actions := engine.Sequence{
			resource.If(m.Live.Nodes[node.Name] != nil, evictPods(m.Cluster, node.Name)),
			resource.If(node.Is(inventory.ControlPlane), takeOut(m.rollout.Endpoint, node)),
		}
		if h != nil && h.Is(inventory.ControlPlane) && m.Inventory.ExternalEtcd() == nil {
			leads := func(ctx context.Context) (bool, error) { return etcd.Leads(ctx, h), nil }
			change := engine.Change{Kind: "etcd member", Name: h.Name, Summary: "hand over the leadership"}
			actions = append(actions, resource.When(leads, change, func(ctx context.Context) error {
				return etcd.MoveLeaderOff(ctx, h, append([]*host.Host{h}, m.Staying(m.ControlPlanes())...))
			}))
		}
		if h != nil && h.Is(inventory.Balancer) {
			actions = append(actions, m.rollout.Endpoint.Withdraw(h))
		}
		last = m.Add("out of service", node.Name, actions, last)
	}
}

// ReturnToService lets each node take work again once it is healthy and has passed its gates. One that has been
// reinstalled meanwhile is only released, for apply to join.
func ReturnToService(m *Maintenance) {
	var last *engine.Step
	for _, node := range m.Targets {
		h := m.Host(node.Name)
		if !slices.Contains(m.Held, h.Name) && (m.Live == nil || !kube.InMaintenance(m.Live.Nodes[h.Name])) {
			m.Add("notice", h.Name, notice(h.Name+" is not in maintenance"))
			continue
		}
		serves := h.Facts.State.Member() || !h.InKubernetes() && h.Facts.State.Cluster != ""
		last = m.Add("back in service", h.Name, engine.Sequence{
			resource.If(serves && h.Is(inventory.Balancer), m.rollout.Endpoint.Resume(h)),
			resource.If(serves, catchUp(m, h)),
			resource.If(serves, quietTask("tests", func(ctx context.Context) error { return passTests(ctx, m, h) }, nil)),
			m.rollout.InBalancers(h),
			resource.If(h.InKubernetes(), maintenanceCordon(m.Cluster, h.Name, false)),
			operation.RecordMaintenance(m.Cluster, h.Name, false),
			notice("`installer plan` shows what " + h.Name + " has missed meanwhile"),
		}).Following(last)
	}
}

// catchUp gives a node's own haproxy what other runs have done without it. The node may not get Ready otherwise.
func catchUp(m *Maintenance, h *host.Host) engine.Action {
	inv := m.Inventory
	if !inv.HasLocalProxy(h.Node) {
		return engine.Sequence{}
	}
	backends := slices.DeleteFunc(slices.Clone(inv.Nodes), func(node inventory.Node) bool {
		return !node.Is(inventory.ControlPlane) || m.IsFenced(node.Name)
	})
	own := endpoint.Of(inv, []*host.Host{h})
	return engine.Sequence{
		resource.If(!h.Is(inventory.Balancer), own.Proxy(h, inv, balancer.Members{ControlPlanes: backends})),
		quietTask("backends", func(ctx context.Context) error {
			out, err := own.TakenOut(ctx)
			for _, name := range out {
				if !slices.Contains(m.Held, name) {
					err = errors.Join(err, own.Forget(ctx, inventory.Node{Name: name}))
				}
			}
			return err
		}, nil),
	}
}

func passTests(ctx context.Context, m *Maintenance, h *host.Host) error {
	if h.Facts.State.Member() {
		if err := awaitNodeBack(ctx, m.Cluster, h); err != nil {
			return withJournal(ctx, h, err)
		}
	}
	return m.rollout.PassGates(ctx, h)
}
