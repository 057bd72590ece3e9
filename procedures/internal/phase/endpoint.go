package phase

import (
	"context"
	"errors"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/jinja"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

const addressesStep = "virtual addresses"

// Endpoint returns the step after which the API's address is served and, for a new cluster, known to be within reach.
// Hosts that have lost the balancer role retire only once the present balancers run.
func Endpoint(g *Graph, hosts *Hosts, ports *Ports) *engine.Step {
	running, steps := g.Barrier("balancers run", hosts.balancers...), hosts.balancers
	for _, h := range g.Hosts {
		if !g.Inventory.HasHAProxy(h.Node) && g.additive == nil {
			steps = append(steps, g.Add("balancer", h.Name, balancer.Stop(h), running))
		}
	}
	held := g.Add(addressesStep, "", g.rollout.Endpoint.Await(), steps...)
	// A reload beside a take-out could lose that, or make it last.
	served := ports.reachVIP(held.Following(removeStaleRules(&g.Graph, g.Cluster)).Following(hosts.localProxies...))
	for _, step := range hosts.disruptive { // the balancers are what keeps clients off a node that is out of service
		step.Needs = append(step.Needs, served)
	}
	return served
}

// balance adds a balancer's services. It returns nil for any other host.
func balance(g *Graph, hosts *Hosts, h *host.Host, needs ...*engine.Step) *engine.Step {
	if !h.Is(inventory.Balancer) {
		return nil
	}
	proxy := func(inv *inventory.Cluster) engine.Action { return g.rollout.Endpoint.Proxy(h, inv, hosts.backends) }
	address := func(inv *inventory.Cluster) engine.Action { return g.rollout.Endpoint.Address(h, inv) }

	// A rebuilt keepalived whose settings differ from its peers' would take the address while one of them holds it.
	peers := g.With(inventory.Balancer)
	keptOnAny := slices.ContainsFunc(peers, func(peer *host.Host) bool { return g.Keeps(peer, observe.VRRPSections) })
	step := g.Add("balancer", h.Name, g.onlyExtending(h, engine.Sequence{
		g.unlessKept(h, observe.HAProxySections, despiteConfigFile(g, g.IsSetUp(h), proxy)),
		resource.If(!keptOnAny, despiteConfigFile(g, slices.ContainsFunc(peers, g.IsSetUp), address)),
	}), needs...)
	if g.InitNode == nil {
		step.Under(g.rollout.Balancers)
	}
	return step
}

// proxyLocally adds the haproxy of a node that is no balancer, or returns nil. All nodes change theirs at once, and
// only the node itself depends on the result.
func proxyLocally(g *Graph, hosts *Hosts, h *host.Host, settings, packages *engine.Step) *engine.Step {
	if !g.Inventory.HasLocalProxy(h.Node) || h.Is(inventory.Balancer) {
		return nil
	}
	step := g.Add("balancer", h.Name, g.onlyExtending(h, engine.Sequence{
		resource.If(!g.Keeps(h, observe.VRRPSections), g.rollout.Endpoint.Address(h, g.Inventory)), // from a former role
		g.unlessKept(h, observe.HAProxySections, g.rollout.Endpoint.Proxy(h, g.Inventory, hosts.backends)),
	}), settings)
	if balancer.Runs(h) {
		hosts.localProxies = append(hosts.localProxies, step)
	}
	if !h.Facts.State.Member() || !balancer.Runs(h) { // a member's packages may wait for the endpoint
		step.Needs = append(step.Needs, packages)
	}
	return step
}

// backendsOf keeps a node that is still in the cluster although the file has lost it.
func backendsOf(g *Graph) balancer.Members {
	nodes := slices.Concat(g.Inventory.Nodes, g.Unlisted)
	members := workersOf(nodes, g.Live, func(string) bool { return false })
	members.ControlPlanes = slices.DeleteFunc(nodes, func(node inventory.Node) bool {
		stale := g.IsFenced(node.Name) && g.Host(node.Name) == nil // one that answers is set aside first
		return !node.Is(inventory.ControlPlane) || !node.InternalAddress.IsValid() || stale
	})
	return members
}

// workersOf returns the workers among some nodes, before and after a run. live may be nil.
func workersOf(nodes []inventory.Node, live *cluster.Live, leaves func(name string) bool) (members balancer.Members) {
	for _, node := range nodes {
		if !node.Is(inventory.Worker) || !node.InternalAddress.IsValid() || live == nil {
			continue
		}
		if live.Nodes[node.Name] != nil || leaves(node.Name) {
			members.WorkersBefore = append(members.WorkersBefore, node)
		}
		if !leaves(node.Name) {
			members.Workers = append(members.Workers, node)
		}
	}
	return members
}

// despiteConfigFile lets a restore go on if the template in a balancer's config_file fails: with what the host has,
// or with ours.
func despiteConfigFile(g *Graph, keep bool, service func(*inventory.Cluster) engine.Action) engine.Action {
	action, plain := service(g.Inventory), *g.Inventory
	own := &plain.Services.LoadBalancer
	if g.Backup == nil || own.HAProxy.ConfigFile+own.Keepalived.ConfigFile == "" {
		return action
	}
	own.HAProxy.ConfigFile, own.Keepalived.ConfigFile = "", ""
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		_, err := action.Check(ctx)
		if _, failed := errors.AsType[jinja.Error](err); !failed {
			return action, nil
		}
		engine.Warn(ctx, "%s; this run goes on without it; correct the template, then run `installer apply`", err)
		return resource.If(!keep, service(&plain)), nil
	})
}
