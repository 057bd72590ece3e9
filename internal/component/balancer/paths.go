package balancer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

// Probe returns nil if a ready API server answers a host at an address. A nil Probe is never asked.
type Probe func(ctx context.Context, h *host.Host, address string) error

// apiPaths are the ways to the API that a change of haproxy must keep: the cluster's address, and the host's own.
type apiPaths struct {
	host  *host.Host
	inv   *inventory.Cluster
	ready Probe
	// working are those that led to the API before the change.
	working []string
}

func (p *apiPaths) shared() string { return endpoint(p.inv.ControlPlain.Internal, apiPort) }

// recordWorking is a guard that looks before the change.
func (p *apiPaths) recordWorking(ctx context.Context, change func(context.Context) error) error {
	var addresses []string
	if p.host.Is(inventory.Balancer) {
		addresses = append(addresses, p.shared())
	}
	if p.inv.HasLocalProxy(p.host.Node) {
		addresses = append(addresses, localAddress(p.host.Node))
	}
	if !p.host.InKubernetes() {
		addresses = append(addresses, endpoint(p.host.InternalAddress, apiPort))
	}
	p.working = slices.DeleteFunc(slices.Compact(addresses), func(address string) bool {
		return p.ready == nil || p.ready(ctx, p.host, address) != nil
	})
	return change(ctx)
}

func (p *apiPaths) await(ctx context.Context) error {
	return engine.Await(ctx, "haproxy to forward to the API", 15*time.Second, func(ctx context.Context) error {
		for _, address := range p.working {
			err := p.ready(ctx, p.host, address)
			// A dedicated balancer may stop listening at its own.
			needed := address == p.shared() || p.host.InKubernetes()
			if err != nil && (needed || !strings.Contains(err.Error(), "curl: (7)")) {
				return fmt.Errorf("at %s: %w", address, err)
			}
		}
		return nil
	})
}
