package enrichment

import (
	"cmp"
	"slices"

	"installer/internal/doc"
	"installer/internal/inventory"
)

// nodeTree returns the hooks and services that one node gets: its pool's, with its patches applied,
// and without the entries that are for other nodes.
func (l *Loaded) nodeTree(node inventory.Node) *doc.Node {
	whole := cmp.Or(l.pools[node.Pool], l.root)
	skips := func(entry *doc.Node) bool {
		var selector inventory.Selector
		entry.Decode(&selector)
		return !selector.Picks(node)
	}
	picked := func(entries []*doc.Node) []*doc.Node { return slices.DeleteFunc(slices.Clone(entries), skips) }

	services := whole.Get("services").Copy()
	for _, patch := range picked(services.Get("kubeadm_patches", "kubelet").List()) {
		services.Set("kubeadm_kubelet", patch.Get("patch").Over(services.Get("kubeadm_kubelet")))
	}
	for _, key := range []string{"sysctl", "thirdparties", "modprobe"} {
		services.Set(key, services.Get(key).Copy())
	}
	for _, entries := range services.Select("sysctl|thirdparties") {
		entries.Delete(slices.DeleteFunc(slices.Clone(entries.Keys()), func(key string) bool {
			return !skips(entries.Get(key))
		})...)
	}
	for _, patch := range picked(l.root.Get("patches").List()) {
		for name, setting := range patch.Get("services", "sysctl").Fields() {
			if skips(setting) {
				continue
			}
			if value := whole.Get("services", "sysctl", name, "value"); setting.Get("value") == nil && value != nil {
				setting = setting.Copy()
				setting.Set("value", cmp.Or(services.Get("sysctl", name, "value"), value))
			}
			services.Get("sysctl").Set(name, setting)
		}
	}
	for family, modules := range services.Get("modprobe").Fields() {
		modules = modules.Copy()
		modules.Items = picked(modules.Items)
		services.Get("modprobe").Set(family, modules)
	}
	tree := whole.Copy()
	tree.Set("services", services)
	return tree
}
