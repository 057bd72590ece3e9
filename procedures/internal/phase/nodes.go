package phase

import (
	"context"
	"slices"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

const kubeletHealthStep = "kubelet health"

// Configured are the steps that end the nodes' configuration.
type Configured struct {
	// networks has, for each node in the order of Nodes, the step that ends its pod network.
	networks []*engine.Step
	// copies have left each control plane a copy of the settings.
	copies []*engine.Step
}

// ConfigureNodes gives each node its labels and taints, sees that its kubelet is healthy, and connects it:
// to its own pod network at once, and to later nodes at the end.
func ConfigureNodes(g *Graph, members Members, nodes Nodes) (done Configured) {
	for _, h := range g.Nodes() {
		reachable := nodes.inCluster[h]
		if g.Live == nil { // the API is there only once the control planes are
			reachable = g.Barrier("API for "+h.Name, reachable, members.Settings)
		}
		labelAndTaint(g, h, reachable, nodes.joined)
		g.Add(kubeletHealthStep, h.Name, kubeletHealth(g, h), reachable)
		if h.Is(inventory.ControlPlane) {
			copied := g.Add("copy of the settings", h.Name, copySettings(g, h), nodes.inCluster[h], members.Settings)
			done.copies = append(done.copies, copied)
		}
		done.networks = append(done.networks, connect(g, h, nodes, reachable))
	}
	return done
}

// labelAndTaint drains a node that gets a new NoExecute taint first, in its rolling window, and only once the new
// nodes are there to take the pods.
func labelAndTaint(g *Graph, h *host.Host, reachable, joined *engine.Step) {
	metadata := kube.NodeMetadata(g.API, h.Name, g.Labels(h), h.Annotations, rollout.TaintsOf(h))
	drained := engine.Funcs{OnCheck: metadata.Check, OnApply: func(ctx context.Context, changes []engine.Change) error {
		if slices.ContainsFunc(changes, func(change engine.Change) bool { return change.Drains }) {
			return resource.Guarded(g.rollout.DrainedAs(rollout.TaintDrain(g.Cluster, h)), metadata).Apply(ctx, changes)
		}
		return metadata.Apply(ctx, changes)
	}}
	actions := engine.Sequence{resource.If(!g.KeepsMetadata(h), g.onlyAdding(drained)), g.rollout.Uncordoned(h)}
	step := g.Add("labels and taints", h.Name, actions, reachable)
	if h.Facts.State.Member() && len(kube.Evicting(h.Taints)) > 0 {
		g.rollout.InWindow(step.Following(joined), h)
	}
}

// kubeletHealth keeps a run from succeeding while a kubelet is not healthy. For a member, a plan shows that too.
// The wait may approve a serving certificate.
func kubeletHealth(g *Graph, h *host.Host) engine.Action {
	await := func(ctx context.Context) error { return withJournal(ctx, h, g.AwaitKubelet(ctx, h)) }
	if !h.Facts.State.Member() {
		return quietTask("kubelet", await, nil)
	}
	return engine.Sequence{resource.If(g.AsksForCertificate(h.Node, g.Live), g.ServingCertificate(h)), engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			if fault := g.KubeletFault(ctx, h, true); fault != nil {
				return []engine.Change{{Kind: "service", Name: "kubelet", Summary: "must become healthy: " + fault.Error()}}, nil
			}
			return nil, nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error { return await(ctx) },
	}}
}

func copySettings(g *Graph, h *host.Host) engine.Action {
	files := []resource.File{{Path: observe.ConfigCopy, Content: g.Config.Text(), Mode: 0o600}}
	write := resource.Quietly(resource.NewFiles(h, "", append(g.InheritedMark(), files...)...))
	if restoring(h) { // Config is the backup's
		return write
	}
	return g.withNewSettings(write)
}
