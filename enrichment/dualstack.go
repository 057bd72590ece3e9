package enrichment

import (
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
)

// trimSubnets takes out the space that people put after a comma, and that kubeadm refuses.
func (e *enricher) trimSubnets() {
	for _, key := range []string{"podSubnet", "serviceSubnet"} {
		if n := e.service("kubeadm", "networking", key); strings.Contains(e.text(n), ",") {
			parts := strings.Split(n.Text, ",")
			for i, part := range parts {
				parts[i] = strings.TrimSpace(part)
			}
			n.Text = strings.Join(parts, ",")
		}
	}
}

// checkSecondaryAddresses adds the nodes' second addresses to those that must differ.
func (c checker) checkSecondaryAddresses(addresses unique) {
	for i, node := range c.cluster.Nodes {
		n := c.nodes()[i].Get("secondary_address")
		address, usable := c.usableAddress(n)
		if !usable {
			continue
		}
		if node.InternalAddress.IsValid() && address.Is4() == node.InternalAddress.Is4() {
			c.refuse(n, "%s is of the same IP family as internal_address; this key is for the other one", address)
		}
		addresses.add(address, n)
		if !c.cluster.DualStack() && !node.Is(inventory.Balancer) {
			c.warn(n, "the kubelet is not given this address, because podSubnet has one IP family")
		}
	}
}

// checkVIPFamily makes sure that the balancers have addresses from which to send a VIP's VRRP messages.
func (c checker) checkVIPFamily(n *doc.Node, vip inventory.VIP) {
	for _, host := range vip.Hosts {
		if node, known := c.named[host.Name]; known && c.soundNodes && !node.AddressLike(vip.IP).IsValid() {
			c.refuse(n, "%s and the internal_address of %s are of different IP families; give that node a secondary_address", vip.IP, node.Name)
		}
	}
}

// checkFamilies holds the rules of a cluster with two subnets for pods or Services.
func (c checker) checkFamilies() {
	pods, services := c.service("kubeadm", "networking", "podSubnet"), c.service("kubeadm", "networking", "serviceSubnet")
	if c.refused[pods] || c.refused[services] {
		return
	}
	if !c.cluster.DualStack() {
		if len(c.cluster.ServiceSubnets()) > 1 {
			c.refuse(services, "Services of both IP families need pods of both; give podSubnet a second subnet too")
		}
		return
	}
	c.refuseKey(c.service("kubeadm", "controllerManager", "extraArgs", "node-cidr-mask-size"),
		"a dual-stack cluster takes node-cidr-mask-size-ipv4 and node-cidr-mask-size-ipv6 instead")
}
