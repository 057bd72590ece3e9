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
	// Vital says that pods are sure to lose each other if the port is closed between two nodes' internal addresses.
	// Other ports serve only some nodes, or something that a cluster works without.
	Vital bool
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
			ports = append(ports, Port{"tcp", memberlistPort, "MetalLB's speakers", false}, Port{"udp", memberlistPort, "MetalLB's speakers", false})
		}
	}
	return ports
}

func (c *calicoSite) ports() (ports []Port) {
	env := c.env()
	internal := c.Env["IP_AUTODETECTION_METHOD"] == nil && c.Env["IP6_AUTODETECTION_METHOD"] == nil
	if v4, v6 := env[poolVariable("ipv4", "VXLAN")], env[poolVariable("ipv6", "VXLAN")]; encapsulates(v4) || encapsulates(v6) {
		always := v4 == "Always" || v6 == "Always"
		ports = append(ports, Port{"udp", cmp.Or(portNumber(env["FELIX_VXLANPORT"]), 4789), "Calico's VXLAN", internal && always})
	}
	if encapsulates(env[poolVariable("ipv4", "IPIP")]) {
		ports = append(ports, Port{"ipip", 0, "Calico's IP-in-IP", false})
	}
	if !c.NoBIRD {
		ports = append(ports, Port{"tcp", 179, "Calico's BGP", internal && c.FullMesh && c.Mode != "vxlan"})
	}
	if c.Typha.Enabled {
		ports = append(ports, Port{"tcp", typhaPort, "Calico's Typha", false})
	}
	return ports
}

func flannelPorts(backend string, pods subnets) (ports []Port) {
	if backend == "vxlan" {
		ports = append(ports, Port{"udp", 8472, "flannel's VXLAN", true})
	}
	if backend == "wireguard" && pods.IPv4 != "" {
		ports = append(ports, Port{"udp", 51820, "flannel's WireGuard", pods.IPv6 == ""})
	}
	if backend == "wireguard" && pods.IPv6 != "" {
		ports = append(ports, Port{"udp", 51821, "flannel's WireGuard over IPv6", pods.IPv4 == ""})
	}
	return ports
}

func ciliumPorts(values fields) (ports []Port) {
	if overlay.Get[string](values, "routingMode") != "native" {
		usual := 8472
		if overlay.Get[string](values, "tunnelProtocol") == "geneve" {
			usual = 6081
		}
		ports = append(ports, Port{"udp", cmp.Or(portNumber(values["tunnelPort"]), usual), "Cilium's tunnel", values["encryption"] == nil})
	}
	if values["healthChecking"] != false {
		ports = append(ports, Port{"tcp", 4240, "Cilium's health checks", false})
	}
	return ports
}

// portNumber reads a number or its text, and gives zero for anything else.
func portNumber(value any) int {
	number, _ := strconv.Atoi(fmt.Sprint(value))
	return number
}
