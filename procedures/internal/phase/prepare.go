package phase

import (
	"slices"

	"installer/internal/component/balancer"
	"installer/internal/component/egress"
	"installer/internal/component/system"
	"installer/internal/component/userfiles"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/procedures/internal/observe"
)

// Hosts are the steps that end the hosts' preparation.
type Hosts struct {
	// Prepared has, for each node, the step after which its kubelet can start.
	Prepared map[*host.Host]*engine.Step

	// backends are the nodes that every haproxy is to list.
	backends balancer.Members
	// localProxies change the haproxy that a member already runs for itself.
	balancers, localProxies []*engine.Step
	// disruptive may take a member out of service.
	disruptive []*engine.Step
}

// PrepareHosts gives every host its system settings, packages, files, balancer and runtime. Each is prepared on its
// own, and nothing waits for all of them.
func PrepareHosts(g *Graph, ports *Ports) *Hosts {
	hosts, own := &Hosts{Prepared: map[*host.Host]*engine.Step{}, backends: backendsOf(g)}, userfiles.New(g.Inventory)
	for _, h := range g.rollout.ByZone(g.Order.Sort(g.Hosts)) {
		settings, packages := prepareSystem(g, hosts, h)
		files, policies := placeFiles(g, own, h, packages), placePolicies(g, h, packages)
		ports.opens(h, packages)
		hosts.balancers = append(hosts.balancers, balance(g, hosts, h, settings, files, ports.beforeBalancer(h)))
		if h.InKubernetes() {
			node := importImages(g, h, prepareNode(g, hosts, h, settings, packages))
			hosts.Prepared[h] = g.Barrier("prepared "+h.Name, node, files, policies,
				proxyLocally(g, hosts, h, settings, packages))
		}
	}
	g.packages.Soak(&g.Graph)
	g.runtimes.Soak(&g.Graph)
	return hosts
}

// prepareSystem adds what every host gets, whatever its roles. The second step ends all that the host's services need.
func prepareSystem(g *Graph, hosts *Hosts, h *host.Host) (settings, packages *engine.Step) {
	inv := g.Inventory
	outside := engine.Sequence{egress.Authorities(h, inv), egress.KeepRouter(h, inv)}
	claim := g.Add("claim", h.Name, engine.Sequence{g.Claim(h), g.unlessHeldBack(g.KeepInventory(h))})
	claimed := g.Add("outside access", h.Name, g.unlessKept(h, "trusted_cas", outside), claim)

	kernel, resolver := kernelSettings(g, h), system.Series(
		g.unlessKept(h, observe.ResolverSections, system.Resolver(h, inv)), swapOff(g, h))
	if !g.Selected.Has(h.Name) { // its step only lets it know the new hosts
		kernel, resolver = nil, nil
	} else if observe.InService(h) {
		kernel, resolver = g.onlyAdding(kernel), g.onlyAdding(resolver)
	}
	var lateKernel engine.Action
	if system.ModulesMayBePackaged(h, inv) {
		kernel, lateKernel = nil, kernel
	}
	names := g.onlyExtending(h, g.unlessKept(h, observe.NameSections, system.Hosts(h, inv)))
	unmanaged := g.onlyExtending(h, system.Unmanaged(h, inv))
	settings = g.Add("system", h.Name, system.Series(kernel, names, resolver, unmanaged), claimed)

	packages = installPackages(g, hosts, h, claimed)
	if inv.Services.Resolver.Set() || inv.SetByUser["services.etc_hosts"] { // a repository's name may need them
		packages.Needs = append(packages.Needs, settings)
	}
	g.Add("hold packages", h.Name, g.unlessKept(h, observe.Associations, system.Holds(h, inv)), packages)
	if lateKernel != nil {
		packages = g.Add("kernel", h.Name, lateKernel, packages)
	}
	if services := system.Services(h, inv, neighbours(g.Snapshot)); services != nil {
		services = g.unlessKept(h, observe.SecuritySections, g.onlyExtending(h, services))
		packages = g.Add("time and security", h.Name, services, packages)
	}
	if !h.InKubernetes() {
		g.Add("files", h.Name, g.unlessKept(h, observe.DownloadSections, system.Thirdparties(h, inv)), packages)
	}
	return settings, packages
}

func kernelSettings(g *Graph, h *host.Host) engine.Action {
	return system.Series(
		g.unlessKept(h, observe.ModuleSections, system.Modules(h, g.Inventory)),
		g.unlessKept(h, observe.SysctlSections, system.Sysctl(h, g.Inventory)),
	)
}

// swapOff is nil for a host that may swap, and for one whose kubelet was running before we came.
func swapOff(g *Graph, h *host.Host) engine.Action {
	if !h.InKubernetes() || h.Facts.State.Inherited || g.Inventory.KubeletSetting(h.Node, "failSwapOn") == "false" {
		return nil
	}
	return g.unlessKept(h, observe.SwapSections, system.Swap(h))
}

// neighbours are the hosts that a firewall lets in: also a node that is in the cluster although the file has lost it.
func neighbours(seen *observe.Snapshot) []*host.Host {
	hosts := slices.Clip(seen.Hosts)
	for _, node := range seen.Unlisted {
		if node.InternalAddress.IsValid() {
			hosts = append(hosts, host.New(node, nil))
		}
	}
	return hosts
}
