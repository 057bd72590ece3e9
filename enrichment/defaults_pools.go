package enrichment

import (
	"maps"
	"slices"

	"installer/internal/doc"
	"installer/internal/inventory"
)

// metadataKeys are the keys of a node that describe its Kubernetes Node.
func metadataKeys() []string { return []string{"labels", "taints", "annotations"} }

// sharePools gives each node the labels, taints and annotations of its pool.
func (e *enricher) sharePools() {
	pools, defaults := e.root.Get("pools"), e.root.Get("node_defaults")
	for _, pool := range pools.Fields() {
		pool.Get("taints").Inherit(defaults.Get("taints"))
	}
	for _, node := range e.nodes() {
		pool := pools.Get(e.text(node.Get("pool")))
		if pool == nil || !e.hasRole(node, inventory.ControlPlane, inventory.Worker) {
			continue
		}
		for _, key := range metadataKeys() {
			value := pool.Get(key).Over(defaults.Get(key))
			if own := node.Get(key); own != defaults.Get(key) {
				own.Inherit(value)
				value = own.Over(value)
			}
			if value != nil {
				node.Set(key, value)
			}
		}
	}
}

// fillPools gives each pool's hooks and services the forms and the computed values that the cluster's have.
func (e *enricher) fillPools() {
	for _, pool := range e.root.Get("pools").Fields() {
		e.fillPoolContainerd(pool)
		e.fillPoolSysctl(pool)
		services := pool.Get("services")
		e.shapePackages(services.Get("packages"), e.service("packages", "upgrade", "include") == nil)
		for family, modules := range services.Get("modprobe").Fields() {
			schemaRule("services", "modprobe", family).FillDefaults(modules)
			for _, module := range e.modules(modules) {
				fillGroups(module, allRoles(), everyNodeOfPool)
			}
		}
		pool.Get("hooks").Inherit(e.root.Get("hooks"))
		services.Inherit(e.service())
	}
}

const everyNodeOfPool = "default: every node of the pool"

// openSection returns the map at some keys, and adds it if it is missing.
func openSection(n *doc.Node, keys ...string) *doc.Node {
	for _, key := range keys {
		n.Fill(key, map[string]any{}, "")
		n = n.Get(key)
	}
	return n
}

func (e *enricher) fillPoolContainerd(pool *doc.Node) {
	e.restoreContainerdDefaults(pool.Get("services"))
	if driver := pool.Get("services", "kubeadm_kubelet", "cgroupDriver"); driver != nil {
		e.fillCgroupDriver(openSection(pool, "services", "cri", "containerdConfig"), driver)
	}
	cri := pool.Get("services", "cri")
	spellLike(cri.Get("containerdConfig"), e.service("cri", "containerdConfig"))
	for registry, file := range cri.Get("containerdRegistriesConfig").Fields() {
		spellLike(file, e.service("cri", "containerdRegistriesConfig", registry))
	}
}

// spellLike moves a TOML file's settings to the keys at which another has them, so that the two merge as plain maps.
func spellLike(file, other *doc.Node) {
	theirs := tomlSettings(other)
	for _, s := range tomlSettings(file) {
		i := slices.IndexFunc(theirs, func(their setting) bool { return slices.Equal(their.name, s.name) })
		if i < 0 || s.name == nil || file.Get(theirs[i].keys...) != nil {
			continue
		}
		from, to := s.keys, theirs[i].keys
		if table := openSection(file, to[:len(to)-1]...); table.Is(doc.Map) {
			table.Set(to[len(to)-1], s.value)
			file.Get(from[:len(from)-1]...).Delete(from[len(from)-1])
		}
	}
}

func (e *enricher) fillPoolSysctl(pool *doc.Node) {
	blank := e.turnOffBlank(pool.Get("services", "sysctl"))
	computed := e.kubeletSysctls(pool.Get("services", "kubeadm_kubelet").Over(e.service("kubeadm_kubelet")))
	if _, limited := computed[pidMax]; !limited && e.service("sysctl", pidMax) != nil {
		computed[pidMax] = computedSysctl{reason: "the pool's kubelet has no podPidsLimit"}
	}
	for _, name := range slices.Sorted(maps.Keys(computed)) {
		wanted, shared := computed[name], e.service("sysctl", name)
		chosen := shared.Typed() || shared != nil && !e.flag(shared.Get("install"))
		if chosen || wanted.value == shared.Get("value").String() {
			continue
		}
		settings := openSection(pool, "services", "sysctl")
		if wanted.value != "" {
			settings.Fill(name, map[string]any{"value": wanted.value}, wanted.reason)
		} else if settings.Get(name) == nil {
			settings.Fill(name, map[string]any{"install": false}, wanted.reason)
		}
		fillGroups(settings.Get(name), kubernetesRoles(), wanted.reason)
	}
	settings := pool.Get("services", "sysctl")
	schemaRule("services", "sysctl").FillDefaults(settings)
	for name, setting := range settings.Fields() {
		if value := e.service("sysctl", name, "value"); value != nil && setting.Is(doc.Map) && setting.Get("value") == nil {
			setting.Set("value", value)
		}
		if isFromModule(name) {
			fillGroups(setting, kubernetesRoles(), "default")
		}
		fillGroups(setting, allRoles(), everyNodeOfPool)
	}
	// Without a value from the cluster or the kubelet, there is nothing to turn off.
	settings.Delete(slices.DeleteFunc(blank, func(name string) bool { return settings.Get(name, "value") != nil })...)
}

// poolTree returns the inventory's tree as the nodes of a pool see it.
func (e *enricher) poolTree(name string) *doc.Node {
	pool, tree := e.root.Get("pools", name), e.root.Copy()
	for _, key := range []string{"hooks", "services"} {
		if merged := pool.Get(key).Over(e.root.Get(key)); merged != nil {
			tree.Set(key, merged)
		}
	}
	// A pool's empty setting of containerd takes the cluster's back. A table that both have is the tree's own copy.
	for _, s := range tomlSettings(pool.Get("services", "cri", "containerdConfig")) {
		if s.value.Value() == "" && e.service("cri", "containerdConfig").Get(s.keys...) != nil {
			last := len(s.keys) - 1
			tree.Get("services", "cri", "containerdConfig").Get(s.keys[:last]...).Delete(s.keys[last])
		}
	}
	// A pool's sysctl has its own groups and nodes.
	for key, setting := range pool.Get("services", "sysctl").Fields() {
		tree.Get("services", "sysctl").Set(key, setting)
	}
	e.options.rescued.prunePool(tree, name)
	return tree
}

// decodePools completes the pools' typed settings, and returns their trees.
func (e *enricher) decodePools(cluster *inventory.Cluster) map[string]*doc.Node {
	trees := map[string]*doc.Node{}
	for name, pool := range cluster.Pools {
		tree := e.poolTree(name)
		pool.Hooks, pool.Services.Packages = inventory.Hooks{}, inventory.Packages{}
		tree.Get("hooks").Decode(&pool.Hooks)
		tree.Get("services", "packages").Decode(&pool.Services.Packages)
		tree.Get("services", "sysctl").Decode(&pool.Services.Sysctl)
		tree.Get("services", "modprobe").Decode(&pool.Services.Modprobe)
		cluster.Pools[name], trees[name] = pool, tree
	}
	return trees
}
