package inventory

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/overlay"
)

// Subnets reads podSubnet or serviceSubnet: one subnet, or one of each IP family with a comma between them.
func Subnets(text string) []netip.Prefix {
	var subnets []netip.Prefix
	for part := range strings.SplitSeq(text, ",") {
		if subnet, err := netip.ParsePrefix(part); err == nil {
			subnets = append(subnets, subnet.Masked())
		}
	}
	return subnets
}

func (c *Cluster) networking(key string) string {
	return overlay.Get[string](c.Services.Kubeadm, "networking", key)
}

// PodSubnets returns the pods' subnets, the one of the internal addresses' family first.
func (c *Cluster) PodSubnets() []netip.Prefix { return Subnets(c.networking("podSubnet")) }

// ServiceSubnets is PodSubnets for Services.
func (c *Cluster) ServiceSubnets() []netip.Prefix { return Subnets(c.networking("serviceSubnet")) }

// DualStack reports whether pods get an address of each IP family.
func (c *Cluster) DualStack() bool { return len(c.PodSubnets()) > 1 }

// maxListed is the most nodes that a no-proxy list names one by one. Linux limits a variable to 128 KiB.
const maxListed = 300

// NoProxy returns what hosts reach without the proxy, but for the nodes: the user's entries, then the cluster's own.
func (c *Cluster) NoProxy() []string {
	var entries []string
	for _, item := range c.Proxy.NoProxy {
		entries = append(entries, strings.FieldsFunc(item, func(r rune) bool { return r == ',' || r == ' ' })...)
	}
	entries = append(entries, "localhost", "127.0.0.1", "::1", c.Name, "."+c.Name, ".svc",
		"."+cmp.Or(c.networking("dnsDomain"), "cluster.local"))
	if c.ControlPlain.Internal.IsValid() {
		entries = append(entries, c.ControlPlain.Internal.String())
	}
	for _, vip := range c.VIPs {
		entries = append(entries, vip.IP.String())
	}
	for _, subnet := range slices.Concat(c.PodSubnets(), c.ServiceSubnets()) {
		entries = append(entries, subnet.String())
	}
	return distinct(entries)
}

// NoProxyWithNodes is NoProxy, then the nodes' names and addresses, or in a large cluster their subnets.
func (c *Cluster) NoProxyWithNodes() []string {
	entries := c.NoProxy()
	for _, node := range c.Nodes {
		for _, address := range node.Addresses() {
			switch {
			case len(c.Nodes) <= maxListed:
				entries = append(entries, address.String(), node.Name)
			case address.Is4():
				entries = append(entries, netip.PrefixFrom(address, 24).Masked().String())
			default:
				entries = append(entries, netip.PrefixFrom(address, 64).Masked().String())
			}
		}
	}
	return distinct(entries)
}

func distinct(entries []string) []string {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(entries, func(entry string) bool {
		repeated := seen[entry]
		seen[entry] = true
		return repeated
	})
}

// Addresses returns the node's internal address and, if it has one, its secondary address.
func (n Node) Addresses() []netip.Addr {
	both := []netip.Addr{n.InternalAddress, n.SecondaryAddress}
	return slices.DeleteFunc(both, func(address netip.Addr) bool { return !address.IsValid() })
}

// AddressLike returns the node's address of the same IP family as another, or the zero address.
func (n Node) AddressLike(other netip.Addr) netip.Addr {
	for _, address := range n.Addresses() {
		if address.Is4() == other.Is4() {
			return address
		}
	}
	return netip.Addr{}
}
