package phase

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/component/containerd"
	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/procedures/internal/observe"
)

type upgradePreview struct {
	Format int             `json:"format"`
	From   catalog.Version `json:"from"`
	To     catalog.Version `json:"to"`
	Hops   []hopPreview    `json:"hops"`
	// ControlPlanes and Workers are those that have anything left to do.
	ControlPlanes []string `json:"control_planes"`
	Workers       []string `json:"workers"`
	WorkersAtOnce int      `json:"workers_at_once"`
	Hooks         hookList `json:"hooks,omitempty"`

	rounds    []roundPreview
	stopAfter string
}

type hopPreview struct {
	Version catalog.Version `json:"version"`
	Changes []string        `json:"changes"`
}

// roundPreview is one kind of turn, with the hops that have it.
type roundPreview struct {
	title       string
	hops, nodes []string
}

// previewRounds lists the turns that are left, in the order that a hop has them.
func previewRounds(u *Upgrade, plan *engine.Result) []roundPreview {
	const whole, staticPods, kubelets, workers = 0, 1, 2, 3
	rounds := []roundPreview{
		whole:      {title: "control planes, drained, one at a time"},
		staticPods: {title: "static Pods, one node at a time"},
		kubelets:   {title: "kubelets, drained, one at a time"},
		workers:    {title: fmt.Sprintf("workers, drained, %d at a time", u.rollout.Workers.Size)},
	}
	listed := map[[2]any]bool{}
	for _, hop := range u.Hops {
		for _, step := range []string{staticPodsStep, kubeletStep} {
			for _, name := range hostsWith(plan, func(other string, change engine.Change) bool {
				return !change.Quiet && other == named(step, hop)
			}) {
				kind := kubelets
				switch {
				case !u.Host(name).Is(inventory.ControlPlane):
					kind = workers
				case hop.OneTurn:
					kind = whole
				case step == staticPodsStep:
					kind = staticPods
				}
				round := &rounds[kind]
				if round.hops = slices.Compact(append(round.hops, hop.Version.String())); !listed[[2]any{kind, name}] {
					round.nodes, listed[[2]any{kind, name}] = append(round.nodes, name), true
				}
			}
		}
	}
	return slices.DeleteFunc(rounds, func(round roundPreview) bool { return len(round.nodes) == 0 })
}

// previewUpgrade sums up an upgrade's plan.
func previewUpgrade(u *Upgrade) func(*engine.Result) fmt.Stringer {
	return func(plan *engine.Result) fmt.Stringer {
		p := upgradePreview{
			Format: 1, From: u.From, To: u.Inventory.Version, Hops: []hopPreview{},
			ControlPlanes: []string{}, Workers: []string{}, rounds: previewRounds(u, plan),
		}
		for _, name := range hostsWith(plan, func(step string, change engine.Change) bool {
			return !change.Quiet && (strings.HasPrefix(step, staticPodsStep) || strings.HasPrefix(step, kubeletStep))
		}) {
			if u.Host(name).Is(inventory.ControlPlane) {
				p.ControlPlanes = append(p.ControlPlanes, name)
			} else {
				p.Workers = append(p.Workers, name)
			}
		}
		p.Hooks, p.stopAfter = listHooks(u.Inventory), u.StopAfter
		for _, hop := range u.Hops {
			p.Hops, p.WorkersAtOnce = append(p.Hops, hopPreview{hop.Version, hopChanges(u.Upgrade, hop)}), u.rollout.Workers.Size
		}
		return p
	}
}

// hopChanges has a line for each gate and flag that comes or goes, and for each version of containerd that goes.
func hopChanges(seen *observe.Upgrade, hop observe.Hop) []string {
	lines := append([]string{}, hop.Settings...)
	if flag := kubelet.RetiredFlag(hop.Version.Minor); flag != kubelet.RetiredFlag(hop.Version.Minor-1) {
		lines = append(lines, "- kubelet --"+flag)
	}
	nodes := map[catalog.Containerd][]string{}
	for _, h := range seen.Members {
		if version := seen.Runtimes[h.Name].Version; seen.MovesRuntime(h, hop) {
			nodes[version] = append(nodes[version], h.Name)
		}
	}
	for _, version := range slices.Sorted(maps.Keys(nodes)) {
		lines = append(lines, fmt.Sprintf("~ containerd %s to %s, in the drain of %s",
			version, containerd.ArchiveVersion(), strings.Join(nodes[version], ", ")))
	}
	return lines
}

func (p upgradePreview) String() string {
	if len(p.Hops) == 0 {
		return fmt.Sprintf("The cluster already runs %s.\n", p.To)
	}
	text := fmt.Sprintf("Upgrade from %s to %s:\n", p.From, p.To)
	for i, hop := range p.Hops {
		text += fmt.Sprintf("  hop %d: %s\n", i+1, hop.Version)
		for _, change := range hop.Changes {
			text += "    " + change + "\n"
		}
	}
	switch {
	case p.stopAfter == observe.AfterStaging:
		return text + "This run only fetches the programs and images.\n"
	case len(p.ControlPlanes) == 0:
		text += "The control planes are there already:\n"
	case p.stopAfter == observe.AfterCanary:
		text += "In each hop, after an etcd snapshot, with the canaries in the last one only:\n"
	default:
		text += "In each hop, after an etcd snapshot:\n"
	}
	for i, round := range p.rounds {
		if len(round.hops) < len(p.Hops) {
			round.title += ", only for " + strings.Join(round.hops, " and ")
		}
		text += fmt.Sprintf("  %d. %s: %s\n", i+1, round.title, strings.Join(round.nodes, ", "))
	}
	return text + p.Hooks.String()
}
