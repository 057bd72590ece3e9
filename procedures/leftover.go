package procedures

import (
	"context"

	"installer/internal/component/controlplane"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

// backInService returns a node that an interrupted run had emptied, before the next one is emptied beside it.
// One that is not well is left for the later steps, which may mend it.
func (p *convergence) backInService(h *host.Host) engine.Action {
	emptied := p.live != nil && kube.CordonedByUs(p.live.Nodes[h.Name]) && kube.Ready(p.live.Nodes[h.Name])
	return resource.If(emptied, wait("back in service", func(ctx context.Context) error {
		if h.Is(inventory.ControlPlane) && controlplane.AwaitHealthy(ctx, h, kubeadmconfig.HealthTimeout(p.Inventory)) != nil {
			return ctx.Err()
		}
		return engine.Sequence{p.InBalancers(h), p.Uncordoned(h)}.Apply(ctx, nil)
	}))
}
