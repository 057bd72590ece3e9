package procedures

import (
	"context"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/resource"
)

// labelAndTaint adds the step that keeps a node's labels and taints. One that brings a new NoExecute taint
// drains the node first, in its rolling window, and only once the new nodes are there to take the pods.
func (p *convergence) labelAndTaint(h *host.Host, inCluster, joined *engine.Step) {
	metadata := kube.NodeMetadata(p.API, h.Name, h.Labels, taintsOf(h))
	drained := engine.Funcs{OnCheck: metadata.Check, OnApply: func(ctx context.Context, changes []engine.Change) error {
		if slices.ContainsFunc(changes, func(change engine.Change) bool { return change.Drains }) {
			return resource.Guarded(p.DrainedAs(taintDrain(p.Cluster, h)), metadata).Apply(ctx, changes)
		}
		return metadata.Apply(ctx, changes)
	}}
	step := p.Add("labels and taints", h.Name, engine.Sequence{p.onlyAdding(drained), p.Uncordoned(h)}, inCluster)
	if h.Facts.State.Member() && len(kube.Evicting(h.Taints)) > 0 {
		step.Following(joined).Under(p.limits.For(h))
	}
}

// taintsOf opens a control plane to workloads exactly if it is also a worker.
func taintsOf(h *host.Host) []string {
	const reserved = "node-role.kubernetes.io/control-plane"
	chosen := slices.ContainsFunc(h.Taints, func(taint string) bool { return strings.HasPrefix(taint, reserved) })
	switch {
	case !h.Is(inventory.ControlPlane) || chosen:
		return h.Taints
	case h.Is(inventory.Worker):
		return append(slices.Clip(h.Taints), reserved+":NoSchedule-")
	}
	return append(slices.Clip(h.Taints), reserved+":NoSchedule")
}

func taintDrain(c *cluster.Cluster, h *host.Host) kube.Drain {
	drain := c.DrainOf(h.Name)
	drain.Taints, drain.Lasting = kube.Evicting(h.Taints), true
	return drain
}
