package plugins

import (
	"cmp"
	"fmt"
	"strconv"

	"installer/internal/overlay"
)

// Port is traffic that every node must take from every other.
type Port struct {
	// Protocol is tcp, udp or ipip. The last is IP protocol 4, which has no Number.
	Protocol string
	Number   int
	// Purpose follows the word "for", as in "for Calico's VXLAN".
	Purpose string
}

func (p Port) String() string {
	if p.Number == 0 {
		return p.Protocol
	}
	return fmt.Sprintf("%d/%s", p.Number, p.Protocol)
}

// Ports lists what the built-in plugins send from node to node. After New it is that of a new cluster. After Read and
// SettleNetwork it is that of the running one, which may keep another encapsulation, or have a network that is not ours.
func (s *Set) Ports() []Port {
	var ports []Port
	for _, p := range s.plugins {
		switch {
		case p.routing != nil:
			ports = append(ports, newCalicoSite(s.inv, s.routing).ports()...)
		case p.Name == "flannel":
			ports = append(ports, flannelPorts(s.inv.Plugins.Flannel.Backend, podSubnets(s.inv))...)
		case p.Name == "cilium":
			ports = append(ports, ciliumPorts(s.inv.Plugins.Cilium.Values)...)
		case p.Name == "metallb" && p.Version != "": // one of the user's own has no version
			ports = append(ports, Port{"tcp", memberlistPort, "MetalLB's speakers"}, Port{"udp", memberlistPort, "MetalLB's speakers"})
		}
	}
	return ports
}

func (c *calicoSite) ports() (ports []Port) {
	env := c.env()
	if encapsulates(env[poolVariable("ipv4", "VXLAN")]) || encapsulates(env[poolVariable("ipv6", "VXLAN")]) {
		ports = append(ports, Port{"udp", cmp.Or(portNumber(env["FELIX_VXLANPORT"]), 4789), "Calico's VXLAN"})
	}
	if encapsulates(env[poolVariable("ipv4", "IPIP")]) {
		ports = append(ports, Port{"ipip", 0, "Calico's IP-in-IP"})
	}
	if !c.NoBIRD {
		ports = append(ports, Port{"tcp", 179, "Calico's BGP"})
	}
	if c.Typha.Enabled {
		ports = append(ports, Port{"tcp", typhaPort, "Calico's Typha"})
	}
	return ports
}

func flannelPorts(backend string, pods subnets) (ports []Port) {
	if backend == "vxlan" {
		ports = append(ports, Port{"udp", 8472, "flannel's VXLAN"})
	}
	if backend == "wireguard" && pods.IPv4 != "" {
		ports = append(ports, Port{"udp", 51820, "flannel's WireGuard"})
	}
	if backend == "wireguard" && pods.IPv6 != "" {
		ports = append(ports, Port{"udp", 51821, "flannel's WireGuard over IPv6"})
	}
	return ports
}

func ciliumPorts(values fields) (ports []Port) {
	if overlay.Get[string](values, "routingMode") != "native" {
		usual := 8472
		if overlay.Get[string](values, "tunnelProtocol") == "geneve" {
			usual = 6081
		}
		ports = append(ports, Port{"udp", cmp.Or(portNumber(values["tunnelPort"]), usual), "Cilium's tunnel"})
	}
	if values["healthChecking"] != false {
		ports = append(ports, Port{"tcp", 4240, "Cilium's health checks"})
	}
	return ports
}

// portNumber reads a number or its text, and gives zero for anything else.
func portNumber(value any) int {
	number, _ := strconv.Atoi(fmt.Sprint(value))
	return number
}
