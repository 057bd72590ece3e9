package procedures

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

// staticPods swaps in what the hop's kubeadm renders from the cluster's own configuration and the node's patches.
// Doing the swap ourselves gives it a graceful order, a real health wait and a way back.
func (u *upgrade) staticPods(h *host.Host, hop *inventory.Cluster) engine.Action {
	source := controlplane.Source{Kubeadm: stagedPath(hop, kubeadm.Program), KeepPatches: true}
	return engine.Sequence{
		kubeadm.WithPreHooks(h, hop, kubeadm.OnUpgrade, controlplane.Pods(h, controlplane.Rollout{
			Source: func(ctx context.Context) (controlplane.Source, error) {
				err := withAPI(ctx, u.Cluster, func(client *kube.Client) error {
					stored, err := settings.Read(ctx, client)
					source.Config = stored.Cluster.At(hop.Version)
					return err
				})
				return source, err
			},
			Prepare: func(ctx context.Context) error {
				return kubeadm.RenewCertificates(ctx, h, source.Kubeadm, source.Config)
			},
			Guard:   func(components []string) resource.Guard { return u.Shielded(h, components) },
			Timeout: kubeadmconfig.HealthTimeout(hop),
		})),
		u.InBalancers(h),
	}
}

// upgradeApply has kubeadm do the cluster-wide part: its stored configuration, RBAC, CoreDNS and kube-proxy.
func (u *upgrade) upgradeApply(hop *inventory.Cluster) engine.Action {
	h := u.planes[0]
	due := func(context.Context) (bool, error) { return !u.journal.Applied, nil }
	return resource.When(due, engine.Change{Kind: "cluster", Name: hop.Name, Summary: "move to " + hop.Version.String()}, func(ctx context.Context) error {
		return inOrder(
			func() error { return promote(ctx, h, hop, kubeadm.Program) },
			// Drains and add-on rollouts need the restarted controller-manager and scheduler to have taken over.
			func() error {
				return withAPI(ctx, u.Cluster, func(c *kube.Client) error { return c.AwaitLeaders(ctx, 2*time.Minute) })
			},
			func() error { return u.keepingAddons(ctx, kubeadm.UpgradeApply(ctx, h, hop)) },
			func() error { u.journal.Applied = true; return u.WriteJournal(ctx, &u.journal) },
		)
	})
}

// kubelet upgrades one node's kubelet, or only returns the node to service if an interrupted run got that far.
func (u *upgrade) kubelet(h *host.Host, hop *inventory.Cluster) engine.Action {
	current := func(node *corev1.Node) bool {
		version, known := cluster.KubeletVersion(node)
		return known && version.Compare(hop.Version) >= 0
	}
	runtime := u.runtime(h, hop)
	replace := resource.When(
		func(ctx context.Context) (bool, error) { return u.kubeletDue(ctx, h, hop, runtime) },
		engine.Change{Kind: "kubelet", Name: h.Name, Summary: "move to " + hop.Version.String(), Restarts: []string{"kubelet"}, Drains: u.CanDrain()},
		func(ctx context.Context) error {
			return inOrder(
				func() error { return u.upgradeNode(ctx, h, hop) },
				func() error { return restartKubelet(ctx, h, hop, runtime) },
				func() error {
					return withAPI(ctx, u.Cluster, func(client *kube.Client) error {
						_, err := client.AwaitNode(ctx, h.Name, "the new kubelet to be Ready", hop.Globals.Nodes.Ready.Limit(), func(node *corev1.Node) bool { return current(node) && kube.Ready(node) })
						return withJournal(ctx, h, err)
					})
				},
				func() error { return withJournal(ctx, h, u.AwaitKubelet(ctx, h)) },
				func() error {
					return unless(!h.Is(inventory.ControlPlane), func() error { return u.checkKubeletServer(ctx, h, hop) })
				},
			)
		},
	)
	shielded := resource.Guarded(u.Shielded(h, controlplane.Names()), replace)
	if !h.Is(inventory.ControlPlane) { // a control plane's upgrade has begun with its static Pods
		shielded = kubeadm.WithPreHooks(h, hop, kubeadm.OnUpgrade, shielded)
	}
	hooked := kubeadm.WithPostHooks(h, hop, kubeadm.OnUpgrade, shielded)
	return engine.Sequence{resource.Guarded(u.Drained(h), hooked), u.InBalancers(h), u.Uncordoned(h)}
}

// upgradeNode puts the kubelet in place last, since a rerun takes a new kubelet for a finished node.
func (u *upgrade) upgradeNode(ctx context.Context, h *host.Host, hop *inventory.Cluster) error {
	var group errgroup.Group
	group.Go(func() error {
		err := kubeadm.UpgradeNode(ctx, h, stagedPath(hop, kubeadm.Program), hop)
		if h.Is(inventory.ControlPlane) {
			return u.keepingAddons(ctx, err)
		}
		return err
	})
	group.Go(func() error { return promote(ctx, h, hop, kubeadm.Program, kubectlProgram) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := kubelet.DropRetiredFlag(ctx, h, hop.Version.Minor); err != nil {
		return err
	}
	return promote(ctx, h, hop, kubeletProgram)
}

// keepingAddons follows a kubeadm that may have replaced CoreDNS and kube-proxy, even if it then failed.
func (u *upgrade) keepingAddons(ctx context.Context, failure error) error {
	return errors.Join(failure, withAPI(ctx, u.Cluster, func(c *kube.Client) error { return settings.RestoreAddons(ctx, c) }))
}

// kubeletDue also holds for a new kubelet that started, after an interruption, before containerd had been changed.
func (u *upgrade) kubeletDue(ctx context.Context, h *host.Host, hop *inventory.Cluster, runtime engine.Action) (bool, error) {
	node, err := u.Node(ctx, h.Name)
	if err != nil {
		return false, err
	}
	if version, known := cluster.KubeletVersion(node); !known || version != hop.Version {
		return !known || version.Compare(hop.Version) < 0, nil
	}
	changes, err := runtime.Check(ctx)
	return len(changes) > 0, err
}

func restartKubelet(ctx context.Context, h *host.Host, hop *inventory.Cluster, runtime engine.Action) error {
	change := func(ctx context.Context) error { return engine.Converge(ctx, runtime) }
	if h.Is(inventory.ControlPlane) {
		return controlplane.Paused(h, kubeadmconfig.HealthTimeout(hop))(ctx, change)
	}
	if err := change(ctx); err != nil {
		return err
	}
	return kubelet.Restart(ctx, h)
}

// checkKubeletServer looks at which API server a control plane's kubelet talks to.
func (u *upgrade) checkKubeletServer(ctx context.Context, h *host.Host, hop *inventory.Cluster) error {
	running, err := kubelet.Inspect(ctx, h)
	if err != nil {
		return err
	}
	config, _ := u.live.Cluster.PreparedFor(hop)
	if local := "https://" + kubeadmconfig.LocalAPI(h.Node); catalog.KubeletIsLocal(hop.Version.Minor, config.Gates()) && running.Server != local {
		engine.Warn(ctx, "kubelet.conf names %s, and kubeadm did not change that to %s", running.Server, local)
	}
	return nil
}
