// Package phase has the parts that procedures are lists of, a file for each. A phase adds steps to a graph, from a
// snapshot and the steps of earlier phases, and returns the steps that later ones wait for.
package phase

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
)

// Graph is an install, apply or restore while it is built.
type Graph struct {
	engine.Graph
	*observe.Snapshot

	rollout *rollout.Rollout
	// packages, runtimes and kubelets are the rounds that may disturb a member.
	packages, runtimes, kubelets *rollout.Round
	// additive is set where the run may only add.
	additive *additive
	// keepsSettings says that the members stay with their old settings, so the cluster's record of those must too.
	keepsSettings atomic.Bool
}

// NewGraph returns an empty graph for a run that may change anything.
func NewGraph(seen *observe.Snapshot) *Graph {
	r := rollout.New(seen.Cluster, seen.Live)
	r.Repairs = r.Repairs || seen.Order.AnyDown()
	g := &Graph{Snapshot: seen, rollout: r}
	g.packages = r.Begin(rollout.Round{Step: "packages", Record: operation.PackagesTurn, BalancersFirst: true})
	g.runtimes = r.Begin(rollout.Round{
		Step: "containerd", Record: operation.RuntimeTurn, Undo: &rollout.Undo{Runtime: true},
	})
	g.kubelets = r.Begin(rollout.Round{Step: "configure", Record: operation.KubeletTurn, Undo: &rollout.Undo{}})
	g.keepsSettings.Store(seen.Selected != nil)
	return g
}

// Procedure returns the graph as a procedure. With a working API, every check must pass before it starts.
func (g *Graph) Procedure() *runner.Procedure {
	return &runner.Procedure{Graph: &g.Graph, Cluster: g.Cluster, Rollout: g.rollout, Strict: g.Live != nil}
}

// addLast adds a step for the whole cluster, which starts when all the steps so far have ended.
func (g *Graph) addLast(name string, action engine.Action, needs ...*engine.Step) *engine.Step {
	earlier := slices.Clone(g.Steps)
	return g.Add(name, "", action, needs...).Following(earlier...)
}

// stepsSoFar sets apart the steps that watch the kubelets, which takes ten seconds for a new one.
func (g *Graph) stepsSoFar() (others, watching []*engine.Step) {
	for _, step := range g.Steps {
		if step.Name == kubeletHealthStep {
			watching = append(watching, step)
		} else {
			others = append(others, step)
		}
	}
	return others, watching
}

// withNewSettings is an action that is due only once the members run with the inventory's settings.
func (g *Graph) withNewSettings(action engine.Action) engine.Action {
	return resource.Later(func(context.Context) (engine.Action, error) {
		return resource.If(!g.keepsSettings.Load(), action), nil
	})
}

// unlessKept leaves out an action that follows from sections of which a restore lacks a value.
func (g *Graph) unlessKept(h *host.Host, from observe.Sections, action engine.Action) engine.Action {
	return resource.If(!g.Keeps(h, from), action)
}

// restoring reports whether a node comes back from a backup, where others join for the first time.
func restoring(h *host.Host) bool { return h.Facts.State.Joining == host.Restoring }

// quietTask is a task that a plan does not show.
func quietTask(name string, do, verify func(context.Context) error) engine.Action {
	return &engine.Task{Change: engine.Change{Kind: "task", Name: name, Quiet: true}, Do: do, Verify: verify}
}

func notice(text string) engine.Action {
	return engine.Wait("notice", func(ctx context.Context) error {
		engine.Notice(ctx, "%s", text)
		return nil
	})
}

// withJournal adds the kubelet's last log lines to an error.
func withJournal(ctx context.Context, h *host.Host, err error) error {
	if err != nil {
		return fmt.Errorf("%w%s", err, resource.Journal(ctx, h, "kubelet"))
	}
	return nil
}

// gone is the postcondition that files have left a host.
func gone(h *host.Host, paths ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		for _, path := range paths {
			if content, err := h.ReadFile(ctx, path); err != nil || content != "" {
				return cmp.Or(err, errors.New(path+" is still there"))
			}
		}
		return nil
	}
}

// turns is a mutex for work that may wait on the API. It is made of a channel, since the clock of
// testing/synctest stands still while anything waits for a sync.Mutex.
type turns chan struct{}

func newTurns() turns { return make(turns, 1) }

func (t turns) take() (release func()) {
	t <- struct{}{}
	return func() { <-t }
}
