package plugins

import "strings"

// Vital reports whether pods are sure to lose each other if one of Ports is closed between two nodes' internal addresses.
// Others serve only some nodes, or something that a cluster works without.
func (s *Set) Vital(port Port) bool {
	switch purpose := port.Purpose; {
	case purpose == "Calico's VXLAN" || purpose == "Calico's BGP":
		site := newCalicoSite(s.inv, s.routing)
		env := site.env()
		if site.Env["IP_AUTODETECTION_METHOD"] != nil || site.Env["IP6_AUTODETECTION_METHOD"] != nil {
			return false
		} else if port.Protocol == "tcp" {
			return site.FullMesh && site.Mode != "vxlan"
		}
		return env[poolVariable("ipv4", "VXLAN")] == "Always" || env[poolVariable("ipv6", "VXLAN")] == "Always"
	case strings.HasPrefix(purpose, "flannel's WireGuard"): // each IP family has a port of its own
		return !s.inv.DualStack()
	case purpose == "Cilium's tunnel":
		return s.inv.Plugins.Cilium.Values["encryption"] == nil
	}
	return port.Purpose == "flannel's VXLAN"
}
