package phase

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

// UpdateRemaining takes the targets out of the balancers' configuration and the other nodes' routes.
func UpdateRemaining(r *Removal, removed *engine.Step) *engine.Step {
	steps, backends := []*engine.Step{removed}, remainingMembers(r)
	for _, h := range r.staying(r.With(inventory.Balancer)) {
		steps = append(steps, r.Add("balancer", h.Name, rebalance(r, h, backends), removed).Under(r.rollout.Balancers))
	}
	for _, h := range r.staying(cluster.Members(r.Nodes())) {
		if r.Inventory.NodeLocal() && !h.Is(inventory.Balancer) && balancer.Runs(h) && r.losesControlPlane() {
			steps = append(steps, r.Add("balancer", h.Name, r.endpoint.Proxy(h, r.remaining, backends), removed))
		}
	}
	peers := newPeers(r.Cluster)
	peers.leaving = r.Removes
	for _, h := range r.staying(cluster.Members(r.Nodes())) {
		steps = append(steps, r.Add("routes", h.Name, reroute(r, h, peers), removed))
	}
	return r.Barrier("updated", steps...)
}

func (r *Removal) losesControlPlane() bool {
	return slices.ContainsFunc(r.Targets, (*observe.Target).IsControlPlane)
}

// rebalance touches only the service that lists a target, on a balancer that is at work.
func rebalance(r *Removal, h *host.Host, backends balancer.Members) engine.Action {
	proxy := r.endpoint.Proxy(h, r.remaining, backends)
	if !r.Inventory.Services.LoadBalancer.Ingress && !r.losesControlPlane() { // only another tool's file lists a worker
		proxy = balancer.ForeignHAProxy(h, r.remaining, backends, cluster.Ready)
	}
	hadPeer := slices.ContainsFunc(r.Targets, func(t *observe.Target) bool {
		return t.Is(inventory.Balancer) || !t.Listed
	})
	return resource.If(balancer.Runs(h), engine.Sequence{
		proxy,
		resource.If(hadPeer && !slices.Contains(r.Held, h.Name), r.endpoint.Address(h, r.remaining)),
	})
}

func remainingMembers(r *Removal) balancer.Members {
	nodes := slices.DeleteFunc(slices.Concat(r.Inventory.Nodes, r.Unlisted()), func(node inventory.Node) bool {
		return r.Live.Nodes[node.Name] == nil && !r.Removes(node.Name)
	})
	members := workersOf(nodes, r.Live, r.Removes)
	for _, t := range r.Targets { // a Node does not say whether a control plane was a worker too
		members.WorkersBefore = append(members.WorkersBefore, t.Node)
	}
	members.ControlPlanes = remainingBackends(r)
	return members
}

// remainingBackends are the cluster's control planes without the targets.
func remainingBackends(r *Removal) (nodes []inventory.Node) {
	listed := map[string]netip.Addr{} // a Node has no address until its cloud controller has seen it
	for _, node := range r.Inventory.Nodes {
		listed[node.Name] = node.InternalAddress
	}
	for _, name := range slices.Sorted(maps.Keys(r.Live.Nodes)) {
		node := cluster.Describe(r.Live.Nodes[name])
		node.InternalAddress = cmp.Or(node.InternalAddress, listed[name])
		if !r.Removes(name) && !r.IsFenced(name) && node.InternalAddress.IsValid() && node.Is(inventory.ControlPlane) {
			nodes = append(nodes, node)
		}
	}
	// One that serves stays a backend, even if its Node is gone or has lost its label.
	for _, h := range r.staying(r.ControlPlanes()) {
		if h.Facts.State.AdminConf && !slices.ContainsFunc(nodes, func(n inventory.Node) bool { return n.Name == h.Name }) {
			nodes = append(nodes, h.Node)
		}
	}
	return nodes
}

func reroute(r *Removal, h *host.Host, peers *peers) engine.Action {
	hadPods := slices.ContainsFunc(r.Targets, func(t *observe.Target) bool { return t.Object != nil || t.InKubernetes() })
	if !hadPods || !r.Inventory.Plugins.Routed.Install || h.Facts.State.Cluster == "" || r.Live.Nodes[h.Name] == nil {
		return engine.Sequence{}
	}
	return routes(h, r.Live.Cluster, peers.list)
}
