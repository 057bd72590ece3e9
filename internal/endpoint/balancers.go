package endpoint

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

// balancers is every haproxy of the cluster, a node's own included, and keepalived for the VIPs.
type balancers struct {
	*balancer.Pool
	hosts     []*host.Host // those with the balancer role
	inventory *inventory.Cluster
}

func (balancers) Proxy(h *host.Host, inv *inventory.Cluster, backends balancer.Members) engine.Action {
	return balancer.AnyHAProxy(h, inv, backends, cluster.Ready)
}

func (b balancers) Address(h *host.Host, inv *inventory.Cluster) engine.Action {
	return balancer.AnyKeepalived(h, inv, b.hosts)
}

func (b balancers) Await() engine.Action { return balancer.AwaitVIPs(b.hosts, b.inventory) }

func (b balancers) Leave(ctx context.Context, h *host.Host) error {
	others := cluster.Filter(b.hosts, func(other *host.Host) bool { return other != h })
	return balancer.HandOver(ctx, h, others, b.inventory)
}

func (b balancers) AwaitServing(ctx context.Context, h *host.Host) error {
	return balancer.AwaitServing(ctx, h, b.inventory)
}

func (b balancers) Withdraw(h *host.Host) engine.Action {
	return balancer.Withdraw(h, b.inventory, func(ctx context.Context) error { return b.Leave(ctx, h) })
}

func (b balancers) Resume(h *host.Host) engine.Action { return balancer.Resume(h, b.inventory) }
