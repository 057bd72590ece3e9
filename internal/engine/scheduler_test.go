package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

// randomGraph gives each step a duration that no sum of others equals, so that no two end at once.
func randomGraph(random *rand.Rand) (*Graph, []*Limit) {
	limits := make([]*Limit, 3)
	for i := range limits {
		limits[i] = &Limit{Size: 1 + random.IntN(3), Rolling: random.IntN(3) == 0}
	}
	var g Graph
	for i := range 1 + random.IntN(25) {
		var failure error
		if random.IntN(12) == 0 {
			failure = errors.New("broken")
		}
		earlier := g.Steps
		step := g.Add(fmt.Sprint(i), "", job(time.Duration(random.IntN(9))*time.Second+1<<i, failure))
		for _, other := range earlier {
			switch random.IntN(20) {
			case 0:
				step.Needs = append(step.Needs, other)
			case 1:
				step.Following(other)
			}
		}
		for _, limit := range limits {
			if random.IntN(3) == 0 {
				step.Under(limit)
			}
		}
	}
	return &g, limits
}

// history answers questions about a finished run.
type history struct {
	steps []*Step
	of    map[*Step]*StepResult
}

func (h history) count(limit *Limit, match func(*StepResult) bool) (n int) {
	for _, step := range h.steps {
		if (limit == nil || slices.Contains(step.Limits, limit)) && match(h.of[step]) {
			n++
		}
	}
	return n
}

func (h history) running(limit *Limit, at time.Time) int {
	return h.count(limit, func(r *StepResult) bool { return !r.Start.After(at) && r.End.After(at) })
}

func (h history) shut(step *Step, at time.Time) bool {
	return slices.ContainsFunc(step.Limits, func(limit *Limit) bool {
		return limit.Rolling && h.count(limit, func(r *StepResult) bool { return r.Outcome == Failed && !r.End.After(at) }) > 0
	})
}

// held reports whether anything may have kept the step from starting at that time.
func (h history) held(step *Step, at time.Time, parallel int) bool {
	unfinished := func(other *Step) bool { return h.of[other].Outcome == Skipped || h.of[other].End.After(at) }
	return parallel > 0 && h.running(nil, at) >= parallel ||
		slices.ContainsFunc(slices.Concat(step.Needs, step.After), unfinished) ||
		slices.ContainsFunc(step.Limits, func(limit *Limit) bool {
			return h.running(limit, at) >= limit.Size || limit.Rolling && slices.ContainsFunc(h.steps[:slices.Index(h.steps, step)], func(other *Step) bool {
				return slices.Contains(other.Limits, limit) && (h.of[other].Outcome == Skipped || h.of[other].Start.After(at))
			})
		})
}

func TestSchedulerProperties(t *testing.T) {
	for seed := range uint64(600) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			g, limits := randomGraph(random)
			parallel := random.IntN(6)
			result, err := Run(t.Context(), g, Options{Parallel: parallel})
			h := history{g.Steps, map[*Step]*StepResult{}}
			for i, step := range g.Steps {
				h.of[step] = result.Steps[i]
			}
			require := func(ok bool, step *Step, property string) {
				if !ok {
					t.Fatalf("seed %d, step %s: %s", seed, step.Name, property)
				}
			}
			require((err != nil) == (h.count(nil, func(r *StepResult) bool { return r.Outcome == Failed }) > 0), g.Steps[0], "the error hides or invents a failure")

			latestStart := map[*Limit]time.Time{}
			for _, step := range g.Steps {
				r := h.of[step]
				blocked := slices.ContainsFunc(step.Needs, func(need *Step) bool { return h.of[need].Outcome != Changed })
				if r.Outcome == Skipped {
					require(r.Start.IsZero() && (blocked || h.shut(step, result.End)), step, "skipped for no reason")
					continue
				}
				require(r.Outcome == Changed || r.Outcome == Failed, step, "never ran")
				require(!blocked && !h.shut(step, r.Start), step, "ran after a failure that blocks it")
				require(parallel == 0 || h.running(nil, r.Start) <= parallel, step, "too many steps at once")
				for _, earlier := range slices.Concat(step.Needs, step.After) {
					require(!h.of[earlier].End.After(r.Start), step, "started before "+earlier.Name+" ended")
				}
				for _, limit := range limits {
					require(h.running(limit, r.Start) <= limit.Size, step, "a limit was exceeded")
					if limit.Rolling && slices.Contains(step.Limits, limit) {
						require(!r.Start.Before(latestStart[limit]), step, "jumped a rolling line")
						latestStart[limit] = r.Start
					}
				}
				for _, other := range result.Steps {
					for _, at := range []time.Time{result.Start, other.End} {
						require(at.IsZero() || !at.Before(r.Start) || h.held(step, at, parallel), step, "waited for nothing")
					}
				}
			}

			var onPath time.Duration
			for _, r := range result.CriticalPath() {
				onPath += r.Took()
			}
			require(onPath == result.End.Sub(result.Start), g.Steps[0], "the critical path is not as long as the run")
		})
	}
}
