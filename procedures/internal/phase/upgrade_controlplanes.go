package phase

import (
	"cmp"
	"context"
	"errors"

	"installer/internal/catalog"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// UpgradeWholeControlPlanes drains each control plane, and restarts it once, with its new static Pods and its new
// kubelet. The first is the canary of a cluster that has no other nodes.
func UpgradeWholeControlPlanes(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	u.movesEtcd(hop)
	round := u.beginKubelets(hop, rollout.Round{
		Step: named(staticPodsStep, hop), Always: true, NoCanary: len(u.Workers()) > 0, Advice: u.snapshotAdvice,
	})
	round.Undo.Outdates = append(round.Undo.Outdates, operation.StaticPodsTurn)
	return u.roll(round, u.Chosen(u.MemberControlPlanes()), true, last,
		func(h *host.Host) (engine.Action, []engine.Change) {
			// The second is due only where a kubelet was put back, and its static Pods have stayed.
			both := engine.Sequence{staticPodsAndKubelet(u, h, hop), newKubelet(u, h, hop)}
			action, changes := drainedTurn(u, h, hop, kubeadm.WithPreHooks(h, hop.Cluster, kubeadm.OnUpgrade, both))
			return action, append(foreseeStaticPods(u.Upgrade, h, hop), changes...)
		})
}

// UpgradeStaticPods gives each control plane its new static Pods, under the kubelet that it has.
func UpgradeStaticPods(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	round := u.rollout.Begin(rollout.Round{
		Step: named(staticPodsStep, hop), Record: operation.StaticPodsTurn, Always: true, NoCanary: true,
		Advice: u.snapshotAdvice,
	})
	return u.roll(round, u.Chosen(u.MemberControlPlanes()), u.movesEtcd(hop), last,
		func(h *host.Host) (engine.Action, []engine.Change) {
			pods := kubeadm.WithPreHooks(h, hop.Cluster, kubeadm.OnUpgrade, controlplane.Pods(h, podsAt(u, h, hop)))
			return engine.Sequence{pods, u.rollout.InBalancers(h)}, foreseeStaticPods(u.Upgrade, h, hop)
		})
}

// UpgradeControlPlaneKubelets follows UpgradeStaticPods, which has run the pre hooks, and drains each control plane
// for its new kubelet. The first is the canary of a cluster that has no other nodes.
func UpgradeControlPlaneKubelets(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	round := u.beginKubelets(hop, rollout.Round{
		Step: named(kubeletStep, hop), NoCanary: len(u.Workers()) > 0, Advice: u.snapshotAdvice,
	})
	return u.roll(round, u.Chosen(u.MemberControlPlanes()), !hop.Patch, last,
		func(h *host.Host) (engine.Action, []engine.Change) {
			return drainedTurn(u, h, hop, newKubelet(u, h, hop))
		})
}

// movesEtcd notes the etcd of a hop, and reports whether it is another than before.
func (u *Upgrade) movesEtcd(hop observe.Hop) bool {
	tags, _ := catalog.TagsOf(hop.Version)
	before := u.etcdTag
	u.etcdTag = cmp.Or(hop.Config.Get("etcd", "local", "imageTag"), tags.Etcd)
	return u.etcdTag != before
}

// podsAt is what the hop's kubeadm renders from the cluster's own configuration and the node's patches. Doing the swap
// ourselves gives it a graceful order, a real health wait and a way back.
func podsAt(u *Upgrade, h *host.Host, hop observe.Hop) controlplane.Rollout {
	source := controlplane.Source{Kubeadm: stagedKubeadm(hop), KeepPatches: true}
	return controlplane.Rollout{
		Source: func(ctx context.Context) (controlplane.Source, error) {
			stored, err := u.ReadSettings(ctx)
			source.Config = stored.Cluster.At(hop.Version)
			return source, err
		},
		Prepare: func(ctx context.Context) error {
			return kubeadm.RenewCertificates(ctx, h, source.Kubeadm, source.Config)
		},
		Guard:   func(components []string) resource.Guard { return u.rollout.OutOfService(h, components) },
		Timeout: kubeadmconfig.HealthTimeout(hop.Cluster),
	}
}

// staticPodsAndKubelet puts both back if the static Pods do not become healthy. Later only the kubelet can go back.
func staticPodsAndKubelet(u *Upgrade, h *host.Host, hop observe.Hop) engine.Action {
	pods, runtime := podsAt(u, h, hop), upgradeRuntime(u.Upgrade, h, hop)
	pods.Kubelet = &controlplane.KubeletChange{
		Prepare: func(ctx context.Context) error { return engine.Converge(ctx, runtime) },
		Do:      func(ctx context.Context) error { return promote(ctx, h, hop, layout.Kubelet) },
		Undo:    oldKubelet(h),
	}
	renew := pods.Prepare // a failure of that must put back the kubelet's files too
	pods.Prepare, pods.Guard = nil, func([]string) resource.Guard {
		return func(ctx context.Context, restart func(context.Context) error) error {
			out := func(ctx context.Context, change func(context.Context) error) error {
				return u.rollout.OutOfService(h, controlplane.Names())(ctx, func(ctx context.Context) error {
					return revertIfResumed(ctx, h, pods, change(ctx))
				})
			}
			return aroundKubelet(ctx, u, h, hop, out, func(ctx context.Context) error {
				if err := renew(ctx); err != nil {
					return unhealthy(err)
				}
				return restart(ctx)
			})
		}
	}
	return resource.Described(controlplane.Pods(h, pods), func(change engine.Change) engine.Change {
		change.Drains = u.rollout.CanDrain()
		return change
	})
}

// revertIfResumed follows a turn that failed before its restart. A killed run may have left new static Pods that do not
// start, and kubeadm then fails in every rerun where it uses the node's own API server.
func revertIfResumed(ctx context.Context, h *host.Host, pods controlplane.Rollout, failure error) error {
	early, ok := errors.AsType[rollout.Unhealthy](failure)
	if !ok {
		return failure
	}
	if pending, err := controlplane.Previous(h).Pending(ctx); err != nil || !pending {
		return failure
	}
	return controlplane.RevertAfter(ctx, h, pods.Kubelet, pods.Timeout, early.Cause)
}

// oldKubelet puts back what a control plane's turn has saved. It is for a kubelet that is stopped.
func oldKubelet(h *host.Host) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := operation.Turn(h, operation.UpgradeTurn).Restore(ctx); err != nil {
			return err
		}
		return containerd.Restart(ctx, h)
	}
}

func foreseeStaticPods(seen *observe.Upgrade, h *host.Host, hop observe.Hop) []engine.Change {
	if !seen.PodsBehind(h, hop) {
		return nil
	}
	return []engine.Change{{
		Kind: "control plane", Name: "static Pods", Summary: named("move to", hop), Restarts: controlplane.Names(),
	}}
}
