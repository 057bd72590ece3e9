// Package remoteexec runs an operator's command on many hosts at once, and reports what each printed.
package remoteexec

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/remote"
)

//go:embed exec.sh
var script string

// The most that is kept of one host's stdout or stderr, and of all hosts' output together.
const (
	streamLimit = 1 << 20
	totalLimit  = 64 << 20
)

// target is a selected host, with its connection or the reason that it has none.
type target struct {
	name string
	conn remote.Conn
	err  error
}

// Run runs a shell command line as root on the selected nodes, at most once on each, and masks the result with redact.
// It returns an error only if the command has run nowhere, as when a host's key is not trusted.
func Run(ctx context.Context, source cluster.Source, line string, redact func(string) string) (*Report, error) {
	targets, err := logIn(ctx, source)
	if err != nil {
		return nil, err
	}
	limit := min(streamLimit, totalLimit/max(1, 2*len(targets)))
	cmd := remote.Script("exec", script, strconv.Itoa(limit))
	cmd.Env = map[string]string{"INSTALLER_COMMAND": line}

	report := &Report{
		Version: 1, Kind: "exec", Cluster: source.Inventory.Name, Command: redact(line), Hosts: make([]Result, len(targets)),
	}
	var running sync.WaitGroup
	for i, t := range targets {
		running.Go(func() {
			started := time.Now()
			outcome := t.run(ctx, cmd)
			outcome.Stdout, outcome.Stderr = redact(outcome.Stdout), redact(outcome.Stderr)
			outcome.Error = redact(outcome.Error)
			report.Hosts[i] = Result{t.name, outcome}
			engine.Trace(ctx, t.name+": "+line, time.Since(started), outcome.err())
		})
	}
	running.Wait()
	return report, nil
}

func logIn(ctx context.Context, source cluster.Source) ([]*target, error) {
	var targets []*target
	var group errgroup.Group
	group.SetLimit(cluster.Parallel)
	for _, node := range source.Inventory.Nodes {
		if source.Selected.Has(node.Name) {
			t := &target{name: node.Name}
			targets = append(targets, t)
			group.Go(func() error {
				t.conn, t.err = source.Connect(ctx, node)
				return nil
			})
		}
	}
	_ = group.Wait() // each target has its own error
	untrusted := []error{ctx.Err()}
	for _, t := range targets {
		if errors.Is(t.err, remote.ErrHostKey) {
			untrusted = append(untrusted, &engine.StepError{Name: "connect", Host: t.name, Err: t.err})
		}
	}
	return targets, errors.Join(untrusted...)
}

func (t *target) run(ctx context.Context, cmd remote.Cmd) Outcome {
	if t.err != nil {
		return Outcome{Error: "not run: " + t.err.Error()}
	}
	defer t.conn.Close()
	output, err := t.conn.Run(ctx, cmd)
	switch {
	case err == nil:
		return parse(string(output))
	case ctx.Err() != nil:
		return Outcome{Error: "interrupted"}
	}
	return Outcome{Error: "the command may have run, and was not repeated: " + err.Error()}
}

// parse reads what exec.sh prints.
func parse(output string) Outcome {
	header, body, _ := strings.Cut(output, "\n")
	var o Outcome
	var code, size int
	_, err := fmt.Sscan(header, &code, &size, &o.StdoutDropped, &o.StderrDropped)
	if err != nil || size < 0 || size > len(body) {
		return Outcome{Error: "the command ran, but its result is unreadable"}
	}
	o.ExitCode = &code
	o.Stdout, o.StdoutDropped = wholeLines(body[:size], o.StdoutDropped)
	o.Stderr, o.StderrDropped = wholeLines(body[size:], o.StderrDropped)
	return o
}

// wholeLines also drops the line that the limit has cut, since half a secret would not be masked.
func wholeLines(text string, dropped int64) (string, int64) {
	if dropped == 0 {
		return text, 0
	}
	end := strings.LastIndexByte(text, '\n') + 1
	if end == 0 { // one long line, of which most is better than none
		end = max(0, len(text)-4096)
	}
	return text[:end], dropped + int64(len(text)-end)
}
