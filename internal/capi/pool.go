package capi

import (
	"fmt"
	"maps"
	"slices"

	"installer/internal/inventory"
)

// pool is the nodes that become machines of one template, with the settings that they share.
type pool struct {
	name  string
	nodes []inventory.Node
	// node stands for all of them, and inventory has only the files and patches that reach all of them.
	node      inventory.Node
	inventory *inventory.Cluster
	sysctl    map[string]string
	modules   []string
}

// pools returns the control planes, and the workers split wherever their settings differ.
func (e *exporter) pools() (controlPlane pool, workers []pool) {
	var controlPlanes []inventory.Node
	var order []string
	alike := map[string][]inventory.Node{}
	for _, node := range e.inventory.Nodes {
		if node.Is(inventory.ControlPlane) {
			controlPlanes = append(controlPlanes, node)
		} else if node.Is(inventory.Worker) {
			key := e.traits(node)
			if alike[key] = append(alike[key], node); len(alike[key]) == 1 {
				order = append(order, key)
			}
		}
	}
	for i, key := range order {
		name := e.Name + "-workers"
		if i > 0 {
			name += fmt.Sprint("-", i+1)
		}
		workers = append(workers, e.pool(name, alike[key]))
	}
	return e.pool(e.Name+"-control-plane", controlPlanes), workers
}

// traits is equal for two workers exactly if they can share a template.
func (e *exporter) traits(node inventory.Node) string {
	var picked []bool
	for _, file := range e.inventory.Files {
		picked = append(picked, file.Picks(node))
	}
	for _, patch := range e.inventory.Services.KubeadmPatches["kubelet"] {
		picked = append(picked, patch.Picks(node))
	}
	taints := slices.Sorted(slices.Values(node.Taints))
	return fmt.Sprint(picked, node.Labels, taints, e.inventory.SysctlOf(asMachine(node)), e.modules(node))
}

// asMachine drops the balancer role, since the balancers are not exported.
func asMachine(node inventory.Node) inventory.Node {
	isBalancer := func(role inventory.Role) bool { return role == inventory.Balancer }
	node.Roles = slices.DeleteFunc(slices.Clone(node.Roles), isBalancer)
	return node
}

func (e *exporter) pool(name string, nodes []inventory.Node) pool {
	shared := func(what string, has func(inventory.Node) bool) bool {
		all := !slices.ContainsFunc(nodes, func(node inventory.Node) bool { return !has(node) })
		if !all && slices.ContainsFunc(nodes, has) {
			e.note("not exported to the control planes, which share one template: %s, which only some of them have", what)
		}
		return all
	}
	inv := *e.inventory
	p := pool{name: name, nodes: nodes, inventory: &inv, sysctl: map[string]string{}}
	p.node.Labels = map[string]string{}

	inv.Files = nil
	for _, file := range e.inventory.Files {
		if shared("the file "+file.Path, file.Picks) {
			inv.Files = append(inv.Files, file)
		}
	}
	inv.Services.KubeadmPatches = sharedPatches(&inv, shared)
	for _, role := range []inventory.Role{inventory.ControlPlane, inventory.Worker} {
		if shared("the role "+string(role), func(node inventory.Node) bool { return node.Is(role) }) {
			p.node.Roles = append(p.node.Roles, role)
		}
	}

	if !p.isControlPlane() {
		nodes = nodes[:1] // workers are alike in all that follows
	}
	sharedEntries := func(what string, into map[string]string, of func(inventory.Node) map[string]string) {
		for _, one := range nodes {
			entries := of(one)
			for _, key := range slices.Sorted(maps.Keys(entries)) {
				hasIt := func(node inventory.Node) bool { value, has := of(node)[key]; return has && value == entries[key] }
				if shared(what+key, hasIt) {
					into[key] = entries[key]
				}
			}
		}
	}
	sharedEntries("the label ", p.node.Labels, func(node inventory.Node) map[string]string { return node.Labels })
	sharedEntries("the sysctl ", p.sysctl, func(node inventory.Node) map[string]string {
		return e.inventory.SysctlOf(asMachine(node))
	})
	sharedItems := func(what string, of func(inventory.Node) []string) (items []string) {
		for _, one := range nodes {
			for _, item := range of(one) {
				hasIt := func(node inventory.Node) bool { return slices.Contains(of(node), item) }
				if shared(what+item, hasIt) && !slices.Contains(items, item) {
					items = append(items, item)
				}
			}
		}
		return items
	}
	p.node.Taints = sharedItems("the taint ", func(node inventory.Node) []string { return node.Taints })
	p.modules = sharedItems("the kernel module ", e.modules)
	return p
}

// sharedPatches returns the patches that reach all of a template's nodes.
func sharedPatches(inv *inventory.Cluster, shared func(string, func(inventory.Node) bool) bool) patchSet {
	patches := patchSet{}
	for _, target := range slices.Sorted(maps.Keys(inv.Services.KubeadmPatches)) {
		for i, patch := range inv.Services.KubeadmPatches[target] {
			path := fmt.Sprintf("services.kubeadm_patches.%s[%d]", target, i)
			// Those of services.metrics name the hosts' addresses, which no machine has.
			ofMetrics := inv.Services.Metrics && target != "kubelet" && !inv.SetByUser[path+".patch"]
			if !ofMetrics && shared(path, patch.Picks) {
				patches[target] = append(patches[target], inventory.Patch{Patch: patch.Patch})
			}
		}
	}
	return patches
}

// patchSet holds patches by component.
type patchSet = map[string][]inventory.Patch

func (p pool) isControlPlane() bool { return p.node.Is(inventory.ControlPlane) }

// modules returns the kernel modules that a node has on every operating system, since the image's is not known.
func (e *exporter) modules(node inventory.Node) []string {
	families := map[string]int{}
	for _, modules := range e.inventory.Services.Modprobe {
		names := map[string]bool{}
		for _, module := range modules {
			if module.Install && module.Picks(asMachine(node)) && !names[module.Name] {
				names[module.Name] = true
				families[module.Name]++
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(families)), func(name string) bool {
		partial := families[name] < len(e.inventory.Services.Modprobe)
		if partial {
			e.note("not exported: the kernel module %s, which services.modprobe lists for only some operating systems", name)
		}
		return partial
	})
}
