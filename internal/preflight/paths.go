package preflight

import (
	"net/netip"
	"strconv"

	"installer/internal/component/plugins"
	"installer/internal/component/trial"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

// path is a port of one host that another must reach.
type path struct {
	from, to *host.Host
	socket   trial.Socket
	program  string
	optional bool // a cluster may work without it
}

func pathTo(from, to *host.Host, kind trial.Kind, port uint16, program string) path {
	socket := trial.Socket{Kind: kind, Address: netip.AddrPortFrom(to.InternalAddress, port)}
	return path{from: from, to: to, socket: socket, program: program}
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
			needed = p.number == strconv.Itoa(kubeadmconfig.APIPort) && from.InKubernetes() &&
				inv.ControlPlain.Internal == to.InternalAddress
		}
		number, err := strconv.ParseUint(p.number, 10, 16)
		if needed && err == nil && from != to {
			paths = append(paths, pathTo(from, to, trial.TCP, uint16(number), p.program))
		}
	}
	return paths
}

// pluginPaths returns what the plugins on one node need of another.
func pluginPaths(set *plugins.Set, from, to *host.Host) (paths []path) {
	if set == nil || from == to || !from.InKubernetes() || !to.InKubernetes() {
		return nil
	}
	for _, port := range set.Ports() {
		if port.Number != 0 { // IP-in-IP has no port, and is left to the test from pod to pod
			p := pathTo(from, to, trial.Kind(port.Protocol), uint16(port.Number), port.Purpose)
			p.optional = !port.Vital
			paths = append(paths, p)
		}
	}
	return paths
}

// pathsAmong tries the plugins' ports only between neighbours in the list, so that the number of paths grows linearly.
func pathsAmong(inv *inventory.Cluster, set *plugins.Set, hosts []*host.Host) (paths []path) {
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
		paths = append(append(paths, pluginPaths(set, h, next)...), pluginPaths(set, next, h)...)
	}
	return paths
}

func serves(h *host.Host) bool { return h.Is(inventory.ControlPlane) || h.Is(inventory.Balancer) }
