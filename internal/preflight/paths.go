package preflight

import (
	"net/netip"
	"slices"
	"strconv"

	"installer/internal/component/trial"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// path is a port of one host that another must reach.
type path struct {
	from, to *host.Host
	socket   trial.Socket
	program  string
}

func pathTo(from, to *host.Host, kind trial.Kind, port uint16, program string) path {
	return path{from, to, trial.Socket{Kind: kind, Address: netip.AddrPortFrom(to.InternalAddress, port)}, program}
}

// tcpPaths returns what one host needs of another. Only control planes and balancers need or offer anything.
func tcpPaths(inv *inventory.Cluster, from, to *host.Host) (paths []path) {
	for _, p := range portsOf(inv, to.Node) {
		var needed bool
		switch p.program {
		case "etcd", "kubelet":
			needed = from.Is(inventory.ControlPlane)
		case "kube-apiserver": // balancers forward to it, and so does the API's Service on every node
			needed = true
		case "haproxy":
			needed = p.number == strconv.Itoa(kubeadmconfig.APIPort) && from.InKubernetes() && inv.ControlPlain.Internal == to.InternalAddress
		}
		number, err := strconv.ParseUint(p.number, 10, 16)
		if needed && err == nil && from != to {
			paths = append(paths, pathTo(from, to, trial.TCP, uint16(number), p.program))
		}
	}
	return paths
}

// tunnelPaths returns the pod network's path from one node to another, if it is sure to use a UDP port.
func tunnelPaths(inv *inventory.Cluster, from, to *host.Host) []path {
	if port, name := tunnelPort(inv, to.InternalAddress); port != 0 && from != to && from.InKubernetes() && to.InKubernetes() {
		return []path{pathTo(from, to, trial.UDP, port, name)}
	}
	return nil
}

// tunnelPort returns 0 where the settings leave a doubt. The test from pod to pod covers those.
func tunnelPort(inv *inventory.Cluster, address netip.Addr) (port uint16, name string) {
	plugins := inv.Plugins
	given := func(settings map[string]any, keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return settings[key] != nil })
	}
	// The tunnel of an IP family runs between the nodes' addresses of that family.
	if !slices.ContainsFunc(inv.PodSubnets(), func(pods netip.Prefix) bool { return pods.Addr().Is4() == address.Is4() }) {
		return 0, ""
	}
	switch calico, cilium := plugins.Calico, plugins.Cilium.Values; {
	case calico.Install && calico.Mode == "vxlan" && !calico.CrossSubnet &&
		!given(calico.Env, "FELIX_VXLANPORT", "CALICO_IPV4POOL_VXLAN", "CALICO_IPV6POOL_VXLAN", "IP_AUTODETECTION_METHOD", "IP6_AUTODETECTION_METHOD"):
		return 4789, "Calico's VXLAN"
	case plugins.Flannel.Install && plugins.Flannel.Backend == "vxlan":
		return 8472, "flannel's VXLAN"
	case plugins.Flannel.Install && plugins.Flannel.Backend == "wireguard" && address.Is4():
		return 51820, "flannel's WireGuard"
	case !plugins.Cilium.Install || overlay.Get[string](cilium, "routingMode") == "native" || given(cilium, "tunnelPort", "encryption"):
		return 0, ""
	case overlay.Get[string](cilium, "tunnelProtocol") == "geneve":
		return 6081, "Cilium's Geneve"
	}
	return 8472, "Cilium's VXLAN"
}

// pathsAmong tries the tunnel only between neighbours in the list, so that the paths grow linearly with the workers.
func pathsAmong(inv *inventory.Cluster, hosts []*host.Host) (paths []path) {
	var nodes []*host.Host
	for _, h := range hosts {
		if h.InKubernetes() {
			nodes = append(nodes, h)
		}
		if !serves(h) {
			continue
		}
		for _, other := range hosts {
			if paths = append(paths, tcpPaths(inv, other, h)...); !serves(other) {
				paths = append(paths, tcpPaths(inv, h, other)...)
			}
		}
	}
	for i, h := range nodes {
		next := nodes[(i+1)%len(nodes)]
		paths = append(append(paths, tunnelPaths(inv, h, next)...), tunnelPaths(inv, next, h)...)
	}
	return paths
}

func serves(h *host.Host) bool { return h.Is(inventory.ControlPlane) || h.Is(inventory.Balancer) }
