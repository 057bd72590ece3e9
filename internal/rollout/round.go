package rollout

import (
	"context"
	"maps"
	"slices"

	"installer/internal/component/controlplane"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
)

// Round is one change on its way over the nodes: to each pool's canaries first, and to the rest once those have soaked.
type Round struct {
	// Step names the round's steps in the graph, and Record its folder on a host whose turn is unfinished.
	Step, Record string
	// Always gives a node a turn for any change. Otherwise it takes a drain, or a restart of the kubelet or containerd.
	Always bool
	// Undo, if set, says how a node that fails is put back.
	Undo *Undo
	// Advice ends the error of a node that stays as it is.
	Advice func(context.Context, *host.Host) string

	// NoCanary leaves the order alone, and OnlyCanaries leaves out the rest.
	NoCanary, OnlyCanaries bool
	// BalancersFirst has the nodes that are balancers go before the canaries, whose steps need the balancers.
	BalancersFirst bool
	// Start, if set, is all that a canary needs. It is for a round whose other steps wait for each other.
	Start *engine.Step
	// Proven, if set, finds the canaries of an earlier run, of which Passed has been told.
	Proven func(*host.Host) bool
	Passed func(context.Context, *host.Host) error

	rollout  *Rollout
	steering chan bool // see Steer
	turns    map[string]*turn
	soak     *engine.Step
	canaries []*turn
	arranged bool
}

// Begin adds a round to the rollout, after those that it has.
func (r *Rollout) Begin(round Round) *Round {
	round.rollout, round.turns = r, map[string]*turn{}
	r.rounds = append(r.rounds, &round)
	return &round
}

// SoakStep starts the name of a soak.
const SoakStep = "soak after "

// Soak adds the step in which the canaries must stay healthy, and returns it. It is nil if the inventory asks for none.
func (o *Round) Soak(g *engine.Graph) *engine.Step {
	if o.rollout.cluster.Inventory.Rollout.Soak > 0 && len(o.turns) > 0 && !o.NoCanary {
		o.soak = g.Add(SoakStep+o.Step, "", &engine.Task{
			Change: engine.Change{Kind: "wait", Name: "soak", Quiet: true}, Do: o.watchCanaries,
		})
	}
	return o.soak
}

// Arrange chooses the canaries among the nodes that a plan of the graph shows to change, and has the others wait for
// them. It marks them in the plan.
func (r *Rollout) Arrange(g *engine.Graph, plan *engine.Result) {
	steps, entries := map[string][]*engine.Step{}, map[[2]string]*engine.StepResult{}
	for _, step := range g.Steps {
		steps[step.Name] = append(steps[step.Name], step)
	}
	for _, entry := range plan.Steps {
		entries[[2]string{entry.Name, entry.Host}] = entry
	}
	var earlier []*engine.Step
	for _, o := range r.rounds {
		var turns []*turn
		for _, step := range steps[o.Step] {
			if t, entry := o.turns[step.Host], entries[[2]string{step.Name, step.Host}]; t != nil && entry != nil {
				t.step, t.planned, turns = step, entry, append(turns, t)
			}
		}
		if !o.arranged && !o.NoCanary {
			o.arranged, o.canaries = true, o.choose(turns)
			o.link(turns, earlier)
		}
		o.mark(turns)
		earlier = []*engine.Step{o.soak}
		for _, t := range turns {
			earlier = append(earlier, t.step)
		}
	}
}

// choose takes the nodes whose turn was interrupted, and fills each pool up from the others, the Ready ones first.
// A control plane serves only where no worker changes.
func (o *Round) choose(turns []*turn) (canaries []*turn) {
	wanted, taken := o.rollout.cluster.Inventory.Rollout.Canary, map[string]int{}
	var candidates []*turn
	for _, t := range turns {
		if o.Proven != nil && o.Proven(t.host) {
			taken[t.host.Pool]++
		} else if t.changes() && !t.precedes() && (t.host.InKubernetes() || t.interrupted()) {
			candidates = append(candidates, t)
		}
	}
	proven, anyWorker := maps.Clone(taken), slices.ContainsFunc(candidates, func(t *turn) bool { return isWorker(t.host) })
	slices.SortStableFunc(candidates, func(a, b *turn) int { return a.fitness() - b.fitness() })
	for _, t := range candidates {
		pool := t.host.Pool
		switch {
		case proven[pool] >= wanted:
		case isWorker(t.host) && (t.interrupted() || taken[pool] < wanted):
			taken[pool], canaries = taken[pool]+1, append(canaries, t)
		case t.interrupted(), !anyWorker && len(canaries) == 0:
			canaries = append(canaries, t)
		}
	}
	return canaries
}

// fitness is lowest for the best canary. Control planes keep their own order.
func (t *turn) fitness() int {
	switch {
	case t.interrupted():
		return 0
	case !isWorker(t.host):
		return 1
	case t.planned.Outcome == engine.Pending || !kube.Ready(t.rollout.object(t.host.Name)):
		return 2
	}
	return 1
}

func (t *turn) changes() bool {
	return t.planned.Outcome == engine.Pending || slices.ContainsFunc(t.planned.Changes, t.round.disturbs)
}

// precedes holds for the nodes that keep their own order, before any canary. So do the control planes while one
// is down.
func (t *turn) precedes() bool {
	return isControlPlane(t.host) && t.rollout.Repairs || t.host.Is(inventory.Balancer) && t.round.BalancersFirst
}

func (t *turn) interrupted() bool {
	unfinished := func(change engine.Change) bool { return change.Kind == unfinishedKind }
	return kube.CordonedByUs(t.rollout.object(t.host.Name)) || slices.ContainsFunc(t.planned.Changes, unfinished)
}

func (o *Round) disturbs(change engine.Change) bool {
	ofNode := func(name string) bool { return !slices.Contains(controlplane.Names(), name) }
	return !change.Quiet &&
		(o.Always || change.Drains || change.Kind == unfinishedKind || slices.ContainsFunc(change.Restarts, ofNode))
}

// link lets the canaries go one by one, when all that the round before has disturbed is back.
func (o *Round) link(turns []*turn, earlier []*engine.Step) {
	if len(o.canaries) == 0 {
		return
	}
	var rest []*engine.Step
	for _, t := range turns {
		switch {
		case slices.Contains(o.canaries, t):
		case t.interrupted() && !t.changes(), t.precedes():
			earlier = append(earlier, o.ahead(t.step))
		default:
			rest = append(rest, t.step)
		}
	}
	last := o.ahead(o.canaries[0].step)
	last.Needs = append(last.Needs, earlier...)
	for _, t := range o.canaries[1:] {
		step := o.ahead(t.step)
		step.Needs, last = append(step.Needs, last), step
	}
	if o.soak != nil {
		o.soak.Needs, last = append(o.soak.Needs, last), o.soak
	}
	for _, step := range rest {
		step.Needs = append(step.Needs, last)
	}
}

func (o *Round) ahead(step *engine.Step) *engine.Step {
	if o.Start != nil {
		step.Needs = []*engine.Step{o.Start}
	}
	return step
}

// mark tells the plan of the canaries, the gates and the soak.
func (o *Round) mark(turns []*turn) {
	for _, t := range turns {
		canary := slices.Contains(o.canaries, t)
		if o.OnlyCanaries && !canary {
			t.step.Action, t.planned.Changes, t.planned.Outcome = nil, nil, engine.Satisfied
		}
		if i := slices.IndexFunc(t.planned.Changes, o.disturbs); i >= 0 {
			t.planned.Changes[i].Canary, t.planned.Changes[i].Gates = canary, o.rollout.gateNames(t.host)
		}
		if canary && o.soak != nil {
			t.planned.Changes = append(t.planned.Changes, engine.Change{
				Kind: "soak", Name: o.rollout.cluster.Inventory.Rollout.Soak.String(),
				Summary: "must stay healthy before the others follow",
			})
		}
	}
}
