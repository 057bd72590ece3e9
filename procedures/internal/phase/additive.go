package phase

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

// additive keeps an install on a running cluster to adding, since it asks nobody. What else differs is named, and
// left to apply.
type additive struct {
	warned sync.Map // by kind and name, on any host
}

// NewAdditiveGraph returns an empty graph for a run that may only add to a running cluster. End it with OnlyAdd.
func NewAdditiveGraph(seen *observe.Snapshot) *Graph {
	g := NewGraph(seen)
	if seen.InitNode == nil {
		g.additive = &additive{}
	}
	return g
}

// OnlyAdd holds back every step that concerns the cluster or a host in service, unless it is known to be safe.
func OnlyAdd(g *Graph) {
	// These finish an interrupted run, follow the Nodes, write on this machine, or hold back their own parts.
	safe := []string{
		"system", "time and security", "containerd", "balancer", "hooks", "configure", "cluster settings",
		"revoke join tokens", "labels and taints", "kubelet health", "routes", "add-ons", "CoreDNS",
		"encryption at rest", "accounts", "kubeconfig", "connect", staleRulesStep, unfenceStep,
	}
	serving := map[string]bool{"": true}
	for _, h := range g.Hosts {
		serving[h.Name] = observe.InService(h)
	}
	for _, step := range g.Steps {
		if serving[step.Host] && !slices.Contains(safe, step.Name) {
			step.Action = g.onlyAdding(step.Action)
		}
	}
}

// onlyAdding holds an action back unless all its changes add something.
func (g *Graph) onlyAdding(action engine.Action) engine.Action {
	return g.holdBack(action, false, func(change engine.Change) bool { return change.Operation() == engine.Add })
}

// onlyExtending is onlyAdding for what tells a host in service of a new one: a file may also gain lines, and be
// loaded again.
func (g *Graph) onlyExtending(h *host.Host, action engine.Action) engine.Action {
	if h != nil && !observe.InService(h) {
		return action
	}
	return g.holdBack(action, true, extends)
}

func extends(change engine.Change) bool {
	reloads := change.Kind == "service" && (change.Summary == "reload" || change.Name == "firewalld")
	return change.Operation() == engine.Add || reloads || change.Before != "" && keepsLines(change.Before, change.After)
}

// beyond returns the changes that are not allowed, or that restart or drain anything.
func beyond(changes []engine.Change, allowed func(engine.Change) bool) []engine.Change {
	return slices.DeleteFunc(engine.Visible(changes), func(change engine.Change) bool {
		return allowed(change) && len(change.Restarts) == 0 && !change.Drains
	})
}

// derivedLine matches the lines that follow from the number of hosts.
var derivedLine = regexp.MustCompile(`^(\tdescription revision-|\tretries |(?i)no_proxy=)`)

func keepsLines(before, after string) bool {
	kept := map[string]bool{}
	for line := range strings.Lines(after) {
		kept[line] = true
	}
	for line := range strings.Lines(before) {
		if !kept[line] && !derivedLine.MatchString(line) {
			return false
		}
	}
	return true
}

// holdBack leaves an action undone if it has a change that is not allowed, or that restarts or drains anything.
// With forNewHosts, a new host relies on the action, and holding that back is a refusal.
func (g *Graph) holdBack(action engine.Action, forNewHosts bool, allowed func(engine.Change) bool) engine.Action {
	if g.additive == nil || action == nil {
		return action
	}
	return engine.Funcs{OnApply: action.Apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		changes, err := action.Check(ctx)
		held := beyond(changes, allowed)
		if len(held) == 0 {
			return changes, err
		}
		if name := newHostIn(g.Hosts, changes); forNewHosts && name != "" {
			return nil, diag.Refuse("%s cannot join without a change to %s %s that does more than add; run `installer apply`",
				name, held[0].Kind, held[0].Name)
		}
		for _, change := range held {
			if len(change.Restarts) > 0 || change.Kind == "certificate" {
				g.keepsSettings.Store(true)
			}
			name := change.Kind + " " + change.Name
			if _, told := g.additive.warned.LoadOrStore(name, true); !told {
				engine.Warn(ctx, "%s differs from the inventory and is left as it is, since install only adds; "+
					"`installer apply` changes it", name)
			}
		}
		return nil, nil
	}}
}

// newHostIn names a new host whose address the changes bring, as in a firewall rule or a balancer's backend.
func newHostIn(hosts []*host.Host, changes []engine.Change) string {
	for _, h := range cluster.Filter(hosts, func(h *host.Host) bool { return !observe.InService(h) }) {
		address := regexp.MustCompile(`\b` + regexp.QuoteMeta(h.InternalAddress.String()) + `\b`)
		if slices.ContainsFunc(changes, func(change engine.Change) bool {
			return address.MatchString(change.After) && !address.MatchString(change.Before)
		}) {
			return h.Name
		}
	}
	return ""
}

// unlessHeldBack is an action for a file that describes the whole cluster, which one with a difference that an install
// leaves does not. The plan has found those by the time that the action runs.
func (g *Graph) unlessHeldBack(action engine.Action) engine.Action {
	return resource.Later(func(context.Context) (engine.Action, error) {
		whole := true
		if g.additive != nil {
			g.additive.warned.Range(func(_, _ any) bool { whole = false; return false })
		}
		return resource.If(whole, action), nil
	})
}
