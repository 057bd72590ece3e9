package procedures

import (
	"context"
	"slices"

	"installer/internal/component/controlplane"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
)

// resumeFirst takes the step that may empty a node. If an interrupted run has left the node empty, the step
// goes first in its rolling window and returns the node to service, so that no other is emptied beside it.
// A node that is not Ready goes first too, as the step may be what mends it, but is returned by the later steps.
func (p *convergence) resumeFirst(h *host.Host, step *engine.Step) *engine.Step {
	if p.live == nil || !kube.CordonedByUs(p.live.Nodes[h.Name]) {
		return step
	}
	if kube.Ready(p.live.Nodes[h.Name]) {
		step.Action = engine.Sequence{step.Action, p.backInService(h)}
	}
	p.Steps = slices.Insert(slices.DeleteFunc(p.Steps, func(other *engine.Step) bool { return other == step }), 0, step)
	return step
}

// backInService leaves a control plane that is not well to the later steps, which may mend it.
func (p *convergence) backInService(h *host.Host) engine.Action {
	return wait("back in service", func(ctx context.Context) error {
		if h.Is(inventory.ControlPlane) && controlplane.AwaitHealthy(ctx, h, kubeadmconfig.HealthTimeout(p.Inventory)) != nil {
			return ctx.Err()
		}
		return engine.Sequence{p.InBalancers(h), p.Uncordoned(h)}.Apply(ctx, nil)
	})
}
