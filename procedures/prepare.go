package procedures

import (
	"context"
	"slices"
	"strings"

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
	"installer/internal/overlay"
	"installer/internal/resource"
)

// programs are the files that follow the Kubernetes version.
func programs() []string { return []string{kubeadm.Program, "/usr/bin/kubelet", "/usr/bin/kubectl"} }

// prepareSystem adds what every host gets, whatever its roles.
func (p *convergence) prepareSystem(h *host.Host) (settings, packages *engine.Step) {
	inv := p.Inventory
	claim := p.reachOut(h, p.Add("claim", h.Name, p.Claim(h)))
	allowsSwap := kubeadmconfig.KubeletPatch(inv, h.Node, false)["failSwapOn"] == false || inv.Services.Kubelet["failSwapOn"] == false
	actions := engine.Sequence{system.Modules(h, inv), system.Sysctl(h, inv), system.Hosts(h, inv)}
	if h.InKubernetes() && !allowsSwap {
		actions = append(actions, system.Swap(h))
	}
	settings = p.Add("system", h.Name, actions, claim)

	names := helperPackages(h, inv)
	if !h.InKubernetes() {
		packages = p.Add("packages", h.Name, resource.NewPackages(h, names...), claim)
		p.Add("files", h.Name, system.Thirdparties(h, inv), packages)
		return settings, packages
	}
	return settings, p.Add("packages", h.Name, containerd.Install(h, inv, names...), claim)
}

// HostPackages lists every package that a host needs, as its package manager spells them. It reads only the host's facts.
func HostPackages(h *host.Host, inv *inventory.Cluster) []string {
	names := helperPackages(h, inv)
	if h.InKubernetes() {
		names = append(names, inv.Services.Packages.Association(h.Facts.Release(), "containerd").Packages...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// helperPackages are a host's packages without the container runtime, which has several possible sources.
func helperPackages(h *host.Host, inv *inventory.Cluster) []string {
	names := system.Packages(h, inv)
	if h.Is(inventory.Balancer) {
		names = append(names, balancer.Packages(h, inv)...)
	}
	if h.InKubernetes() && inv.Plugins.Routed.Install {
		names = append(names, routed.Packages(h)...)
	}
	return names
}

// balance adds a host's haproxy and keepalived.
func (p *convergence) balance(h *host.Host, needs ...*engine.Step) *engine.Step {
	if !h.Is(inventory.Balancer) {
		return nil
	}
	services := engine.Sequence{balancer.HAProxy(h, p.Inventory, p.backends()), balancer.Keepalived(h, p.Inventory)}
	step := p.Add("balancer", h.Name, services, needs...)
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
	files := p.Add("files", h.Name, engine.Sequence{system.Thirdparties(h, inv, programs()...), system.Thirdparties(h, inv)}, settings)
	if !h.Facts.Has("curl") || usesTLS(inv) { // curl and its CAs may come with the packages
		files.Needs = append(files.Needs, packages)
	}
	var plugins *engine.Step
	if inv.Plugins.Routed.Install {
		plugins = p.Add("network plugins", h.Name, routed.Plugins(h), packages, files)
	}
	if h.Facts.State.Member() {
		runtime := containerd.Service(h, inv, p.Drained(h))
		return p.Add("containerd", h.Name, p.heldBack(runtime), packages, files, plugins).Under(p.limits.For(h))
	}
	runtime := p.Add("containerd", h.Name, containerd.Service(h, inv, nil), settings, packages)
	unit := engine.Sequence{kubelet.Prepare(h, inv)}
	if h.Is(inventory.ControlPlane) {
		unit = append(unit, controlplane.PatchFiles(h, kubeadmconfig.ComponentPatches(inv, h.Node)))
	}
	return p.Add("images", h.Name, p.images(h), runtime, files, plugins, p.Add("kubelet", h.Name, unit, settings))
}

func (p *convergence) images(h *host.Host) engine.Action {
	return pull(h, kubeadm.Program, p.Inventory, p.config)
}

// pull fetches a node's images, so that no wait for a pod includes a download.
func pull(h *host.Host, program string, inv *inventory.Cluster, config kubeadmconfig.Cluster) engine.Action {
	var images []string
	return containerd.Pull(h, func(ctx context.Context) (_ []string, err error) {
		if images == nil {
			images, err = kubeadm.Images(ctx, h, program, inv, config)
		}
		return images, err
	})
}

func usesTLS(inv *inventory.Cluster) bool {
	return strings.Contains(overlay.Text(inv.Services.Thirdparties), "https://")
}
