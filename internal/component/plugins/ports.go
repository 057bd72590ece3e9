package plugins

import (
	"cmp"
	"fmt"
	"strconv"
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
// SettleNetwork it is that of the running one, which may keep another encapsulation, or have someone else's network.
func (s *Set) Ports() []Port {
	var ports []Port
	for _, p := range s.plugins {
		if list := builtins()[p.Name].ports; list != nil {
			ports = append(ports, list(p)...)
		}
	}
	return ports
}

// portOr reads a number or its text, and gives the usual port for anything else.
func portOr(value any, usual int) int {
	number, _ := strconv.Atoi(fmt.Sprint(value))
	return cmp.Or(number, usual)
}
