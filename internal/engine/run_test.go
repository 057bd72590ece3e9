package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"installer/internal/diag"
	"installer/internal/event"
)

// job differs until it has been applied, which takes a while and may fail.
func job(takes time.Duration, failure error) Action {
	applied := false
	return Funcs{
		OnCheck: func(context.Context) ([]Change, error) {
			if applied {
				return nil, nil
			}
			return []Change{{Kind: "file", Name: "/etc/x"}}, nil
		},
		OnApply: func(ctx context.Context, _ []Change) error {
			select {
			case <-time.After(takes):
			case <-ctx.Done():
				return ctx.Err()
			}
			applied = failure == nil
			return failure
		},
	}
}

// finding never changes what its check returns.
func finding(err error, changes ...Change) Action {
	return Funcs{
		OnCheck: func(context.Context) ([]Change, error) { return changes, err },
		OnApply: func(context.Context, []Change) error { return nil },
	}
}

func wantOutcomes(t *testing.T, result *Result, want string) {
	t.Helper()
	var got []string
	for _, step := range result.Steps {
		got = append(got, step.Name+step.Host+"="+string(step.Outcome))
	}
	if text := strings.Join(got, " "); text != want {
		t.Errorf("outcomes are %s, want %s", text, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error is %v, want one with %q", err, text)
	}
}

func TestInvalidGraphsRunNothing(t *testing.T) {
	for want, spoil := range map[string]func(g *Graph, a *Step){
		`"a" on h is in the graph twice`:        func(g *Graph, _ *Step) { g.Add("a", "h", finding(nil)) },
		`cycle: "a" on h -> "b" -> "a" on h`:    func(g *Graph, a *Step) { a.Following(g.Barrier("b", a)) },
		`waits for "stray", which is not in`:    func(_ *Graph, a *Step) { a.Following(&Step{Name: "stray"}) },
		`can never start: limit "l" has size 0`: func(_ *Graph, a *Step) { a.Under(&Limit{Name: "l"}) },
	} {
		for _, run := range []func(context.Context, *Graph, Options) (*Result, error){Run, Plan} {
			var g Graph
			spoil(&g, g.Add("a", "h", finding(nil)))
			ctx := WithSink(t.Context(), event.SinkFunc(func(e event.Event) { t.Errorf("unexpected %+v", e) }))
			_, err := run(ctx, &g, Options{})
			wantError(t, err, want)
		}
	}
}

func TestFailuresAreGroupedByCause(t *testing.T) {
	full := errors.New("disk full")
	var g Graph
	first := g.Add("pull", "w1", job(0, full))
	g.Add("pull", "w2", job(0, full))
	g.Add("dns", "", finding(nil, Change{Kind: "sysctl", Name: "x", Summary: "is 0", Before: "private"}))
	g.Add("join", "w1", job(0, nil), nil, g.Barrier("pulled", first))
	g.Add("tidy", "w1", job(0, nil)).Following(first, nil)

	result, err := Run(t.Context(), &g, Options{})
	wantOutcomes(t, result, "pullw1=failed pullw2=failed dns=failed joinw1=skipped tidyw1=changed")
	if want := "w1, w2: pull: disk full\ndns: still differs after the change: sysctl x (is 0)"; err.Error() != want {
		t.Errorf("error is %q, want %q", err, want)
	}
	if failure, ok := errors.AsType[*StepError](err); !ok || failure.Error() != "w1: pull: disk full" || !errors.Is(err, full) {
		t.Errorf("%v does not unwrap to its steps and causes", err)
	}
}

func TestPanicFailsOneStep(t *testing.T) {
	var g Graph
	g.Add("a", "", Funcs{OnCheck: func(context.Context) ([]Change, error) { panic("oops") }})
	g.Add("b", "", job(0, nil))
	result, err := Run(t.Context(), &g, Options{})
	wantOutcomes(t, result, "a=failed b=changed")
	wantError(t, err, "internal error: oops")
}

func TestInterrupts(t *testing.T) {
	for want, twice := range map[string]bool{"a=changed b=skipped": false, "a=failed b=skipped": true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			stop := make(chan struct{})
			time.AfterFunc(time.Second, func() {
				if close(stop); twice {
					cancel()
				}
			})
			var g Graph
			g.Add("b", "", job(0, nil), g.Add("a", "", job(time.Minute, nil)))
			result, err := Run(ctx, &g, Options{Stop: stop})
			wantOutcomes(t, result, want)
			if !errors.Is(err, ErrInterrupted) {
				t.Errorf("error is %v", err)
			}
		})
	}
}

func TestCriticalPathFollowsNeedsAndLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Graph
		one := &Limit{Size: 1}
		ready := g.Barrier("ready", g.Add("quick", "", job(time.Second, nil)), g.Add("slow", "", job(5*time.Second, nil)))
		g.Add("join", "1", job(time.Second, nil), ready).Under(one)
		g.Add("join", "2", job(time.Second, nil), ready).Under(one)
		result, _ := Run(t.Context(), &g, Options{})
		wantOutcomes(t, &Result{Steps: result.CriticalPath()}, "slow=changed join1=changed join2=changed")
	})
}

func TestRollingWindowSlides(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g Graph
		window := &Limit{Size: 2, Rolling: true}
		for i, seconds := range []time.Duration{4, 1, 1, 1, 1} {
			g.Add("upgrade", fmt.Sprint(i), job(seconds*time.Second, nil)).Under(window)
		}
		if result, err := Run(t.Context(), &g, Options{}); err != nil || result.End.Sub(result.Start) != 4*time.Second {
			t.Errorf("took %s with error %v, want 4s", result.End.Sub(result.Start), err)
		}
	})
}

func TestRollingOrderYieldsToNeeds(t *testing.T) {
	var g Graph
	line := &Limit{Size: 1, Rolling: true}
	a := g.Add("a", "", job(0, nil)).Under(line, line, nil)
	a.Needs = []*Step{g.Add("b", "", job(0, nil)).Under(line)}
	result, _ := Run(t.Context(), &g, Options{})
	wantOutcomes(t, result, "b=changed a=changed")
}

func TestTenThousandSteps(t *testing.T) {
	var g Graph
	var previous *Step
	for phase := range 20 {
		limit := &Limit{Size: 7, Rolling: phase%2 == 0}
		var steps []*Step
		for host := range 500 {
			steps = append(steps, g.Add(fmt.Sprint(phase), fmt.Sprint(host), job(0, nil), previous).Under(limit))
		}
		previous = g.Barrier(fmt.Sprint("after ", phase), steps...)
	}
	result, err := Run(t.Context(), &g, Options{Parallel: 64})
	if err != nil || len(result.Steps) != 10000 || slices.ContainsFunc(result.Steps, func(s *StepResult) bool { return s.Outcome != Changed }) {
		t.Errorf("not every step changed; error %v", err)
	}
}

func TestPlan(t *testing.T) {
	broken := errors.New("no such command")
	var g Graph
	differs := g.Add("a", "", job(0, errors.New("a plan must not apply")))
	right := g.Add("b", "", finding(nil), g.Barrier("between", differs))
	g.Add("d", "", finding(broken), g.Add("c", "", finding(broken), right))
	g.Add("e", "", finding(broken), g.Add("wait", "", finding(nil, Change{Quiet: true})))
	g.Add("f", "", finding(broken)).Following(differs)
	g.Add("g", "", finding(diag.Refuse("never")), differs)

	result, err := Plan(t.Context(), &g, Options{})
	wantOutcomes(t, result, "a=differs b=satisfied c=pending d=pending wait=differs e=failed f=pending g=failed")
	if err == nil || err.Error() != "e: no such command\ng: never" || !result.Differs() {
		t.Errorf("error is %v, and Differs is %v", err, result.Differs())
	}
}

func TestPlanChecksAllAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := Funcs{OnCheck: func(context.Context) ([]Change, error) {
			time.Sleep(time.Second)
			return []Change{{Quiet: true}}, nil
		}}
		var g Graph
		one := &Limit{Size: 1}
		g.Add("b", "", slow, g.Add("a", "", slow).Under(one)).Under(one)
		result, err := Plan(t.Context(), &g, Options{Parallel: 1})
		if took := result.End.Sub(result.Start); err != nil || took != time.Second || result.Differs() {
			t.Errorf("took %s, error %v, Differs %v", took, err, result.Differs())
		}
	})
}

func TestStopCancelsPlan(t *testing.T) {
	stop := make(chan struct{})
	var g Graph
	g.Add("a", "", Funcs{OnCheck: func(ctx context.Context) ([]Change, error) {
		close(stop)
		<-ctx.Done()
		return nil, ctx.Err()
	}})
	result, err := Plan(t.Context(), &g, Options{Stop: stop})
	wantOutcomes(t, result, "a=skipped")
	wantError(t, err, "interrupted")
}

func TestALossThatNoPlanSawNeedsConsent(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		applied := false
		var g Graph
		g.Add("step", "", Funcs{
			OnCheck: func(context.Context) ([]Change, error) {
				if applied {
					return nil, nil
				}
				return []Change{{Losses: []string{"a pod"}}}, nil
			},
			OnApply: func(context.Context, []Change) error { applied = true; return nil },
		})
		if _, err := Run(t.Context(), &g, Options{AllowLoss: allowed}); applied != allowed || (err == nil) != allowed {
			t.Errorf("allowed %v: applied %v, with %v", allowed, applied, err)
		}
	}
}
