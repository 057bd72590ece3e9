package engine

import (
	"context"
	"errors"
	"testing"
)

func TestATaskWithoutItsResultFails(t *testing.T) {
	runs, result := 0, errors.New("the node is no member")
	task := &Task{
		Do:     func(ctx context.Context) error { runs++; return MayChange(ctx) },
		Verify: func(context.Context) error { return result },
	}
	wantError(t, Converge(t.Context(), task), "checking after the change: the node is no member")
	result = nil
	for range 2 {
		if err := Converge(t.Context(), task); err != nil || runs != 2 {
			t.Errorf("after %d runs: %v", runs, err)
		}
	}
}

func TestWaitsAndPostconditionsCannotChangeAnything(t *testing.T) {
	for _, action := range []Action{Wait("it", MayChange), &Task{Do: MayChange, Verify: MayChange}} {
		if err := Converge(t.Context(), action); !errors.Is(err, ErrReadOnly) {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyAPlanGoesByTheForecast(t *testing.T) {
	var graph Graph
	failure := errors.New("not staged yet")
	graph.Add("upgrade", "", finding(failure)).Foreseeing(Change{Name: "foreseen"})
	if result, err := Plan(t.Context(), &graph, Options{}); err != nil || result.Steps[0].Changes[0].Name != "foreseen" {
		t.Errorf("the plan failed with %v", err)
	}
	if _, err := Run(t.Context(), &graph, Options{}); !errors.Is(err, failure) {
		t.Errorf("the run ended with %v", err)
	}
}
