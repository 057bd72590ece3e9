package enrichment

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
)

// usableAddress refuses an address that other hosts cannot reach a host at. Loopback passes, for hosts that share a machine.
func (c checker) usableAddress(n *doc.Node) (netip.Addr, bool) {
	address, err := netip.ParseAddr(n.String())
	switch {
	case err != nil && strings.Contains(err.Error(), "leading zero"):
		c.refuse(n, "%q is not an IP address: remove the leading zeros, which some programs read as octal", n.Text)
	case err != nil:
		c.refuse(n, "%.80q is not an IP address", n.String())
	case address.Is4In6():
		c.refuse(n, "write this IPv4 address as %s", address.Unmap())
	case address.IsUnspecified(), address.IsMulticast(), address.IsLinkLocalUnicast(), address == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		c.refuse(n, "%s is not an address that other nodes can reach a host at", address)
	default:
		return address, true
	}
	return netip.Addr{}, false
}

func (c checker) checkAddresses() {
	var inside []*doc.Node
	outside := []*doc.Node{c.root.Get("control_plain", "external"), c.root.Get("public_cluster_ip")}
	for _, node := range c.nodes() {
		inside, outside = append(inside, node.Get("internal_address")), append(outside, node.Get("address"), node.Get("connect_to"))
	}
	for _, vip := range c.vips() {
		inside, outside = append(inside, vip.Get("ip")), append(outside, vip.Get("floating_ip"))
	}
	for _, gateway := range c.root.Get("gateway_nodes").List() {
		outside = append(outside, gateway.Get("address"))
	}
	addresses := c.unique("address")
	var first netip.Addr
	for i, n := range inside {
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
	if n := c.root.Get("control_plain", "internal"); n.Typed() {
		c.usableAddress(n)
	}
	for _, n := range outside {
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

func (c checker) checkVIPs() {
	routers, ids := c.unique("router id"), c.unique("id")
	served := map[string]bool{}
	for i, vip := range c.cluster.VIPs {
		n := c.vips()[i]
		if !c.flawed[n.Get("ip")] {
			c.checkVIPFamily(n.Get("ip"), vip)
			routers.add([2]any{vip.RouterID, vip.IP.Is4()}, n.Get("router_id"))
			ids.add(vip.ID, n.Get("id"))
		}
		if len(vip.Password) > 8 {
			c.warn(n.Get("password"), "keepalived uses only the first 8 characters")
		}
		if len(vip.Hosts) == 0 && c.soundNodes {
			c.warn(n, "no balancer holds this address, so it is not used")
		}
		hosts := c.unique("host")
		for _, host := range n.Get("hosts").List() {
			name := host.Get("name")
			served[name.String()] = served[name.String()] || vip.Params.MaintenanceType == ""
			if !name.Typed() {
				continue
			}
			hosts.add(name.Text, name)
			if node, known := c.node(name); known && !node.Is(inventory.Balancer) {
				c.refuse(name, "%s does not have the role balancer", node.Name)
			}
		}
	}
	for i, node := range c.cluster.Nodes {
		if node.Is(inventory.Balancer) && node.InKubernetes() && !served[node.Name] && !c.flawed[c.root.Get("vrrp_ips")] {
			c.refuse(c.nodes()[i].Get("roles"), "a balancer with another role listens only on a VIP, as the node's own port %d is the API server's; add an address for it to vrrp_ips, or drop the role balancer", apiPort)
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
			c.refuse(serviceValue, "kubeadm takes a service subnet from /%d to /%d", service.Addr().BitLen()-20, service.Addr().BitLen()-4)
		}
	}
	c.checkClearOfHosts(podValue, pods)
	c.checkClearOfHosts(serviceValue, services)
	c.checkFamilies()
	for _, pod := range pods {
		c.checkPodRoom(podValue, pod)
	}
}

func (c checker) checkClearOfHosts(value *doc.Node, subnets []netip.Prefix) {
	var addresses []*doc.Node
	for _, node := range c.nodes() {
		addresses = append(addresses, node.Get("internal_address"), node.Get("secondary_address"))
	}
	for _, vip := range c.vips() {
		addresses = append(addresses, vip.Get("ip"))
	}
	for i, n := range append(addresses, c.root.Get("control_plain", "internal")) {
		address := c.address(n)
		if i == 0 && address.IsValid() && len(subnets) > 0 && subnets[0].Addr().Is4() != address.Is4() {
			c.refuse(value, "%s is not of the nodes' IP family; of two subnets, the one of the internal addresses' family goes first", subnets[0])
		}
		for _, subnet := range subnets {
			switch {
			case !subnet.Contains(address):
			case value.Typed():
				c.refuse(value, "%s overlaps the hosts' network: it holds %s, which is %s", subnet, address, n.Path())
			case !c.refused[value]:
				c.refuse(n, "%s lies in the default %s %s; set %s to a range that the hosts do not use", address, value.Key, subnet, value.Path())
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
	if c.flawed[flags] {
		return
	}
	if size, err := strconv.Atoi(cmp.Or(flags.Get("node-cidr-mask-size-"+family), flags.Get("node-cidr-mask-size")).String()); err == nil {
		slice = size
	}
	nodes := 0
	for _, node := range c.cluster.Nodes {
		if node.InKubernetes() {
			nodes++
		}
	}
	if spare := slice - subnet.Bits(); spare < 0 || spare > 16 {
		c.refuse(value, "each node gets a /%d, so kubeadm takes a pod subnet from /%d to /%d", slice, max(slice-16, 0), slice)
	} else if 1<<spare < nodes {
		c.warn(value, "%s has room for %d of the %d nodes, as each gets a /%d; the others cannot run pods", subnet, 1<<spare, nodes, slice)
	}
}

func (c checker) checkEndpoint() {
	if !c.soundNodes {
		return
	}
	internal, endpoint := c.root.Get("control_plain", "internal"), c.service("kubeadm", "controlPlaneEndpoint")
	controlPlanes, balancers, ours, chosen := 0, 0, false, internal.Typed() || endpoint.Typed()
	for _, node := range c.cluster.Nodes {
		if node.Is(inventory.ControlPlane) {
			controlPlanes++
		}
		ours = ours || node.InternalAddress == c.cluster.ControlPlain.Internal
		if node.Is(inventory.Balancer) {
			balancers++
		}
	}
	for _, vip := range c.cluster.VIPs {
		ours = ours || vip.IP == c.cluster.ControlPlain.Internal && len(vip.Hosts) > 0
	}
	own := c.cluster.Services.LoadBalancer.HAProxy.OwnConfig
	host, port, err := net.SplitHostPort(endpoint.String())
	if err == nil && port != strconv.Itoa(apiPort) && host == c.cluster.Name && ours && own.Config+own.ConfigFile == "" {
		c.refuse(endpoint, "%s serves the API on port %d, not %s; for a balancer of your own, set control_plain.internal", internal, apiPort, port)
	}
	marked := slices.ContainsFunc(c.cluster.Nodes, func(node inventory.Node) bool { return node.ControlEndpoint })
	if balancers > 1 && len(c.cluster.VIPs) == 0 && !chosen && !marked {
		c.warn(c.root.Get("nodes"), "with no vrrp_ips, every node reaches the API through the balancer at %s alone; add an address to vrrp_ips, or set control_plain.internal", internal)
	}
	if controlPlanes > 1 && balancers == 0 && !chosen {
		c.warn(c.root.Get("nodes"), "with no balancer, every node reaches the API through %s alone; add a balancer, or set control_plain.internal to one of your own", internal)
	}
}

// checkPublicAddress warns if the nodes share an endpoint while the kubeconfig would name one host.
func (c checker) checkPublicAddress() {
	plain := c.root.Get("control_plain")
	if plain.Get("external").Typed() || c.root.Get("public_cluster_ip").Typed() || !c.soundNodes || c.flawed[plain] || c.flawed[c.root.Get("vrrp_ips")] {
		return
	}
	for i, node := range c.cluster.Nodes {
		if node.Address == c.cluster.PublicClusterIP && node.InternalAddress != c.cluster.ControlPlain.Internal && !node.ControlEndpoint {
			c.warn(c.nodes()[i].Get("address"), "the kubeconfig will reach the API through this node alone, not through %s; set public_cluster_ip, or a VIP's floating_ip", c.cluster.ControlPlain.Internal)
			return
		}
	}
}
