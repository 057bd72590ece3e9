package phase

import (
	"slices"

	"installer/internal/component/containerd"
	"installer/internal/component/egress"
	"installer/internal/component/system"
	"installer/internal/component/userfiles"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/supply"
	"installer/procedures/internal/observe"
)

// Hosts are the steps that end the hosts' preparation.
type Hosts struct {
	// Prepared has, for each node, the step after which its kubelet can start.
	Prepared map[*host.Host]*engine.Step

	balancers []*engine.Step
	// disruptive may take a member out of service.
	disruptive []*engine.Step
}

// PrepareHosts gives every host its system settings, packages, files, balancer and runtime. Each is prepared on its
// own, and nothing waits for all of them.
func PrepareHosts(g *Graph, ports *Ports) *Hosts {
	hosts, own := &Hosts{Prepared: map[*host.Host]*engine.Step{}}, userfiles.New(g.Inventory)
	for _, h := range g.Order.Sort(g.Hosts) {
		settings, packages := prepareSystem(g, hosts, h)
		files, policies := placeFiles(g, own, h, packages), placePolicies(g, h, packages)
		ports.opens(h, packages)
		hosts.balancers = append(hosts.balancers, balance(g, h, settings, files, ports.beforeBalancer(h)))
		if h.InKubernetes() {
			node := importImages(g, h, prepareNode(g, hosts, h, settings, packages))
			hosts.Prepared[h] = g.Barrier("prepared "+h.Name, node, files, policies)
		}
	}
	return hosts
}

// prepareSystem adds what every host gets, whatever its roles. The second step ends all that the host's services need.
func prepareSystem(g *Graph, hosts *Hosts, h *host.Host) (settings, packages *engine.Step) {
	inv := g.Inventory
	outside := engine.Sequence{egress.Authorities(h, inv), egress.KeepRouter(h, inv)}
	claimed := g.Add("outside access", h.Name, g.unlessKept(h, "trusted_cas", outside), g.Add("claim", h.Name, g.Claim(h)))

	kernel, resolver := kernelSettings(g, h), system.Series(
		g.unlessKept(h, observe.ResolverSections, system.Resolver(h, inv)), swapOff(g, h))
	if inService(h) {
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

// swapOff is nil for a host that may swap.
func swapOff(g *Graph, h *host.Host) engine.Action {
	const key = "failSwapOn"
	inv := g.Inventory
	if !h.InKubernetes() || kubeadmconfig.KubeletPatch(inv, h.Node, false)[key] == false ||
		inv.Services.Kubelet[key] == false {
		return nil
	}
	return g.unlessKept(h, observe.SwapSections, system.Swap(h))
}

func installPackages(g *Graph, hosts *Hosts, h *host.Host, claimed *engine.Step) *engine.Step {
	inv, asked := g.Inventory, g.Inventory.Services.Packages
	serves := h.Facts.State.Member() || !h.InKubernetes() && g.InitNode == nil
	chosen := len(asked.Install.Include)+len(asked.Upgrade.Include)+len(asked.Remove.Include)+len(asked.Associations) > 0
	packages := system.NewPackages(h, inv, referenceHosts(g.Snapshot, h), supply.NamedPackages(h, inv)...)
	packages.Dormant = !serves && !chosen && system.TimeService(h, inv) == ""
	var install engine.Action = packages
	if h.InKubernetes() {
		install = containerd.Install(h, inv, packages)
	}
	software := g.unlessKept(h, "services.packages", system.Software(h, inv, packages, install))
	step := g.Add("packages", h.Name, software, claimed)
	switch {
	case !serves || !chosen:
	case h.Is(inventory.Balancer): // a package that changes may restart its service
		step.Under(g.rollout.Balancers)
	default:
		hosts.disruptive = append(hosts.disruptive, step.Under(g.rollout.Window(h)))
	}
	return step
}

// referenceHosts returns a node and a balancer of the running cluster, on the host's own system, whose package
// versions a new host takes.
func referenceHosts(seen *observe.Snapshot, h *host.Host) (references []*host.Host) {
	if seen.InitNode != nil || h.Facts.State.Member() {
		return nil
	}
	for _, serves := range []func(*host.Host) bool{
		func(other *host.Host) bool { return other.Facts.State.Member() },
		func(other *host.Host) bool { return other.Is(inventory.Balancer) && other.Facts.State.Cluster != "" },
	} {
		if i := slices.IndexFunc(seen.Hosts, func(other *host.Host) bool {
			a, b := h.Facts, other.Facts
			return other != h && a.OS == b.OS && a.OSVersion == b.OSVersion && a.Arch == b.Arch && serves(other)
		}); i >= 0 {
			references = append(references, seen.Hosts[i])
		}
	}
	return slices.Compact(references)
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
