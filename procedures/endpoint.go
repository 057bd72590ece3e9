package procedures

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// refuseUnsafeMove keeps /etc/hosts from sending every node to an address where this cluster's API does not answer.
func (p *convergence) refuseUnsafeMove(ctx context.Context) error {
	name, port, err := net.SplitHostPort(p.config.Endpoint())
	if err != nil {
		name, port = p.config.Endpoint(), "6443"
	}
	var wanted netip.Addr
	for address, names := range p.Inventory.Services.EtcHosts {
		if slices.Contains(names, name) {
			wanted, _ = netip.ParseAddr(address) // enrichment has checked it
		}
	}
	if !wanted.IsValid() {
		return nil
	}
	// One control plane that agrees is enough: the others have drifted, or a move was interrupted.
	var current netip.Addr
	for _, h := range p.ControlPlanes() {
		output, err := h.Query(ctx, remote.Script("resolve", `getent ahosts "$1" || true`, name))
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
		for _, word := range strings.Fields(output) {
			address, _ := netip.ParseAddr(word) // other words give no address
			if address == wanted {
				return nil
			}
			current = cmp.Or(current, address)
		}
	}
	if !current.IsValid() {
		return nil
	}
	move := fmt.Sprintf("the nodes reach the API, %s, at %s, and the inventory moves it to %s", name, current, wanted)
	if p.installing {
		return diag.Refuse("%s; check control_plain.internal and vrrp_ips, and if the move is meant, use `installer apply`", move)
	}
	if err := cluster.Ready(ctx, p.ControlPlanes()[0], net.JoinHostPort(wanted.String(), port)); err != nil {
		return diag.Refuse("%s, where it does not answer: %w\ncheck control_plain.internal and vrrp_ips. To move it, first apply with control_plain.internal "+
			"set to %s and the new VIP or balancer beside the old one; then set it to %s and apply again", move, err, current, wanted)
	}
	return nil
}

// awaitEndpoint tries the shared endpoint on its own, so that a balancer's fault is not mistaken for kubeadm's.
func awaitEndpoint(ctx context.Context, h *host.Host, endpoint string) error {
	err := engine.Await(ctx, "the API at "+endpoint, 90*time.Second, func(ctx context.Context) error { return cluster.Ready(ctx, h, endpoint) })
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w\nthe balancer there must forward to port 6443 of the control planes, also when a control plane calls itself through it", err)
	}
	return err
}
