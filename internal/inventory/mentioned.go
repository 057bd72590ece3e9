package inventory

import (
	"fmt"
	"maps"
	"slices"
)

// Mentions reports whether the file has a key below services, for the cluster or for a pool.
func (c *Cluster) Mentions(pool, key string) bool {
	return c.SetByUser["services."+key] || c.SetByUser["pools."+pool+".services."+key]
}

// WithoutHostDefaults returns a node's view of the inventory with only those kernel settings, modules and settings of
// containerd that the file mentions, or that something which it mentions needs.
func (c *Cluster) WithoutHostDefaults(pool string) *Cluster {
	seen := *c
	services := &seen.Services
	services.Sysctl, services.Modprobe = maps.Clone(services.Sysctl), maps.Clone(services.Modprobe)
	protected := []string{"kernel.panic", "kernel.panic_on_oops", "vm.overcommit_memory"}
	maps.DeleteFunc(services.Sysctl, func(name string, _ Sysctl) bool {
		needed := slices.Contains(protected, name) && c.Mentions(pool, "kubeadm_kubelet.protectKernelDefaults")
		return !needed && !c.Mentions(pool, "sysctl."+name)
	})
	maps.DeleteFunc(services.Modprobe, func(family string, _ []Module) bool {
		return !c.Mentions(pool, "modprobe."+family)
	})

	defaults := []string{"sandbox_image", "runtime_type", "SystemdCgroup", "config_path"}
	services.CRI.Config = maps.Clone(services.CRI.Config)
	for table, value := range services.CRI.Config {
		if fields, isTable := value.(map[string]any); isTable {
			fields = maps.Clone(fields)
			maps.DeleteFunc(fields, func(key string, _ any) bool {
				return slices.Contains(defaults, key) && !c.Mentions(pool, "cri.containerdConfig."+table+"."+key)
			})
			services.CRI.Config[table] = fields
		}
	}
	return &seen
}

// MentionsLabel reports whether the file gives a label to the node with this index.
func (c *Cluster) MentionsLabel(node int, label string) bool {
	places := []string{fmt.Sprintf("nodes[%d]", node), "node_defaults", "pools." + c.Nodes[node].Pool}
	return slices.ContainsFunc(places, func(place string) bool { return c.SetByUser[place+".labels."+label] })
}
