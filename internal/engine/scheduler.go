package engine

import (
	"container/heap"
	"context"
	"slices"
	"time"
)

// task is a step while it is being scheduled.
type task struct {
	step  *Step
	entry *StepResult
	rank  int
	gates []*gate

	waits   int  // steps that must still end, or be admitted, before this one is ready
	blocked bool // a need did not succeed

	neededBy, followedBy []*task
	nextInLine           []*task // of each Rolling limit
}

// gate is a Limit while a graph runs, so that Limits stay plain values that graphs can share.
type gate struct {
	*Limit
	free   int
	zone   string // of the tasks that hold it
	shut   bool
	last   *task
	parked queue
}

func (g *gate) admits(t *task) bool {
	return g.free == g.Size || g.free > 0 && (!g.OneZone || g.zone == t.step.Zone)
}

// scheduler is owned by the goroutine that calls run.
type scheduler struct {
	options     Options
	ready       queue
	running     int
	ended       chan *task
	interrupted bool
}

// newScheduler takes steps in dependency order. The lines at Rolling limits follow it, so they cannot deadlock.
func newScheduler(steps []*Step, entries map[*Step]*StepResult, options Options) *scheduler {
	s := &scheduler{options: options, ended: make(chan *task)}
	tasks := make(map[*Step]*task, len(steps))
	gates := map[*Limit]*gate{}
	for rank, step := range steps {
		t := &task{step: step, entry: entries[step], rank: rank}
		tasks[step] = t
		for _, need := range step.Needs {
			if need != nil {
				t.waitIn(&tasks[need].neededBy)
			}
		}
		for _, earlier := range step.After {
			if earlier != nil {
				t.waitIn(&tasks[earlier].followedBy)
			}
		}
		for _, limit := range step.Limits {
			if limit == nil || step.Action == nil {
				continue
			}
			if gates[limit] == nil {
				gates[limit] = &gate{Limit: limit, free: limit.Size}
			}
			t.join(gates[limit])
		}
		if t.waits == 0 {
			heap.Push(&s.ready, t)
		}
	}
	return s
}

func (t *task) waitIn(list *[]*task) {
	*list = append(*list, t)
	t.waits++
}

func (t *task) join(g *gate) {
	if g.last == t {
		return
	}
	if g.Rolling && g.last != nil {
		t.waitIn(&g.last.nextInLine)
	}
	g.last, t.gates = t, append(t.gates, g)
}

func (s *scheduler) run(ctx context.Context) {
	s.dispatch(ctx, nil)
	for s.running > 0 {
		t := <-s.ended
		s.running--
		if t.entry.Outcome == Failed && ctx.Err() != nil {
			s.interrupted = true
		}
		for _, g := range t.gates {
			g.free++
			g.shut = g.shut || g.Rolling && t.entry.Outcome == Failed
		}
		s.wake(t.gates)
		s.settle(ctx, t)
		s.dispatch(ctx, t.entry)
	}
}

// dispatch starts all that can start now that cause has ended.
func (s *scheduler) dispatch(ctx context.Context, cause *StepResult) {
	for len(s.ready) > 0 && (s.options.Parallel <= 0 || s.running < s.options.Parallel) {
		t := heap.Pop(&s.ready).(*task)
		full := slices.IndexFunc(t.gates, func(g *gate) bool { return !g.admits(t) })
		switch {
		case t.blocked || slices.ContainsFunc(t.gates, func(g *gate) bool { return g.shut }):
			s.pass(ctx, t, Skipped)
		case t.step.Action == nil:
			s.pass(ctx, t, Satisfied)
		case stopped(ctx, s.options.Stop):
			s.interrupted = true
			s.pass(ctx, t, Skipped)
		case full >= 0:
			heap.Push(&t.gates[full].parked, t)
			s.wake(t.gates)
		default:
			s.start(ctx, t, cause)
		}
	}
}

func (s *scheduler) start(ctx context.Context, t *task, cause *StepResult) {
	for _, g := range t.gates {
		g.free, g.zone = g.free-1, t.step.Zone
	}
	s.running++
	s.release(t.nextInLine)
	t.entry.Start, t.entry.releasedBy = time.Now(), cause
	go func() {
		perform(ctx, t.step, t.entry, s.options.checkAndApply)
		s.ended <- t
	}()
}

// pass ends a task without running it.
func (s *scheduler) pass(ctx context.Context, t *task, outcome Outcome) {
	t.entry.Outcome = outcome
	s.release(t.nextInLine)
	s.wake(t.gates)
	s.settle(ctx, t)
}

func (s *scheduler) settle(ctx context.Context, t *task) {
	if t.step.Action != nil {
		t.entry.announce(ctx)
	}
	if t.entry.Outcome == Failed || t.entry.Outcome == Skipped {
		for _, dependant := range t.neededBy {
			dependant.blocked = true
		}
	}
	s.release(t.neededBy)
	s.release(t.followedBy)
}

func (s *scheduler) release(tasks []*task) {
	for _, t := range tasks {
		if t.waits--; t.waits == 0 {
			heap.Push(&s.ready, t)
		}
	}
}

// wake offers each gate's free place to one parked task. If that task does not take it, it passes the offer on.
func (s *scheduler) wake(gates []*gate) {
	for _, g := range gates {
		if len(g.parked) > 0 && g.admits(g.parked[0]) {
			heap.Push(&s.ready, heap.Pop(&g.parked))
		}
	}
}

// queue is a heap of tasks, lowest rank first.
type queue []*task

func (q *queue) Len() int           { return len(*q) }
func (q *queue) Less(i, j int) bool { return (*q)[i].rank < (*q)[j].rank }
func (q *queue) Swap(i, j int)      { (*q)[i], (*q)[j] = (*q)[j], (*q)[i] }
func (q *queue) Push(t any)         { *q = append(*q, t.(*task)) }

func (q *queue) Pop() any {
	last := len(*q) - 1
	t := (*q)[last]
	*q = (*q)[:last]
	return t
}
