package report

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/secret"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// once differs until apply has run.
func once(change engine.Change, apply func(ctx context.Context) error) engine.Action {
	changes := []engine.Change{change}
	return engine.Funcs{
		OnCheck: func(context.Context) ([]engine.Change, error) { return changes, nil },
		OnApply: func(ctx context.Context, _ []engine.Change) error { changes = nil; return apply(ctx) },
	}
}

// reported runs work under a Reporter on a fake clock, and returns what it printed and where it logged.
func reported(t *testing.T, work func(ctx context.Context, r *Reporter)) (printed, logPath string) {
	t.Helper()
	dir := t.TempDir()
	stderr := must(os.Create(filepath.Join(dir, "stderr")))
	synctest.Test(t, func(t *testing.T) {
		r := must(Open(Options{Stderr: stderr, LogDir: filepath.Join(dir, "logs"), Command: "install hunter2", Secrets: []secret.Value{"hunter2"}}))
		work(engine.WithSink(t.Context(), r), r)
		if err := errors.Join(r.Close(), r.Close(), stderr.Close()); err != nil {
			t.Error(err)
		}
		logPath = r.LogPath()
	})
	return string(must(os.ReadFile(stderr.Name()))), logPath
}

func TestPlainLinesAndLog(t *testing.T) {
	printed, logPath := reported(t, func(ctx context.Context, _ *Reporter) {
		var g engine.Graph
		g.Add("right", "w1", engine.Funcs{OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			engine.Note(ctx, "looking")
			return nil, nil
		}})
		g.Add("marker", "w1", once(engine.Change{Quiet: true}, func(context.Context) error { return nil }))
		pull := g.Add("pull", "w1", once(engine.Change{}, func(ctx context.Context) error {
			engine.Warn(ctx, "old \x1b[2Jcontainerd")
			engine.Warn(ctx, "old \x1b[2Jcontainerd")
			engine.Note(ctx, "pulling etcd")
			engine.Trace(ctx, "login hunter2", time.Second, nil)
			time.Sleep(20 * time.Second)
			return nil
		}))
		g.Add("join", "w1", once(engine.Change{}, func(context.Context) error {
			return errors.New("token abcdef.0123456789abcdef refused\nmore")
		}), pull)
		_, _ = engine.Run(ctx, &g, engine.Options{})
		engine.Notice(ctx, "wrote kubeconfig")
	})
	wantText(t, printed, `warning: w1: old [2Jcontainerd
...     w1: pull: pulling etcd
running w1: pull (17s so far): pulling etcd
changed w1: pull (20.0s)
failed  w1: join: token ******** refused (0.0s)
wrote kubeconfig
`)

	if mode := must(os.Stat(logPath)).Mode().Perm(); mode != 0o600 {
		t.Errorf("the log has mode %o", mode)
	}
	log := string(must(os.ReadFile(logPath)))
	for line := range strings.Lines(log) {
		if !json.Valid([]byte(line)) || strings.Contains(line, "hunter2") || strings.Contains(line, "0123456789abcdef") {
			t.Errorf("bad log line %s", line)
		}
	}
	if !strings.HasPrefix(log, `{"version":1,`) || !strings.Contains(log, `"kind":"trace","step":"pull","host":"w1","message":"login ********"`) {
		t.Errorf("the log lacks its version or the command:\n%s", log)
	}
}

func TestNotesOfManyHostsAreRateLimited(t *testing.T) {
	printed, _ := reported(t, func(ctx context.Context, _ *Reporter) {
		var g engine.Graph
		for host := range 50 {
			g.Add("wait", fmt.Sprint(host), once(engine.Change{Quiet: true}, func(ctx context.Context) error {
				for second := range 10 {
					engine.Note(ctx, "second %d", second)
					time.Sleep(time.Second)
				}
				return nil
			}))
		}
		must(engine.Run(ctx, &g, engine.Options{}))
	})
	if strings.Count(printed, "\n") != 2 {
		t.Errorf("want two lines, got:\n%s", printed)
	}
}

func TestPauseHoldsLinesBack(t *testing.T) {
	printed, _ := reported(t, func(ctx context.Context, r *Reporter) {
		r.Pause(func() {
			r.AddSecrets("typed")
			engine.Notice(ctx, "meanwhile typed")
			_, _ = fmt.Fprintln(r.progress.screen.out, "Continue?")
		})
	})
	wantText(t, printed, "Continue?\nmeanwhile ********\n")
}

func TestLiveProgress(t *testing.T) {
	var out strings.Builder
	synctest.Test(t, func(*testing.T) {
		p := newProgress(&screen{out: &out, live: true})
		now := time.Now()
		p.handle(event.Event{Kind: event.Phase, Step: "pull", Count: 2, Time: now})
		for _, host := range []string{"w1", "w2"} {
			p.handle(event.Event{Kind: event.Started, Step: "pull", Host: host, Time: now})
		}
		p.handle(event.Event{Kind: event.Note, Step: "pull", Host: "w2", Message: "etcd\n" + strings.Repeat("x", 200), Time: now})
		p.tick(now.Add(3 * time.Second))
		time.Sleep(time.Second)
		for _, host := range []string{"w2", "w1"} {
			p.handle(event.Event{Kind: event.Ended, Step: "pull", Host: host, Outcome: event.Changed, Time: now.Add(4 * time.Second)})
		}
		p.handle(event.Event{Kind: event.Finished})
	})
	for _, want := range []string{"0/2 steps, 3s", "  pull 0/2 (3s)  w2: etcd xxx", "x...\n", "changed w1, w2: pull (4.0s)\n"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%q lacks %q", out.String(), want)
		}
	}
	if last := out.String()[strings.LastIndex(out.String(), "\x1b[J"):]; strings.Contains(last, "steps") {
		t.Errorf("the live area was left on screen: %q", last)
	}
}
