package phase

import (
	"context"
	"maps"
	"slices"
	"strings"

	"installer/internal/component/settings"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// KeepToSelection ends a graph whose run is limited to some nodes. What belongs to the whole cluster is left out, and
// other hosts only learn the addresses of those that join.
func KeepToSelection(g *Graph) {
	if g.Selected == nil {
		return
	}
	joining := slices.ContainsFunc(g.Hosts, func(h *host.Host) bool { return !observe.InService(h) })
	always := []string{"virtual addresses", "kubeconfig", unfenceStep}
	if slices.ContainsFunc(g.With(inventory.ControlPlane), func(h *host.Host) bool { return g.Selected[h.Name] }) {
		always = append(always, labelStep) // its API server may get stricter defaults, to which these are the exceptions
	}
	forJoins := []string{"revoke join tokens", "routes", "pod to pod", "cluster DNS", "notice"}
	listsHosts := []string{"system", "time and security", "balancer", "containerd", "CoreDNS"}
	for _, step := range g.Steps {
		switch {
		case step.Action == nil, g.Selected[step.Host], strings.HasPrefix(step.Name, rollout.SoakStep):
		case slices.Contains(always, step.Name), joining && slices.Contains(forJoins, step.Name):
		case joining && slices.Contains(listsHosts, step.Name):
			step.Action = onlyForNewHosts(g, step)
		default:
			step.Action = nil
		}
	}
}

// onlyForNewHosts keeps a step if it brings a new host's address, and refuses if it would do more than that.
func onlyForNewHosts(g *Graph, step *engine.Step) engine.Action {
	action := step.Action
	return engine.Funcs{OnApply: action.Apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		changes, err := action.Check(ctx)
		name := newHostIn(g.Hosts, changes)
		if name == "" {
			return nil, err
		}
		if held := beyond(changes, extends); len(held) > 0 {
			return nil, diag.Refuse("%s cannot join without a change to %s %s that does more than add; "+
				"widen --nodes, or leave it out", name, held[0].Kind, held[0].Name)
		}
		return changes, err
	}}
}

// RecordSelection notes in the cluster that a run was limited, until one that is not has succeeded.
func RecordSelection(g *Graph) {
	nodes := strings.Join(slices.Sorted(maps.Keys(g.Selected)), " ")
	if g.Live == nil || g.Note(settings.PartialNote) == nodes {
		return
	}
	record := quietTask("record", func(ctx context.Context) error {
		return g.WithAPI(ctx, func(c *kube.Client) error { return settings.SetNote(ctx, c, settings.PartialNote, nodes) })
	}, nil)
	if g.Selected == nil {
		g.Add("record the selection", "", record, g.Steps...)
	} else {
		g.Add("record the selection", "", record)
	}
}
