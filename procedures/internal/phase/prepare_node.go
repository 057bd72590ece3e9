package phase

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"installer/internal/airgap"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/component/routed"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// prepareNode adds all that a kubelet needs, and returns the step that ends it.
func prepareNode(g *Graph, hosts *Hosts, h *host.Host, settings, packages *engine.Step) *engine.Step {
	inv := g.Inventory
	files := g.Add("files", h.Name, engine.Sequence{
		resource.If(!g.KeepsPrograms(h), system.Thirdparties(h, inv, layout.Programs()...)),
		g.unlessKept(h, observe.DownloadSections, system.Thirdparties(h, inv)),
	}, settings)
	sources := fmt.Sprint(inv.Services.Thirdparties)
	if !h.Facts.Has("curl") || strings.Contains(sources, "https://") ||
		strings.Contains(strings.ToLower(sources), ".zip") {
		files.Needs = append(files.Needs, packages) // curl, its CAs and unzip may come with those
	}
	var plugins *engine.Step
	if inv.Plugins.NeedReferenceCNI() {
		plugins = g.Add("network plugins", h.Name, routed.Plugins(h), packages, files)
	}
	if h.Facts.State.Member() {
		step := g.rollout.InWindow(g.Add("containerd", h.Name, reconfigureRuntime(g, h), packages, files, plugins), h)
		hosts.disruptive = append(hosts.disruptive, step)
		return resumeFirst(g, h, step)
	}
	service := g.unlessKept(h, observe.RuntimeSections, containerd.Service(h, inv, nil))
	runtime := g.Add("containerd", h.Name, service, settings, packages)
	unit := engine.Sequence{resource.If(!g.KeepsOurs(h, observe.KubeletSections), kubelet.Prepare(h, inv))}
	unit = append(unit, linkKeys(g, h))
	if h.Is(inventory.ControlPlane) && !g.KeepsOurs(h, observe.PatchSections) {
		unit = append(unit, controlplane.PatchFiles(h, g.Config.Patches(inv, h.Node)))
	}
	ready := g.Add("kubelet", h.Name, unit, settings)
	// Few workers ever run CoreDNS. kubeadm would pull it on a control plane.
	unlikely := func(image string) bool { return !h.Is(inventory.ControlPlane) && kubeadm.ImageName(image) == "coredns" }
	images := pull(h, h.Path(layout.Kubeadm), inv, g.Config, unlikely)
	return g.Add("images", h.Name, images, runtime, files, plugins, ready)
}

func reconfigureRuntime(g *Graph, h *host.Host) engine.Action {
	service := containerd.Service(h, g.InventoryOf(h), g.rollout.WithRuntimeStopped(h))
	return g.onlyExtending(h, g.runtimes.Turn(h, resource.Described(service, func(change engine.Change) engine.Change {
		if !change.Drains {
			return change
		}
		change.Drains = g.rollout.CanDrain()
		return rollout.WithStaticPods(h, change)
	})))
}

// resumeFirst takes the step that may drain a node. If an interrupted run has left the node drained, the step
// goes first in its rolling window and returns the node to service, so that no other is drained beside it.
// A node that is not Ready goes first too, as the step may be what fixes it, but is returned by the later steps.
// So is a control plane that is not healthy.
func resumeFirst(g *Graph, h *host.Host, step *engine.Step) *engine.Step {
	if !kube.CordonedByUs(g.Object(h)) {
		return step
	}
	if kube.Ready(g.Object(h)) {
		step.Action = engine.Sequence{step.Action, quietTask("back in service", func(ctx context.Context) error {
			if h.Is(inventory.ControlPlane) && g.AwaitControlPlane(ctx, h) != nil {
				return ctx.Err()
			}
			return engine.Converge(ctx, g.rollout.BackInService(h))
		}, nil)}
	}
	g.Steps = slices.Insert(slices.DeleteFunc(g.Steps, func(other *engine.Step) bool { return other == step }), 0, step)
	return step
}

// pull fetches a node's images, so that no wait for a pod includes a download. leftOut may be nil.
func pull(
	h *host.Host, program string, inv *inventory.Cluster, config kubeadmconfig.Cluster, leftOut func(string) bool,
) engine.Action {
	var images []string
	pulled := false
	action := containerd.Pull(h, func(ctx context.Context) (_ []string, err error) {
		if !pulled { // a plan may have asked the kubeadm that an earlier step has since replaced
			if images, err = kubeadm.Images(ctx, h, program, inv, config); leftOut != nil {
				images = slices.DeleteFunc(images, leftOut)
			}
		}
		return images, err
	})
	return engine.Funcs{OnCheck: action.Check, OnApply: func(ctx context.Context, changes []engine.Change) error {
		pulled = true
		return action.Apply(ctx, changes)
	}}
}

// importImages follows a node's preparation with every image that it may need, if it cannot pull one later.
func importImages(g *Graph, h *host.Host, prepared *engine.Step) *engine.Step {
	if h.Bundle == nil {
		return prepared
	}
	return g.Add("bundled images", h.Name, airgap.Images(h, g.Inventory, g.Config), prepared)
}

const staleRulesStep = "stale firewall rules"

// removeStaleRules clears the control planes before any of them restarts, since such a rule cuts one off from its
// clients while it passes every local check. It returns nil if none has been part of a cluster.
func removeStaleRules(g *engine.Graph, c *cluster.Cluster) *engine.Step {
	var steps []*engine.Step
	for _, h := range c.With(inventory.ControlPlane) {
		if h.Facts.State.Member() || restoring(h) {
			steps = append(steps, g.Add(staleRulesStep, h.Name, controlplane.RemoveStaleRules(h)))
		}
	}
	if steps == nil {
		return nil
	}
	return g.Barrier("no stale rules").Following(steps...)
}
