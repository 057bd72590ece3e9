package balancer

import "installer/internal/inventory"

// A node's own haproxy differs from a balancer's in two ways. Every node has one, so it checks less often. And it drops
// the connections to a control plane that has gone silent: after five seconds with no acknowledgement, be it of a
// request or of a probe. A request may start that count anew once, which makes about ten at most.
// on-marked-down would also cut the connections of a control plane that is merely taken out.
const (
	localServers = "\tdefault-server inter 2s fastinter 250ms downinter 1s rise 1 fall 2"
	// localTimeout goes on each server's line: haproxy 2.6 accepts it in default-server, and ignores it there.
	localTimeout = " tcp-ut 5s"
	// probeTimes need haproxy 2.2.
	probeTimes = "\tsrvtcpka-idle 2s\n\tsrvtcpka-intvl 1s"
)

// localAddress is where a node reaches its own haproxy.
func localAddress(node inventory.Node) string {
	return endpoint(inventory.LoopbackLike(node.InternalAddress), inventory.NodeLocalPort)
}

// watchServers writes how the API servers are checked, and returns more options for the line of each.
func watchServers(c *configText, node inventory.Node, inv *inventory.Cluster) (options string) {
	if !inv.HasLocalProxy(node) {
		c.line("\tdefault-server inter 1s fastinter 250ms downinter 300ms rise 1 fall 2")
		return " tcp-ut 10s"
	}
	c.line("\toption srvtcpka")
	c.line(probeTimes)
	c.line(localServers)
	return localTimeout
}

// ownUse returns the inventory as a node's haproxy follows it. What serves others is left to the balancers.
func ownUse(node inventory.Node, inv *inventory.Cluster) *inventory.Cluster {
	if node.Is(inventory.Balancer) {
		return inv
	}
	own := *inv
	settings := &own.Services.LoadBalancer
	own.Services.Metrics, settings.Ingress, settings.HAProxy.MaintenanceMode = false, false, false
	settings.HAProxy.OwnConfig = inventory.OwnConfig{KeepConfigsUpdated: true}
	return &own
}
