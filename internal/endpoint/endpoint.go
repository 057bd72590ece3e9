// Package endpoint is the address at which nodes and users reach the API, and what serves it.
package endpoint

import (
	"context"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

// Endpoint is what stands in front of the API servers.
type Endpoint interface {
	// Proxy keeps the service that forwards to the control planes, on one of the hosts that serve the endpoint.
	Proxy(h *host.Host, inv *inventory.Cluster, backends balancer.Members) engine.Action
	// Address keeps the service that holds the endpoint's address, on such a host.
	Address(h *host.Host, inv *inventory.Cluster) engine.Action
	// Await waits until the address is held.
	Await() engine.Action
	// Leave moves the address off a host that is about to go down.
	Leave(ctx context.Context, h *host.Host) error
	// Withdraw is Leave for a host that must not take the address again, even after a boot, until Resume.
	Withdraw(h *host.Host) engine.Action
	Resume(h *host.Host) engine.Action
	// AwaitServing waits until a host that has come back forwards again.
	AwaitServing(ctx context.Context, h *host.Host) error

	// TakeOut stops new connections to a control plane, and records that on the hosts.
	TakeOut(ctx context.Context, node inventory.Node) error
	// PutBack undoes TakeOut, of this run or an interrupted one, and waits until the control plane gets requests.
	PutBack(ctx context.Context, node inventory.Node) error
	// Forget is PutBack for a control plane that has left the cluster.
	Forget(ctx context.Context, node inventory.Node) error
	// TakenOut names the control planes that were taken out and not put back.
	TakenOut(ctx context.Context) ([]string, error)
}

// Of returns an inventory's endpoint, as far as these hosts serve it.
func Of(inv *inventory.Cluster, hosts []*host.Host) Endpoint {
	if !slices.ContainsFunc(inv.Nodes, inv.HasHAProxy) {
		return external{}
	}
	pool := balancer.NewPool(Proxies(inv, hosts))
	return balancers{pool, cluster.Filter(hosts, func(h *host.Host) bool { return h.Is(inventory.Balancer) }), inv}
}

// Proxies returns those of the hosts that run haproxy.
func Proxies(inv *inventory.Cluster, hosts []*host.Host) []*host.Host {
	return cluster.Filter(hosts, func(h *host.Host) bool { return inv.HasHAProxy(h.Node) })
}
