package enrichment

import (
	"net/netip"
	"slices"
	"strconv"

	"installer/internal/doc"
	"installer/internal/inventory"
)

// flagOn returns a component's flag on one node: that of the last patch that reaches it, else that in extraArgs.
func (c checker) flagOn(node inventory.Node, target component, name string) *doc.Node {
	for i, patch := range slices.Backward(c.cluster.Services.KubeadmPatches[target.key]) {
		if value := c.service("kubeadm_patches", target.key).Item(i).Get("patch", name); value != nil && patch.Picks(node) {
			return value
		}
	}
	return c.extraArgs(target).Get(name)
}

// checkPorts looks for two listeners on one port of a control plane.
func (c checker) checkPorts() {
	apiServer, movable := components()[0], components()[1:3]
	standard := map[string]int{"kube-controller-manager": 10257, "kube-scheduler": 10259}
	for _, node := range c.cluster.Nodes {
		if !node.Is(inventory.ControlPlane) {
			continue
		}
		if port := c.flagOn(node, apiServer, "secure-port"); port != nil && port.Text != strconv.Itoa(apiPort) {
			c.refuse(port, "moving the API server from port %d is not supported", apiPort)
		}
		bind := c.flagOn(node, apiServer, "bind-address")
		if address, err := netip.ParseAddr(bind.String()); err == nil && address.IsUnspecified() && node.Is(inventory.Balancer) {
			c.refuse(bind, "on a node that is also a balancer, haproxy holds port %d of the VIP, so the API server cannot listen on every address; remove this flag", apiPort)
		}
		taken := map[int]string{
			apiPort: apiServer.name, 2379: "etcd", 2380: "etcd", 2381: "etcd", 10248: "the kubelet", 10250: "the kubelet", 10249: "kube-proxy", 10256: "kube-proxy",
		}
		for _, target := range movable {
			if c.flagOn(node, target, "secure-port") == nil {
				taken[standard[target.name]] = target.name
			}
		}
		for _, target := range movable {
			value := c.flagOn(node, target, "secure-port")
			switch port, err := strconv.Atoi(value.String()); {
			case err != nil || port < 1 || port > 65535:
				c.refuse(value, "expected a port from 1 to 65535, found %.80q", value.String())
			case taken[port] != "":
				c.refuse(value, "port %d is already that of %s", port, taken[port])
			default:
				taken[port] = target.name
			}
		}
	}
}
