package engine

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"installer/internal/diag"
)

// checksAtOnce keeps the memory of the checks in flight from growing with the cluster.
const checksAtOnce = 1024

// Plan checks the steps side by side, whatever its needs and limits, and changes nothing. A step whose check fails is
// Pending, not Failed, if a visible change comes before it, directly or not, and the error is no refusal.
// Stop cancels the checks. The Result and the error are as for Run.
func Plan(ctx context.Context, graph *Graph, options Options) (*Result, error) {
	steps, err := graph.sorted()
	if err != nil {
		return nil, err
	}
	result, entries := begin(ctx, steps)
	result.Planned = true

	checking, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		select {
		case <-options.Stop:
			cancel()
		case <-checking.Done():
		}
	}()
	var checks sync.WaitGroup
	slots := make(chan struct{}, checksAtOnce)
	// Host by host, so that what one's probes have fetched is used and dropped soon.
	byHost := func(a, b *Step) int { return strings.Compare(a.Host, b.Host) }
	for _, step := range slices.SortedStableFunc(slices.Values(steps), byHost) {
		if step.Action == nil {
			continue
		}
		slots <- struct{}{}
		checks.Go(func() {
			defer func() { <-slots }()
			entry := entries[step]
			entry.Start = time.Now()
			perform(checking, step, entry, forecast)
			if entry.Outcome != Failed {
				entry.announce(ctx)
			}
		})
	}
	checks.Wait()

	unapplied := map[*Step]bool{}
	for _, step := range steps {
		entry := entries[step]
		behind := slices.ContainsFunc(slices.Concat(step.Needs, step.After), func(need *Step) bool { return unapplied[need] })
		unapplied[step] = behind || len(Visible(entry.Changes)) > 0
		if entry.Outcome != Failed {
			continue
		}
		switch {
		case stopped(ctx, options.Stop):
			entry.Outcome, entry.Err, err = Skipped, nil, ErrInterrupted
		case behind && !diag.IsRefusal(entry.Err):
			entry.Outcome = Pending
		}
		entry.announce(ctx)
	}
	return result, result.finish(ctx, err)
}

func forecast(ctx context.Context, step *Step, entry *StepResult) error {
	if step.Forecast != nil {
		return check(ctx, step.Forecast, entry)
	}
	return check(ctx, step.Action.Check, entry)
}
