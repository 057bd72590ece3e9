package phase

import (
	"cmp"
	"context"
	"fmt"

	"installer/internal/catalog"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// The steps that disturb a node, by the start of their names.
const staticPodsStep, kubeletStep = "control plane", "kubelet"

// UpgradeStaticPods gives each control plane what the hop's kubeadm renders from the cluster's own configuration and
// the node's patches. Doing the swap ourselves gives it a graceful order, a real health wait and a way back.
func UpgradeStaticPods(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	tags, _ := catalog.TagsOf(hop.Version)
	before := u.etcdTag
	u.etcdTag = cmp.Or(hop.Config.Get("etcd", "local", "imageTag"), tags.Etcd)
	round := u.rollout.Begin(rollout.Round{
		Step: named(staticPodsStep, hop), Record: operation.StaticPodsTurn, Always: true, NoCanary: true,
		Advice: func(ctx context.Context) string { return snapshotAdvice(ctx, u.Cluster) },
	})
	return u.roll(round, u.Chosen(u.MemberControlPlanes()), u.etcdTag != before, last,
		func(h *host.Host) (engine.Action, []engine.Change) {
			return engine.Sequence{upgradeStaticPods(u, h, hop), u.rollout.InBalancers(h)}, foreseeStaticPods(u.Upgrade, h, hop)
		})
}

// UpgradeControlPlaneKubelets drains each control plane, and upgrades its kubelet with its static Pods stopped.
// The first is the canary of a cluster that has no other nodes.
func UpgradeControlPlaneKubelets(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	round := rollout.Round{NoCanary: len(u.Workers()) > 0}
	round.Advice = func(ctx context.Context) string { return snapshotAdvice(ctx, u.Cluster) }
	last = upgradeKubelets(u, round, u.Chosen(u.MemberControlPlanes()), hop, last)
	return keepCoreDNS(u, named("CoreDNS after the control planes", hop), last)
}

// UpgradeWorkers drains each worker, and upgrades its kubelet. A pool whose canaries have passed needs no more.
func UpgradeWorkers(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	version := hop.Version.String()
	return upgradeKubelets(u, rollout.Round{
		OnlyCanaries: u.StopAfter == observe.AfterCanary,
		Proven:       func(h *host.Host) bool { return kube.CanaryOf(u.Live.Nodes[h.Name]) == version },
		Passed: func(ctx context.Context, h *host.Host) error {
			return u.WithAPI(ctx, func(client *kube.Client) error { return client.SetCanaryOf(ctx, h.Name, version) })
		},
	}, hop.Workers, hop, last)
}

// roll adds one round over some nodes. turn returns a node's action, and what the snapshot says that it will change:
// the action's own check needs the earlier hops and the staged programs.
func (u *Upgrade) roll(
	round *rollout.Round, hosts []*host.Host, withEtcd bool, last *engine.Step,
	turn func(*host.Host) (engine.Action, []engine.Change),
) *engine.Step {
	foreseen, movesLeader := map[string][]engine.Change{}, false
	turns := u.rollout.ByZone(u.order.Sort(hosts))
	steps := u.rollout.Roll(&u.Graph, round.Step, turns, func(h *host.Host) (action engine.Action) {
		action, foreseen[h.Name] = turn(h)
		movesLeader = withEtcd && h.Is(inventory.ControlPlane) && len(foreseen[h.Name]) > 0 // the leader is the last
		return round.Turn(h, action)
	}, last)
	for _, step := range steps {
		round.Foresee(step, foreseen[step.Host])
	}
	if movesLeader {
		u.order = u.order.Next(hosts)
	}
	return u.Barrier(fmt.Sprint("barrier ", len(u.Steps)), append(steps, last, round.Soak(&u.Graph))...)
}

func upgradeStaticPods(u *Upgrade, h *host.Host, hop observe.Hop) engine.Action {
	source := controlplane.Source{Kubeadm: stagedKubeadm(hop), KeepPatches: true}
	return kubeadm.WithPreHooks(h, hop.Cluster, kubeadm.OnUpgrade, controlplane.Pods(h, controlplane.Rollout{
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
	}))
}

func foreseeStaticPods(seen *observe.Upgrade, h *host.Host, hop observe.Hop) []engine.Change {
	if !seen.PodsBehind(h, hop) {
		return nil
	}
	return []engine.Change{{
		Kind: "control plane", Name: "static Pods", Summary: named("move to", hop), Restarts: controlplane.Names(),
	}}
}

// upgradeKubelets only returns a node to service if an interrupted run has upgraded it.
func upgradeKubelets(
	u *Upgrade, round rollout.Round, hosts []*host.Host, hop observe.Hop, last *engine.Step,
) *engine.Step {
	round.Step, round.Record, round.Undo = named(kubeletStep, hop), operation.UpgradeTurn, upgradeUndo(u.Upgrade, hop)
	return u.roll(u.rollout.Begin(round), hosts, true, last, func(h *host.Host) (engine.Action, []engine.Change) {
		change := rollout.WithStaticPods(h, engine.Change{
			Kind: "node", Name: "programs", Summary: named("move to", hop),
			Restarts: []string{"kubelet"}, Drains: u.rollout.CanDrain(),
		})
		runtime := resource.If(!u.Finished(h, hop), upgradeRuntime(u.Upgrade, h, hop))
		action := resource.Guarded(u.rollout.OutOfService(h, controlplane.Names()), resource.When(
			func(ctx context.Context) (bool, error) { return kubeletDue(ctx, u.Cluster, h, hop, runtime) },
			change,
			func(ctx context.Context) error {
				if err := upgradeKubelet(ctx, u.Cluster, h, hop, runtime); err != nil {
					return rollout.Unhealthy{Cause: err}
				}
				return nil
			},
		))
		if !h.Is(inventory.ControlPlane) { // a control plane's upgrade has begun with its static Pods
			action = kubeadm.WithPreHooks(h, hop.Cluster, kubeadm.OnUpgrade, action)
		}
		action = resource.Guarded(u.rollout.Drained(h), kubeadm.WithPostHooks(h, hop.Cluster, kubeadm.OnUpgrade, action))
		return engine.Sequence{action, u.rollout.BackInService(h)}, foreseeKubelet(u, h, hop, change)
	})
}

func foreseeKubelet(u *Upgrade, h *host.Host, hop observe.Hop, programs engine.Change) (changes []engine.Change) {
	node := u.Live.Nodes[h.Name]
	if !observe.Reached(node, hop) {
		changes = append(changes, programs)
	}
	if u.MovesRuntime(h, hop) {
		changes = append(changes, rollout.WithStaticPods(h, engine.Change{
			Kind: "runtime", Name: "containerd", Summary: "move to " + string(containerd.ArchiveVersion()),
			Restarts: []string{"containerd"}, Drains: programs.Drains,
		}))
	}
	if changes == nil && kube.CordonedByUs(node) {
		return []engine.Change{rollout.Uncordon(h)}
	}
	return changes
}
