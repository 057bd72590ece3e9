package enrichment

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
)

// usableAddress refuses an address that other hosts cannot reach. Loopback passes, as SSH may go through it.
func (c checker) usableAddress(n *doc.Node) (netip.Addr, bool) {
	address, err := netip.ParseAddr(n.String())
	switch {
	case err != nil && strings.Contains(err.Error(), "leading zero"):
		c.refuse(n, "%q is not an IP address: remove the leading zeros, which some programs read as octal", n.Text)
	case err != nil:
		c.refuse(n, "%.80q is not an IP address", n.String())
	case address.Is4In6():
		c.refuse(n, "write this IPv4 address as %s", address.Unmap())
	case address.IsUnspecified(), address.IsMulticast(), address.IsLinkLocalUnicast(), n.Text == "255.255.255.255":
		c.refuse(n, "%s is not an address that other nodes can reach a host at", address)
	default:
		return address, true
	}
	return netip.Addr{}, false
}

func (c checker) checkAddresses() {
	addresses := c.unique("address")
	var first netip.Addr
	for i, n := range c.root.Select("nodes[].internal_address", "vrrp_ips[].ip") {
		address, usable := c.usableAddress(n)
		if !usable {
			continue
		}
		if first = cmp.Or(first, address); first.Is4() != address.Is4() && i < len(c.nodes()) {
			c.refuse(n, "%s and the first node's %s are of different IP families", address, first)
		}
		addresses.add(address, n)
	}
	c.checkSecondaryAddresses(addresses)
	for _, n := range c.root.Select("nodes[].internal_address|secondary_address") {
		if c.address(n).IsLoopback() {
			c.refuseUnlessRescue(n, "%s is a loopback address, which kubeadm refuses and other nodes cannot reach; "+
				"give the host's address on its network, and use connect_to for SSH", n.Text)
		}
	}
	if n := c.root.Get("control_plain", "internal"); n.Typed() {
		c.usableAddress(n)
	}
	for _, n := range c.root.Select("control_plain.external", "public_cluster_ip", "nodes[].address|connect_to",
		"vrrp_ips[].floating_ip", "gateway_nodes[].address") {
		if n.Typed() && (strings.Trim(n.Text, "0123456789.") == "" || strings.Contains(n.Text, ":")) {
			c.usableAddress(n)
		}
	}
	for key, names := range c.service("etc_hosts").Fields() {
		if _, err := netip.ParseAddr(key); err != nil {
			c.refuseKey(names, "%.80q is not an IP address", key)
		}
	}
}

// subnets reads one subnet, or one of each IP family with a comma between them.
func (c checker) subnets(n *doc.Node) []netip.Prefix {
	var subnets []netip.Prefix
	for text := range strings.SplitSeq(n.String(), ",") {
		subnet, err := netip.ParsePrefix(text)
		switch {
		case err != nil:
			c.refuse(n, "%.80q is not a subnet; write one like 10.128.0.0/14", text)
		case subnet != subnet.Masked():
			c.refuse(n, "%s is an address inside a subnet; did you mean %s?", subnet, subnet.Masked())
		case len(subnets) > 1 || len(subnets) == 1 && subnets[0].Addr().Is4() == subnet.Addr().Is4():
			c.refuse(n, "expected one subnet, or one of each IP family")
		default:
			subnets = append(subnets, subnet)
			continue
		}
		return nil
	}
	return subnets
}

func (c checker) checkSubnets() {
	networking := c.service("kubeadm", "networking")
	podValue, serviceValue := networking.Get("podSubnet"), networking.Get("serviceSubnet")
	pods, services := c.subnets(podValue), c.subnets(serviceValue)
	for _, service := range services {
		for _, pod := range pods {
			if pod.Overlaps(service) && serviceValue.Typed() {
				c.refuse(serviceValue, "%s overlaps podSubnet %s", service, pod)
			} else if pod.Overlaps(service) {
				c.refuse(podValue, "%s overlaps the default serviceSubnet %s", pod, service)
			}
		}
		if size := service.Addr().BitLen() - service.Bits(); size < 4 || size > 20 {
			c.refuse(serviceValue, "kubeadm takes a service subnet from /%d to /%d",
				service.Addr().BitLen()-20, service.Addr().BitLen()-4)
		}
	}
	c.checkClearOfHosts(podValue, pods)
	c.checkClearOfHosts(serviceValue, services)
	c.checkFamilies(podValue, serviceValue)
	for _, pod := range pods {
		c.checkPodRoom(podValue, pod)
	}
}

func (c checker) checkClearOfHosts(value *doc.Node, subnets []netip.Prefix) {
	hosts := c.root.Select("nodes[].internal_address|secondary_address", "vrrp_ips[].ip", "control_plain.internal")
	for i, n := range hosts {
		address := c.address(n)
		if i == 0 && address.IsValid() && len(subnets) > 0 && subnets[0].Addr().Is4() != address.Is4() {
			c.refuse(value, "%s is not of the nodes' IP family; "+
				"of two subnets, the one of the internal addresses' family goes first", subnets[0])
		}
		for _, subnet := range subnets {
			switch {
			case !subnet.Contains(address):
			case value.Typed():
				c.refuse(value, "%s overlaps the hosts' network: it holds %s, which is %s", subnet, address, n.Path())
			case !c.refused[value]:
				c.refuse(n, "%s lies in the default %s %s; set %s to a range that the hosts do not use",
					address, value.Key, subnet, value.Path())
				return
			}
		}
	}
}

// checkPodRoom compares a pod subnet with the slices of it that the controller manager hands to nodes.
func (c checker) checkPodRoom(value *doc.Node, subnet netip.Prefix) {
	family, slice := "ipv4", 24
	if subnet.Addr().Is6() {
		family, slice = "ipv6", 64
	}
	flags := c.service("kubeadm", "controllerManager", "extraArgs")
	if c.invalid[flags] {
		return
	}
	mask := cmp.Or(flags.Get("node-cidr-mask-size-"+family), flags.Get("node-cidr-mask-size"))
	if size, err := strconv.Atoi(mask.String()); err == nil {
		slice = size
	}
	nodes := len(c.withRole(inventory.ControlPlane, inventory.Worker))
	if spare := slice - subnet.Bits(); spare < 0 || spare > 16 {
		c.refuse(value, "each node gets a /%d, so kubeadm takes a pod subnet from /%d to /%d", slice, max(slice-16, 0), slice)
	} else if 1<<spare < nodes {
		c.warn(value, "%s has room for %d of the %d nodes, as each gets a /%d; the others cannot run pods",
			subnet, 1<<spare, nodes, slice)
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

// checkFamilies holds the rules of a cluster with two subnets for pods or Services.
func (c checker) checkFamilies(pods, services *doc.Node) {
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
