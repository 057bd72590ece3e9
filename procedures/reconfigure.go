package procedures

import (
	"context"
	"slices"
	"strings"
	"sync"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubelet"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
	"installer/internal/resource"
)

// membersInRepairOrder puts control planes that are down first, since a healthy one may not restart until they are back.
func (p *convergence) membersInRepairOrder(ctx context.Context) []*host.Host {
	down, up := splitByReadiness(ctx, cluster.Members(p.With(inventory.ControlPlane)))
	return slices.Concat(down, up, cluster.Members(p.Workers()))
}

// reconfigure brings a member to the inventory's settings, in one slot of its rolling window.
func (p *convergence) reconfigure(h *host.Host, needs ...*engine.Step) *engine.Step {
	back := func(ctx context.Context) error {
		if p.live == nil {
			return nil
		}
		return p.AwaitHeartbeat(ctx, h)
	}
	actions := engine.Sequence{p.heldBack(kubelet.Service(h, p.Inventory, p.config, p.kubeletServer(h), back))}
	if h.Is(inventory.ControlPlane) {
		actions = append(actions,
			controlplane.Certificate(h, p.config),
			p.heldBack(p.pods(h, p.serverFiles(h))),
			p.removeUnusedPolicies(h),
			p.InBalancers(h),
		)
	}
	return p.Add("configure", h.Name, actions, needs...).Under(p.limits.For(h))
}

// pods leaves a rootless control plane's manifests alone: a dry run of kubeadm omits their users, so ours would run as root.
func (p *convergence) pods(h *host.Host, files func(context.Context) ([]resource.File, error)) engine.Action {
	if !p.config.Rootless() {
		return controlplane.Pods(h, controlplane.Rollout{
			Source:  func(context.Context) (controlplane.Source, error) { return p.manifestSource(h), nil },
			Files:   files,
			Guard:   func(components []string) resource.Guard { return p.Shielded(h, components) },
			Timeout: kubeadmconfig.HealthTimeout(p.Inventory),
		})
	}
	return engine.Funcs{OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		engine.Warn(ctx, "with the gate RootlessControlPlane, the static Pods are neither checked nor changed")
		return nil, nil
	}}
}

// kubeletServer follows ControlPlaneKubeletLocalMode as kubeadm does: a server that is neither of the two usual ones stays.
func (p *convergence) kubeletServer(h *host.Host) func(current string) string {
	local, shared := "https://"+kubeadmconfig.LocalAPI(h.Node), "https://"+p.config.Endpoint()
	_, chosen := p.config.Gates()[catalog.KubeletLocalMode]
	isLocal := catalog.KubeletIsLocal(p.Inventory.Version.Minor, p.config.Gates())
	return func(current string) string {
		switch {
		case !h.Is(inventory.ControlPlane) || p.config.Endpoint() == "":
		case isLocal && current == shared:
			return local
		case !isLocal && chosen && current == local:
			return shared
		}
		return current
	}
}

// heldBack keeps install, which asks nobody, from restarting anything on a running cluster. It points to apply instead.
func (p *convergence) heldBack(action engine.Action) engine.Action {
	if !p.installing || p.founder != nil {
		return action
	}
	var warn sync.Once
	return engine.Funcs{OnApply: action.Apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		changes, err := action.Check(ctx)
		for _, change := range changes {
			if len(change.Restarts) > 0 {
				warn.Do(func() {
					p.held.Store(true)
					engine.Warn(ctx, "%s differs from the inventory and is left as it is; `installer apply` changes it, with a restart", strings.Join(change.Restarts, ", "))
				})
				return nil, nil
			}
		}
		return changes, err
	}}
}

// storeSettings updates what joining nodes and later upgrades read, unless the members were left with their old settings.
func (p *convergence) storeSettings(members []*engine.Step) *engine.Step {
	return p.Add("cluster settings", "", resource.Later(func(context.Context) (engine.Action, error) {
		return resource.If(!p.held.Load(), settings.Store(p.API, p.Inventory)), nil
	}), members...)
}

// configCopyPath holds the cluster's kubeadm configuration on each control plane, for a repair with the API down.
const configCopyPath = remote.StateDir + "/cluster-configuration.yaml"

func (p *convergence) copyConfig(h *host.Host) engine.Action {
	file := resource.Quietly(resource.NewFiles(h, "", resource.File{Path: configCopyPath, Content: p.config.Text(), Mode: 0o600}))
	return resource.Later(func(context.Context) (engine.Action, error) {
		return resource.If(!p.held.Load() || p.restoring != nil, file), nil
	})
}

// metadata keeps a node's labels and taints. A control plane is open to workloads exactly if it is also a worker.
func (p *convergence) metadata(h *host.Host) engine.Action {
	const reserved = "node-role.kubernetes.io/control-plane"
	taints := slices.Clone(h.Taints)
	switch {
	case !h.Is(inventory.ControlPlane) || slices.ContainsFunc(taints, func(taint string) bool { return strings.HasPrefix(taint, reserved) }):
	case h.Is(inventory.Worker):
		taints = append(taints, reserved+":NoSchedule-")
	default:
		taints = append(taints, reserved+":NoSchedule")
	}
	return engine.Sequence{kube.NodeMetadata(p.API, h.Name, h.Labels, taints), p.Uncordoned(h)}
}
