package phase

import (
	"context"
	"fmt"

	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/kubeadm"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// The steps that disturb a node, by the start of their names.
const staticPodsStep, kubeletStep = "control plane", "kubelet"

// UpgradeWorkers drains each worker, and upgrades its kubelet. A pool whose canaries have passed needs no more.
func UpgradeWorkers(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	version := hop.Version.String()
	round := u.beginKubelets(hop, rollout.Round{
		Step:         named(kubeletStep, hop),
		OnlyCanaries: u.StopAfter == observe.AfterCanary,
		Proven:       func(h *host.Host) bool { return kube.CanaryOf(u.Live.Nodes[h.Name]) == version },
		Passed: func(ctx context.Context, h *host.Host) error {
			return u.WithAPI(ctx, func(client *kube.Client) error { return client.SetCanaryOf(ctx, h.Name, version) })
		},
	})
	return u.roll(round, hop.Workers, false, last, func(h *host.Host) (engine.Action, []engine.Change) {
		return drainedTurn(u, h, hop, kubeadm.WithPreHooks(h, hop.Cluster, kubeadm.OnUpgrade, newKubelet(u, h, hop)))
	})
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
	ends := []*engine.Step{last, round.Soak(&u.Graph)}
	if round.Record == operation.UpgradeTurn {
		ends = append(ends, round.Steer(&u.Graph, steps))
	}
	return u.Barrier(fmt.Sprint("barrier ", len(u.Steps)), append(steps, ends...)...)
}

// beginKubelets begins a round that drains its nodes, and puts one back that fails.
func (u *Upgrade) beginKubelets(hop observe.Hop, round rollout.Round) *rollout.Round {
	round.Record, round.Undo = operation.UpgradeTurn, upgradeUndo(u.Upgrade, hop)
	return u.rollout.Begin(round)
}

// drainedTurn only returns a node to service if an interrupted run has upgraded it.
func drainedTurn(u *Upgrade, h *host.Host, hop observe.Hop, action engine.Action) (engine.Action, []engine.Change) {
	action = resource.Guarded(u.rollout.Drained(h), kubeadm.WithPostHooks(h, hop.Cluster, kubeadm.OnUpgrade, action))
	return engine.Sequence{action, u.rollout.BackInService(h)}, foreseeKubelet(u, h, hop, kubeletChange(u, h, hop))
}

func newKubelet(u *Upgrade, h *host.Host, hop observe.Hop) engine.Action {
	runtime := resource.If(!u.Finished(h, hop), upgradeRuntime(u.Upgrade, h, hop))
	return resource.When(
		func(ctx context.Context) (bool, error) { return kubeletDue(ctx, u.Cluster, h, hop, runtime) },
		kubeletChange(u, h, hop),
		func(ctx context.Context) error { return upgradeKubelet(ctx, u, h, hop, runtime) },
	)
}

func kubeletChange(u *Upgrade, h *host.Host, hop observe.Hop) engine.Change {
	change := engine.Change{
		Kind: "node", Name: "programs", Summary: named("move to", hop),
		Restarts: []string{"kubelet"}, Drains: u.rollout.CanDrain(),
	}
	if version, _ := cluster.KubeletVersion(u.Live.Nodes[h.Name]); hop.Patch && version.Minor == hop.Version.Minor {
		return change
	}
	return rollout.WithStaticPods(h, change)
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
