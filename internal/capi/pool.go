package capi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"installer/internal/inventory"
)

// pool is the nodes that become machines of one template, with the settings that they share.
// One of the inventory's pools becomes several if its nodes differ.
type pool struct {
	name  string
	nodes []inventory.Node
	// node stands for all of them, and inventory has only the files and patches that reach all of them.
	node      inventory.Node
	inventory *inventory.Cluster
	sysctl    map[string]string
	modules   []string
}

// pools returns the control planes, and the workers split by pool and wherever their settings differ.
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
	taken := map[string]bool{}
	for _, key := range order {
		workers = append(workers, e.pool(e.deploymentName(alike[key][0].Pool, taken), alike[key]))
	}
	for _, name := range slices.Sorted(maps.Keys(e.inventory.Pools)) {
		if !slices.ContainsFunc(e.inventory.Nodes, func(node inventory.Node) bool { return node.Pool == name }) {
			workers = append(workers, e.emptyPool(e.deploymentName(name, taken), name))
		}
	}
	return e.pool(e.Name+"-control-plane", controlPlanes), workers
}

// deploymentName numbers the kinds of worker in a pool, or in none, and passes over the names of other pools.
func (e *exporter) deploymentName(pool string, taken map[string]bool) string {
	base := cmp.Or(pool, "workers")
	for name, number := base, 2; ; name, number = fmt.Sprint(base, "-", number), number+1 {
		if _, isPool := e.inventory.Pools[name]; !taken[name] && (name == pool || !isPool) {
			taken[name] = true
			return e.Name + "-" + name
		}
	}
}

// emptyPool has the settings that a worker would get from a pool which has no nodes yet.
func (e *exporter) emptyPool(deployment, name string) pool {
	own := e.inventory.Pools[name]
	for _, key := range []string{"labels", "taints", "annotations"} {
		if e.inventory.SetByUser["node_defaults."+key] {
			e.note("not exported to the pool %s, which has no nodes: node_defaults.%s", name, key)
		}
	}
	p := e.pool(deployment, []inventory.Node{{
		Roles: []inventory.Role{inventory.Worker}, Pool: name,
		Labels: own.Labels, Taints: own.Taints, Annotations: own.Annotations,
	}})
	p.nodes = nil
	return p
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
	return fmt.Sprintf("%q %q ", node.Pool, node.Annotations) +
		fmt.Sprint(picked, node.Labels, taints, e.inventory.SysctlOf(asMachine(node)), e.modules(node))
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
			e.noteUnshared(what)
		}
		return all
	}
	p := pool{name: name, nodes: nodes, sysctl: map[string]string{}}
	p.node = inventory.Node{Pool: e.sharedPool(nodes), Labels: map[string]string{}, Annotations: map[string]string{}}
	inv := *e.inventory.For(p.node)
	p.inventory, inv.Files = &inv, nil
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
	sharedEntries("the annotation ", p.node.Annotations, func(node inventory.Node) map[string]string {
		return node.Annotations
	})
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

func (e *exporter) noteUnshared(what string) {
	e.note("not exported to the control planes, which share one template: %s, which only some of them have", what)
}

// sharedPool returns the inventory's pool that all of a template's nodes are in, if there is one.
func (e *exporter) sharedPool(nodes []inventory.Node) string {
	if !slices.ContainsFunc(nodes, func(node inventory.Node) bool { return node.Pool != nodes[0].Pool }) {
		return nodes[0].Pool
	}
	for _, node := range nodes {
		for _, key := range []string{"hooks", "services.kubeadm_kubelet"} {
			if path := "pools." + node.Pool + "." + key; e.inventory.SetByUser[path] {
				e.noteUnshared(path)
			}
		}
	}
	return ""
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
	families, modprobe := map[string]int{}, e.inventory.For(node).Services.Modprobe
	for _, modules := range modprobe {
		names := map[string]bool{}
		for _, module := range modules {
			if module.Install && module.Picks(asMachine(node)) && !names[module.Name] {
				names[module.Name] = true
				families[module.Name]++
			}
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(families)), func(name string) bool {
		partial := families[name] < len(modprobe)
		if partial {
			e.note("not exported: the kernel module %s, which services.modprobe lists for only some operating systems", name)
		}
		return partial
	})
}
