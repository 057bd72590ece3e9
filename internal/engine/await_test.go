package engine

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"installer/internal/event"
)

func TestAwaitPacesItselfAndSaysWhy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notes []string
		ctx := WithSink(t.Context(), event.SinkFunc(func(e event.Event) { notes = append(notes, e.Message) }))
		start := time.Now()
		var tries []time.Duration
		err := Await(ctx, "etcd", time.Minute, func(context.Context) error {
			tries = append(tries, time.Since(start))
			return errors.New("no leader")
		})
		wantError(t, err, "timed out after 1m0s waiting for etcd: no leader")
		if last := len(tries) - 1; tries[0] != 0 || tries[1] != 200*time.Millisecond || tries[last]-tries[last-1] != time.Second {
			t.Errorf("tried at %v", tries)
		}
		if !slices.Equal(notes, []string{"waiting for etcd: no leader"}) {
			t.Errorf("notes are %q", notes)
		}
	})
}

func TestAwaitBrisklyKeepsItsPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, tries := time.Now(), 0
		err := AwaitBriskly(t.Context(), "it", time.Minute, func(context.Context) error {
			if tries++; tries <= 20 {
				return errors.New("not yet")
			}
			return nil
		})
		if err != nil || time.Since(start) != 4*time.Second {
			t.Errorf("ended after %s with %v", time.Since(start), err)
		}
	})
}

func TestAwaitEnds(t *testing.T) {
	hang := errors.New("hang")
	for _, c := range []struct {
		answers []error
		timeout time.Duration
		want    string
	}{
		{[]error{errors.New("soon"), nil}, time.Second, ""},
		{[]error{hang, nil}, time.Minute, ""},
		{[]error{Final(errors.New("bad flag"))}, time.Second, "bad flag"},
		{[]error{errors.New("refused"), hang}, time.Second, "timed out after 1s waiting for it: refused"},
	} {
		synctest.Test(t, func(t *testing.T) {
			err := Await(t.Context(), "it", c.timeout, func(ctx context.Context) error {
				answer := c.answers[0]
				if c.answers = c.answers[1:]; errors.Is(answer, hang) {
					<-ctx.Done()
					return ctx.Err()
				}
				return answer
			})
			if errorText(err) != c.want {
				t.Errorf("error is %v, want %q", err, c.want)
			}
		})
	}
}

func TestAwaitStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	err := Await(ctx, "it", time.Hour, func(context.Context) error { cancel(); return errors.New("not yet") })
	if !errors.Is(err, context.Canceled) {
		t.Errorf("error is %v", err)
	}
}
