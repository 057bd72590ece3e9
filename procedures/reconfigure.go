package procedures

import (
	"context"
	"slices"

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
	rollout := kubelet.Rollout{Server: p.kubeletServer(h), Healthy: func(ctx context.Context) error {
		if p.live == nil {
			return kubelet.AwaitSteady(ctx, h, cluster.NodeTimeout)
		}
		if err := p.AwaitKubelet(ctx, h); err != nil {
			return err
		}
		return p.AwaitHeartbeat(ctx, h)
	}}
	if p.live != nil {
		rollout.Load = func(ctx context.Context) (kube.Load, error) {
			client, err := p.API(ctx)
			if err != nil {
				return kube.Load{}, err
			}
			return client.Load(ctx, h.Name)
		}
	}
	if p.live != nil && p.CanDrain() {
		rollout.Drained = p.Drained(h)
	}
	actions := engine.Sequence{p.onlyAdding(kubelet.Service(h, p.Inventory, p.config, rollout))}
	if h.Is(inventory.ControlPlane) {
		actions = append(actions,
			p.onlyAdding(controlplane.Certificate(h, p.config)),
			p.onlyAdding(p.pods(h, p.serverFiles(h))),
			p.removeUnusedPolicies(h),
			p.InBalancers(h),
		)
	}
	return p.Add("configure", h.Name, actions, needs...).Under(p.limits.For(h))
}

// pods leaves a rootless control plane's manifests alone: a dry run of kubeadm omits their users, so ours would run as root.
func (p *convergence) pods(h *host.Host, files func(context.Context) ([]resource.File, error)) engine.Action {
	if !p.config.Rootless() {
		timeout := kubeadmconfig.HealthTimeout(p.Inventory)
		return controlplane.Pods(h, controlplane.Rollout{
			Source: func(context.Context) (controlplane.Source, error) { return p.manifestSource(h), nil },
			Files:  files,
			Guard:  func(components []string) resource.Guard { return p.Shielded(h, components) },
			Verify: func(ctx context.Context) error { return cluster.ReachesKubelet(ctx, h) },
			Leads: func(ctx context.Context, components []string) error {
				return withAPI(ctx, p.Cluster, func(c *kube.Client) error { return c.AwaitLeases(ctx, timeout, components...) })
			},
			Admit:       p.admitManifests(h),
			ProvenAfter: controlplane.ProvenAfter,
			Timeout:     timeout,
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

// awaitKubelet keeps a run from ending well while a kubelet is not healthy. For a member, a plan shows that too.
func (p *convergence) awaitKubelet(h *host.Host) engine.Action {
	await := func(ctx context.Context) error { return withJournal(ctx, h, p.AwaitKubelet(ctx, h)) }
	if !h.Facts.State.Member() {
		return wait("kubelet", await)
	}
	return engine.Sequence{resource.If(p.AsksForCertificate(h.Node, p.live), p.ServingCertificate(h)), engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			if fault := p.KubeletFault(ctx, h, true); fault != nil {
				return []engine.Change{{Kind: "service", Name: "kubelet", Summary: "must become healthy: " + fault.Error()}}, nil
			}
			return nil, nil
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error { return await(ctx) },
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
