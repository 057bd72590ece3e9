package enrichment

import (
	"slices"

	"installer/internal/doc"
	"installer/internal/inventory"
)

// As in KubeMarine, a VIP passes over those of its hosts that have been removed or are no balancers.

// hasBalancer reports whether any of a VIP's hosts can hold it.
func (e *enricher) hasBalancer(vip *doc.Node) bool {
	var names []string
	for _, name := range vip.Select("hosts[].name") {
		names = append(names, e.text(name))
	}
	return slices.ContainsFunc(e.withRole(inventory.Balancer), func(node *doc.Node) bool {
		return slices.Contains(names, e.text(node.Get("name")))
	})
}

// dropOtherHosts leaves each VIP only its balancers.
func (c checker) dropOtherHosts() {
	if !c.validNodes {
		return
	}
	for i := range c.cluster.VIPs {
		for _, name := range c.vips()[i].Select("hosts[].name") {
			if node, known := c.removableNode(name); known && !node.Is(inventory.Balancer) {
				c.warn(name, "%s does not have the role balancer, so it does not hold this address", node.Name)
			}
		}
		if vip := &c.cluster.VIPs[i]; !c.invalid[c.vips()[i].Get("hosts")] {
			vip.Hosts = slices.DeleteFunc(vip.Hosts, func(host inventory.VIPHost) bool {
				return !c.named[host.Name].Is(inventory.Balancer)
			})
		}
	}
}
