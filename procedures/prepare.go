package procedures

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/component/routed"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

const kubeletProgram, kubectlProgram = "/usr/bin/kubelet", "/usr/bin/kubectl"

// programs are the files that follow the Kubernetes version.
func programs() []string { return []string{kubeadm.Program, kubeletProgram, kubectlProgram} }

// prepareSystem adds what every host gets, whatever its roles. The second step ends all that the host's services need.
func (p *convergence) prepareSystem(h *host.Host) (settings, packages *engine.Step) {
	inv := p.Inventory
	if !p.leaves(h, resolverSections) {
		h.Facts.StubResolver = system.StubResolver(h, inv) // the kubelet's settings follow the file as it will be
	}
	claim := p.Add("claim", h.Name, p.Claim(h))
	if !h.Is(inventory.ControlPlane) && !h.Is(inventory.Balancer) {
		claim.Following(p.headStart.over) // a worker has the time that the control planes' joins take
	}
	claim = p.reachOut(h, claim)
	var swap engine.Action
	allowsSwap := kubeadmconfig.KubeletPatch(inv, h.Node, false)["failSwapOn"] == false || inv.Services.Kubelet["failSwapOn"] == false
	if h.InKubernetes() && !allowsSwap {
		swap = p.unlessLeft(h, swapSections, system.Swap(h))
	}
	kernel := system.Series(
		p.unlessLeft(h, moduleSections, system.Modules(h, inv)), p.unlessLeft(h, sysctlSections, system.Sysctl(h, inv)))
	resolver := system.Series(p.unlessLeft(h, resolverSections, system.Resolver(h, inv)), swap)
	names := p.unlessLeft(h, nameSections, system.Hosts(h, inv))
	if inService(h) {
		kernel, resolver = p.onlyAdding(kernel), p.onlyAdding(resolver)
	}
	var lateKernel engine.Action
	if system.ModulesMayBePackaged(h, inv) {
		kernel, lateKernel = nil, kernel
	}
	unmanaged := p.onlyExtending(h, system.Unmanaged(h, inv))
	settings = p.Add("system", h.Name, system.Series(kernel, p.onlyExtending(h, names), resolver, unmanaged), claim)

	packages = p.installPackages(h, claim)
	if inv.Services.Resolver.Set() || inv.SetByUser["services.etc_hosts"] { // a repository's name may need them
		packages.Needs = append(packages.Needs, settings)
	}
	p.Add("hold packages", h.Name, p.unlessLeft(h, associations, system.Holds(h, inv)), packages)
	if lateKernel != nil {
		packages = p.Add("kernel", h.Name, lateKernel, packages)
	}
	if services := system.Services(h, inv, p.neighbours()); services != nil {
		packages = p.Add("time and security", h.Name, p.onlyExtending(h, services), packages)
	}
	if !h.InKubernetes() {
		p.Add("files", h.Name, p.unlessLeft(h, downloadSections, system.Thirdparties(h, inv)), packages)
	}
	return settings, packages
}

func (p *convergence) installPackages(h *host.Host, claim *engine.Step) *engine.Step {
	inv, settings := p.Inventory, p.Inventory.Services.Packages
	serves := h.Facts.State.Member() || !h.InKubernetes() && p.founder == nil
	chosen := len(settings.Install.Include)+len(settings.Upgrade.Include)+len(settings.Remove.Include)+len(settings.Associations) > 0

	packages := system.NewPackages(h, inv, p.models(h), namedPackages(h, inv)...)
	packages.Dormant = !serves && !chosen && system.TimeService(h, inv) == ""
	var install engine.Action = packages
	if h.InKubernetes() {
		install = containerd.Install(h, inv, packages)
	}
	software := system.Software(h, inv, packages, install)
	switch {
	case !serves || !chosen:
		return p.Add("packages", h.Name, software, claim)
	case h.Is(inventory.Balancer): // a package that changes may restart its service
		return p.Add("packages", h.Name, software, claim).Under(p.limits.Balancers)
	}
	return p.empties(p.Add("packages", h.Name, software, claim).Under(p.limits.For(h)))
}

func (p *convergence) empties(step *engine.Step) *engine.Step {
	p.emptying = append(p.emptying, step)
	return step
}

// models returns a node and a balancer of the running cluster, on the host's own system, whose package versions a new host takes.
func (p *convergence) models(h *host.Host) []*host.Host {
	if p.founder != nil || h.Facts.State.Member() {
		return nil
	}
	var models []*host.Host
	for _, serves := range []func(*host.Host) bool{
		func(other *host.Host) bool { return other.Facts.State.Member() },
		func(other *host.Host) bool { return other.Is(inventory.Balancer) && other.Facts.State.Cluster != "" },
	} {
		if i := slices.IndexFunc(p.Hosts, func(other *host.Host) bool {
			a, b := h.Facts, other.Facts
			return other != h && a.OS == b.OS && a.OSVersion == b.OSVersion && a.Arch == b.Arch && serves(other)
		}); i >= 0 {
			models = append(models, p.Hosts[i])
		}
	}
	return slices.Compact(models)
}

// HostPackages lists every package that a host needs, as its package manager spells them. It reads only the host's facts.
func HostPackages(h *host.Host, inv *inventory.Cluster) []string {
	names := namedPackages(h, inv)
	if h.InKubernetes() {
		names = append(names, inv.Services.Packages.Association(h.Facts.Release(), "containerd").Packages...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// namedPackages are a host's packages without containerd, which has several possible sources unless the inventory names one.
func namedPackages(h *host.Host, inv *inventory.Cluster) []string {
	var more []string
	if h.Is(inventory.Balancer) {
		more = balancer.Packages(h, inv)
	}
	if h.InKubernetes() && inv.Plugins.NeedReferenceCNI() {
		more = append(more, routed.Packages(h)...)
	}
	if h.InKubernetes() && inv.Services.Packages.Association(h.Facts.Release(), "containerd").Chosen {
		more = append(more, "containerd")
	}
	return system.Packages(h, inv, more...)
}

// balance adds a host's haproxy and keepalived.
func (p *convergence) balance(h *host.Host, needs ...*engine.Step) *engine.Step {
	if !h.Is(inventory.Balancer) {
		return nil
	}
	haproxy := func(inv *inventory.Cluster) engine.Action {
		return balancer.HAProxy(h, inv, p.backends(), cluster.Ready)
	}
	services := engine.Sequence{haproxy(p.Inventory), balancer.Keepalived(h, p.Inventory)}
	if p.restoring != nil {
		services = p.restoring.balancerServices(h, haproxy)
	}
	step := p.Add("balancer", h.Name, p.onlyExtending(h, services), needs...)
	if p.founder == nil {
		step.Under(p.limits.Balancers)
	}
	return step
}

// backends are the inventory's control planes, and any that is still in the cluster although the file has lost it.
func (p *convergence) backends() []inventory.Node {
	return slices.DeleteFunc(slices.Concat(p.Inventory.Nodes, p.strays), func(node inventory.Node) bool {
		return !node.Is(inventory.ControlPlane) || !node.InternalAddress.IsValid()
	})
}

// neighbours are the hosts that a firewall lets in: also a node that is still in the cluster although the file has lost it.
func (p *convergence) neighbours() []*host.Host {
	hosts := slices.Clip(p.Hosts)
	for _, stray := range p.strays {
		if stray.InternalAddress.IsValid() {
			hosts = append(hosts, host.New(stray, nil))
		}
	}
	return hosts
}

// awaitVIPs retires hosts that have lost the balancer role, only once the present balancers run.
func (p *convergence) awaitVIPs(balancers []*engine.Step) *engine.Step {
	running := p.Barrier("balancers run", balancers...)
	for _, h := range p.Hosts {
		if !h.Is(inventory.Balancer) && (!p.installing || p.founder != nil) {
			balancers = append(balancers, p.Add("balancer", h.Name, balancer.Stop(h), running))
		}
	}
	return p.Add("virtual addresses", "", balancer.AwaitVIPs(p.With(inventory.Balancer), p.Inventory), balancers...)
}

// prepareNode adds all that a kubelet needs, and returns the step that ends it.
func (p *convergence) prepareNode(h *host.Host, settings, packages *engine.Step) *engine.Step {
	inv := p.Inventory
	binaries := resource.If(!p.keepsPrograms(h) && !p.leavesPrograms(h), system.Thirdparties(h, inv, programs()...))
	others := p.unlessLeft(h, downloadSections, system.Thirdparties(h, inv))
	files := p.Add("files", h.Name, engine.Sequence{binaries, others}, settings)
	if !h.Facts.Has("curl") || usesTLS(inv) || unzips(inv) { // curl, its CAs and unzip may come with the packages
		files.Needs = append(files.Needs, packages)
	}
	var plugins *engine.Step
	if inv.Plugins.NeedReferenceCNI() {
		plugins = p.Add("network plugins", h.Name, routed.Plugins(h), packages, files)
	}
	if h.Facts.State.Member() {
		runtime := resource.Described(containerd.Service(h, inv, p.Emptied(h)), func(change engine.Change) engine.Change {
			if !change.Drains {
				return change
			}
			change.Drains = p.CanDrain()
			return restartsPlane(h, change)
		})
		step := p.Add("containerd", h.Name, p.onlyExtending(h, runtime), packages, files, plugins).Under(p.limits.For(h))
		return p.resumeFirst(h, p.empties(step))
	}
	runtime := p.Add("containerd", h.Name, containerd.Service(h, inv, nil), settings, packages)
	unit := engine.Sequence{resource.If(!p.leavesOurs(h, kubeletSections), kubelet.Prepare(h, inv))}
	if h.Is(inventory.ControlPlane) && !p.leavesOurs(h, patchSections) {
		unit = append(unit, controlplane.PatchFiles(h, kubeadmconfig.ComponentPatches(inv, h.Node)))
	}
	images := p.Add("images", h.Name, p.images(h), runtime, files, plugins, p.Add("kubelet", h.Name, unit, settings))
	if h != p.founder && h != p.headStart.runnerUp {
		images.Following(p.headStart.over)
	}
	return images
}

func (p *convergence) images(h *host.Host) engine.Action {
	return pull(h, kubeadm.Program, p.Inventory, p.config)
}

// pull fetches a node's images, so that no wait for a pod includes a download.
func pull(h *host.Host, program string, inv *inventory.Cluster, config kubeadmconfig.Cluster) engine.Action {
	var images []string
	pulled := false
	action := containerd.Pull(h, func(ctx context.Context) (_ []string, err error) {
		if !pulled { // a plan may have asked the kubeadm that an earlier step has since replaced
			images, err = kubeadm.Images(ctx, h, program, inv, config)
		}
		return images, err
	})
	return engine.Funcs{OnCheck: action.Check, OnApply: func(ctx context.Context, changes []engine.Change) error {
		pulled = true
		return action.Apply(ctx, changes)
	}}
}

func unzips(inv *inventory.Cluster) bool {
	return strings.Contains(strings.ToLower(fmt.Sprint(inv.Services.Thirdparties)), ".zip")
}

func usesTLS(inv *inventory.Cluster) bool {
	return strings.Contains(fmt.Sprint(inv.Services.Thirdparties), "https://")
}
