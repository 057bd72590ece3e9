package endpoint

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

// Split returns the host and port of a cluster's controlPlaneEndpoint, which may leave the port out.
func Split(config kubeadmconfig.Cluster) (name, port string) {
	name, port, err := net.SplitHostPort(config.Endpoint())
	if err != nil {
		return config.Endpoint(), strconv.Itoa(kubeadmconfig.APIPort)
	}
	return name, port
}

// Internal is where nodes reach the API. A cluster with no controlPlaneEndpoint has only its control plane's address.
func Internal(config kubeadmconfig.Cluster, controlPlane *host.Host) string {
	return cmp.Or(config.Endpoint(), kubeadmconfig.LocalAPI(controlPlane.Node))
}

// Public is the URL at which the operator reaches the API. The cluster's own name resolves only on its nodes,
// so an address replaces it.
func Public(c *cluster.Cluster, config kubeadmconfig.Cluster) string {
	inv := c.Inventory
	if inv.NodeLocal() {
		return "https://" + net.JoinHostPort(entrance(c), strconv.Itoa(kubeadmconfig.APIPort))
	}
	name, port, err := net.SplitHostPort(config.Endpoint())
	if err != nil {
		name, port = inv.Name, strconv.Itoa(kubeadmconfig.APIPort)
	}
	if name == inv.Name || inv.SetByUser["public_cluster_ip"] || inv.SetByUser["control_plain.external"] {
		name = inv.PublicClusterIP
	}
	return "https://" + net.JoinHostPort(name, port)
}

// PublicNode returns the control plane whose own address the operator has by default, for lack of a shared one.
func PublicNode(inv *inventory.Cluster) (node inventory.Node, found bool) {
	if !inv.NodeLocal() || inv.SetByUser["public_cluster_ip"] || inv.SetByUser["control_plain.external"] {
		return node, false
	}
	i := slices.IndexFunc(inv.Nodes, func(node inventory.Node) bool {
		isAt := node.Address == inv.PublicClusterIP || node.InternalAddress.String() == inv.PublicClusterIP
		return isAt && node.Is(inventory.ControlPlane)
	})
	if i < 0 {
		return node, false
	}
	return inv.Nodes[i], true
}

// entrance is where the operator reaches a node-local cluster. A control plane that is absent, or has the data from
// before a recovery, gives way to another.
func entrance(c *cluster.Cluster) string {
	serves := func(name string) bool { return c.Host(name) != nil && !c.IsFenced(name) }
	if usual, found := PublicNode(c.Inventory); found && !serves(usual.Name) {
		for _, h := range c.With(inventory.ControlPlane) {
			if serves(h.Name) {
				return cmp.Or(h.Address, h.InternalAddress.String())
			}
		}
	}
	return c.Inventory.PublicClusterIP
}

// AwaitAPI tries the shared endpoint on its own, so that a balancer's fault is not mistaken for kubeadm's.
func AwaitAPI(ctx context.Context, h *host.Host, address string) error {
	err := engine.Await(ctx, "the API at "+address, 90*time.Second, func(ctx context.Context) error {
		return cluster.Ready(ctx, h, address)
	})
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nthe balancer there must forward to port 6443 of the control planes, "+
			"also when a control plane calls itself through it", err)
	}
	return err
}
