package main

import (
	"context"
	"io"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host/hosttest"
	"installer/internal/runner"
	"installer/internal/sshtest"
)

func pressCtrlC() { _ = syscall.Kill(os.Getpid(), syscall.SIGINT) }

// inSession runs a command that logs in to no host.
func inSession(t *testing.T, use func(context.Context, *session) error) error {
	onLoopback(t, sshtest.Options{})
	app := &cli.App{Flags: connectionFlags(), Writer: io.Discard, Action: func(c *cli.Context) error {
		return withSource(c, func(ctx context.Context, s *session, _ cluster.Source) error { return use(ctx, s) })
	}}
	return app.Run([]string{"installer"})
}

func TestCtrlCDuringAChangeSaysHowToContinue(t *testing.T) {
	for _, twice := range []bool{false, true} {
		var ended []string
		err := inSession(t, func(ctx context.Context, s *session) error {
			var graph engine.Graph
			step := func(name string, needs ...*engine.Step) *engine.Step {
				return graph.Add(name, "", &engine.Task{Change: engine.Change{Kind: name}, Do: func(ctx context.Context) error {
					pressCtrlC()
					if <-s.stop; twice {
						pressCtrlC()
						<-ctx.Done()
					}
					if ctx.Err() == nil {
						ended = append(ended, name)
					}
					return ctx.Err()
				}}, needs...)
			}
			step("next", step("in flight"))
			return s.perform(ctx, false, func(context.Context) (*runner.Procedure, error) { return &runner.Procedure{Graph: &graph}, nil })
		})
		hosttest.WantError(t, err, "interrupted", "run the same command again", "Log: ")
		hosttest.WantEqual(t, len(ended), map[bool]int{false: 1, true: 0}[twice])
	}
}

func TestCtrlCBeforeAChangeSaysHowToContinue(t *testing.T) {
	err := inSession(t, func(ctx context.Context, _ *session) error {
		pressCtrlC()
		<-ctx.Done()
		return ctx.Err()
	})
	hosttest.WantError(t, err, "interrupted; run the same command again", "!context canceled")
}

type heard chan string

func (h heard) Emit(e event.Event) { h <- e.Message }

func TestALongWaitOutsideAGraphIsAnnounced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		notes := make(heard, 10)
		done := announce(engine.WithSink(t.Context(), notes), "logging in")
		hosttest.WantEqual(t, <-notes, "logging in (15s so far)")
		done()
		time.Sleep(time.Minute)
		hosttest.WantEqual(t, len(notes), 0)
	})
}
