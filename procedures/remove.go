package procedures

import (
	"context"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/etcd"
	"installer/internal/component/routed"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/resource"
)

// removal is the procedure behind remove-node.
type removal struct {
	*cluster.Cluster
	engine.Graph
	names []string

	// Set by survey.
	live      *cluster.Live
	leavers   []*leaver
	etcdHosts []*host.Host // the leavers' too

	peers peers
}

// RemoveNodes takes nodes out of the cluster, whether they are alive or dead, and listed in the inventory or not.
func RemoveNodes(ctx context.Context, c *cluster.Cluster, names []string) (*Procedure, error) {
	if len(names) == 0 {
		return nil, diag.Refuse("name the nodes to remove")
	}
	p := &removal{Cluster: c, names: slices.Compact(slices.Sorted(slices.Values(names)))}
	if err := p.survey(ctx); err != nil {
		return nil, err
	}
	limits := c.NewLimits(0)

	// All are cordoned first, so that no pod moves from one leaver to the next.
	var cordons, departures, updates []*engine.Step
	for _, l := range p.leavers {
		cordons = append(cordons, p.Add("cordon", l.Name, resource.If(l.object != nil, wait("cordon", func(ctx context.Context) error {
			return withAPI(ctx, c, func(client *kube.Client) error { return client.Cordon(ctx, l.Name) })
		}))))
	}
	cordoned := p.Barrier("cordoned", cordons...)
	for _, l := range p.leavers {
		// One at a time where a balancer may be among them: a control plane's step talks to all of those.
		limit := limits.Planes
		if !l.isPlane() && !l.Is(inventory.Balancer) {
			limit = limits.Workers
		}
		departures = append(departures, p.Add("remove", l.Name, p.depart(l), cordoned).Under(limit))
	}
	departed := p.Barrier("departed", departures...)

	for _, h := range p.staying(p.With(inventory.Balancer)) {
		updates = append(updates, p.Add("balancer", h.Name, p.rebalance(h), departed).Under(limits.Balancers))
	}
	for _, h := range p.staying(cluster.Members(p.Nodes())) {
		updates = append(updates, p.Add("routes", h.Name, p.reroute(h), departed))
	}
	updated := p.Barrier("updated", append(updates, departed)...)

	// The Node goes last: it is all that tells a rerun of a node which is no longer in the file.
	for _, l := range p.leavers {
		p.Add("delete node", l.Name, p.forget(l), updated)
	}
	p.warn(ctx)
	return &Procedure{Graph: &p.Graph, leaving: p.names}, nil
}

func (p *removal) leaves(name string) bool { return slices.Contains(p.names, name) }

// staying also leaves out a leaver that the file lists under a new name.
func (p *removal) staying(hosts []*host.Host) []*host.Host {
	return cluster.Filter(hosts, func(h *host.Host) bool {
		return !p.leaves(h.Name) && !slices.ContainsFunc(p.leavers, func(l *leaver) bool { return l.host != nil && l.host.InternalAddress == h.InternalAddress })
	})
}

// depart ends a node's work and wipes its host. The etcd member goes first: if that cannot be done safely, the host keeps its data.
func (p *removal) depart(l *leaver) engine.Action {
	actions := engine.Sequence{
		resource.If(p.isBackend(l), resource.Once(engine.Change{Op: engine.Delete, Kind: "backend", Name: l.Name, Summary: "take out of the balancers"},
			func(ctx context.Context) error { return p.pool().TakeOut(ctx, l.Node) })),
		resource.If(l.object != nil, resource.Once(engine.Change{Op: engine.Modify, Kind: "node", Name: l.Name, Summary: "evict its pods", Drains: true},
			func(ctx context.Context) error {
				return withAPI(ctx, p.Cluster, func(c *kube.Client) error { return c.Drain(ctx, p.DrainOf(l.Name)) })
			})),
		resource.If(l.host != nil && balancer.Runs(l.host), wait("hand over", func(ctx context.Context) error {
			return balancer.HandOver(ctx, l.host, p.staying(p.With(inventory.Balancer)), p.remaining())
		})),
		resource.If(l.member != nil, resource.Once(engine.Change{Op: engine.Delete, Kind: "etcd member", Name: l.Name, Summary: "remove"},
			func(ctx context.Context) error { return etcd.RemoveMember(ctx, p.etcdHosts, l.InternalAddress) })),
	}
	if l.host != nil {
		actions = append(actions, resetHost(p.Cluster, l.host))
	}
	return actions
}

// isBackend reports whether a leaver's API server may still get requests.
func (p *removal) isBackend(l *leaver) bool {
	return l.member != nil || p.Inventory.ExternalEtcd() != nil && l.object != nil && l.isPlane()
}

// pool is the haproxies that stay.
func (p *removal) pool() *balancer.Pool {
	return balancer.NewPool(p.staying(p.With(inventory.Balancer)))
}

// remaining is the inventory as far as the balancers read it, without the leavers.
func (p *removal) remaining() *inventory.Cluster {
	inv := *p.Inventory
	inv.Nodes = slices.DeleteFunc(slices.Clone(inv.Nodes), func(node inventory.Node) bool { return p.leaves(node.Name) })
	inv.VIPs = slices.Clone(inv.VIPs)
	for i, vip := range inv.VIPs {
		inv.VIPs[i].Hosts = slices.DeleteFunc(slices.Clone(vip.Hosts), func(h inventory.VIPHost) bool { return p.leaves(h.Name) })
	}
	return &inv
}

// remainingNodes are the cluster's Nodes without the leavers, at the inventory's addresses where it lists them.
func (p *removal) remainingNodes() []inventory.Node {
	addresses := map[string]netip.Addr{} // a Node has none until its cloud controller has seen it
	for _, node := range p.Inventory.Nodes {
		addresses[node.Name] = node.InternalAddress
	}
	var nodes []inventory.Node
	for _, name := range slices.Sorted(maps.Keys(p.live.Nodes)) {
		node := cluster.Describe(p.live.Nodes[name])
		if !node.InternalAddress.IsValid() {
			node.InternalAddress = addresses[name]
		}
		if !p.leaves(name) && node.InternalAddress.IsValid() {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// rebalance touches only the service that lists a leaver, on a balancer that is at work.
func (p *removal) rebalance(h *host.Host) engine.Action {
	planes := slices.DeleteFunc(p.remainingNodes(), func(node inventory.Node) bool { return !node.Is(inventory.ControlPlane) })
	for _, plane := range p.staying(p.ControlPlanes()) { // one that serves stays a backend, even if its Node is gone or has lost its label
		if plane.Facts.State.AdminConf && !slices.ContainsFunc(planes, func(node inventory.Node) bool { return node.Name == plane.Name }) {
			planes = append(planes, plane.Node)
		}
	}
	mayBePeer := func(l *leaver) bool { return l.Is(inventory.Balancer) || !l.listed }
	return resource.If(balancer.Runs(h), engine.Sequence{
		resource.If(p.Inventory.Services.LoadBalancer.Ingress || slices.ContainsFunc(p.leavers, (*leaver).isPlane), balancer.HAProxy(h, p.remaining(), planes, cluster.Ready)),
		resource.If(slices.ContainsFunc(p.leavers, mayBePeer), balancer.Keepalived(h, p.remaining())),
	})
}

func (p *removal) reroute(h *host.Host) engine.Action {
	hadPods := slices.ContainsFunc(p.leavers, func(l *leaver) bool { return l.object != nil || l.InKubernetes() })
	if !hadPods || !p.Inventory.Plugins.Routed.Install || h.Facts.State.Cluster == "" || p.live.Nodes[h.Name] == nil {
		return engine.Sequence{}
	}
	return routes(h, p.live.Cluster, func(ctx context.Context) ([]routed.Peer, error) {
		listed, err := p.peers.list(ctx, p.Cluster)
		return slices.DeleteFunc(slices.Clone(listed), func(peer routed.Peer) bool { return p.leaves(peer.Name) }), err
	})
}

func (p *removal) forget(l *leaver) engine.Action {
	actions := engine.Sequence{
		resource.If(l.isPlane(), wait("backend record", func(ctx context.Context) error { return p.pool().Forget(ctx, l.Node) })),
		resource.If(l.object != nil, resource.Once(engine.Change{Op: engine.Delete, Kind: "node", Name: l.Name, Summary: "delete"}, func(ctx context.Context) error {
			return withAPI(ctx, p.Cluster, func(c *kube.Client) error { return c.DeleteNode(ctx, l.Name) })
		})),
	}
	if l.listed {
		actions = append(actions, notice(fmt.Sprintf("%s is removed; delete it from %s, or `installer apply` will add it again", l.Name, p.Path)))
	}
	return actions
}

// warn says before the run what it will leave undone.
func (p *removal) warn(ctx context.Context) {
	for _, l := range p.leavers {
		if l.host == nil {
			engine.Warn(ctx, "%s is not reset: %v\nif it runs again with its old disk it will try to rejoin, so reimage it or run `kubeadm reset` on it", l.Name, l.spared)
		}
	}
	for _, absent := range p.Absent {
		if !p.leaves(absent.Name) {
			engine.Warn(ctx, "%s does not answer, and keeps its routes and backends until the next `installer apply`", absent.Name)
		}
	}
	haproxy := p.Inventory.Services.LoadBalancer.HAProxy
	ours := len(p.With(inventory.Balancer)) > 0 && haproxy.KeepConfigsUpdated && haproxy.Config == "" && haproxy.ConfigFile == ""
	for _, l := range p.leavers {
		if p.isBackend(l) && !ours {
			engine.Warn(ctx, "if a balancer configuration of your own lists %s (%s), take it out there", l.Name, l.InternalAddress)
		}
	}
}
