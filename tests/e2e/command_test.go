//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	commandLimit = 5 * time.Minute
	runLimit     = 50 * time.Minute
	cleanupTime  = 2 * time.Minute // kept free before go test's own timeout, which would skip collecting logs
)

func (s *scenario) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "LAB="+labName, "LAB_CACHE="+s.cache)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func (s *scenario) labScript() string { return filepath.Join(s.root, "tests/lab/lab") }

// tryLab runs the lab script and returns its standard output.
func (s *scenario) tryLab(stdin string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	cmd := s.command(ctx, s.labScript(), args...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s (%w)\nin: lab %s", strings.TrimSpace(stderr.String()), err, strings.Join(args, " "))
	}
	return string(out), err
}

func (s *scenario) lab(args ...string) string {
	s.Helper()
	out, err := s.tryLab("", args...)
	s.must(err)
	return out
}

func (s *scenario) address(host string) string {
	s.Helper()
	return strings.TrimSpace(s.lab("address", host))
}

func (s *scenario) tryOn(host, script string) (string, error) {
	return s.tryLab("", "on", host, script)
}

// on runs a shell script on a host, as root.
func (s *scenario) on(host, script string) string {
	s.Helper()
	return s.lab("on", host, script)
}

// A run is a long command whose output is logged as it comes.
type run struct {
	s              *scenario
	name           string
	cmd            *exec.Cmd
	stdout, stderr stream
	ended          chan struct{}
}

// stream keeps a command's output and logs each whole line.
type stream struct {
	s      *scenario
	text   []byte
	logged int
}

func (w *stream) Write(data []byte) (int, error) {
	w.text = append(w.text, data...)
	for {
		line, _, whole := bytes.Cut(w.text[w.logged:], []byte("\n"))
		if !whole {
			return len(data), nil
		}
		w.s.say("| %s", line)
		w.logged += len(line) + 1
	}
}

func (w *stream) String() string { return string(w.text) }

func (s *scenario) start(name, program string, args ...string) *run {
	s.Helper()
	limit := runLimit
	if deadline, ok := s.Deadline(); ok {
		limit = min(limit, time.Until(deadline)-cleanupTime)
	}
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	r := &run{s: s, name: name, cmd: s.command(ctx, program, args...), ended: make(chan struct{})}
	r.stdout.s, r.stderr.s = s, s
	r.cmd.Stdout, r.cmd.Stderr = &r.stdout, &r.stderr
	s.say("$ %s", name)
	started := time.Now()
	if err := r.cmd.Start(); err != nil {
		cancel()
		s.Fatal(err)
	}
	go func() {
		defer close(r.ended)
		_ = r.cmd.Wait() // wait judges the exit status
		s.figure("%s: %.0f s, %s", name, time.Since(started).Seconds(), r.cmd.ProcessState)
	}()
	s.Cleanup(func() {
		cancel()
		<-r.ended
	})
	return r
}

// startInstaller runs the installer in the working folder, inside the lab's network.
func (s *scenario) startInstaller(args ...string) *run {
	s.Helper()
	return s.start("installer "+strings.Join(args, " "), s.labScript(), append([]string{"run", s.binary}, args...)...)
}

// installer runs a command that must succeed.
func (s *scenario) installer(args ...string) *run {
	s.Helper()
	return s.startInstaller(args...).wait(0)
}

// wait requires the command to end with one of these exit codes.
func (r *run) wait(codes ...int) *run {
	r.s.Helper()
	<-r.ended
	if !slices.Contains(codes, r.cmd.ProcessState.ExitCode()) {
		r.s.Fatalf("%s: %s, want exit code %v", r.name, r.cmd.ProcessState, codes)
	}
	return r
}

// kill ends the command with no chance to clean up. The lab script has replaced itself with it by now.
func (r *run) kill() {
	r.s.Helper()
	if err := r.cmd.Process.Kill(); !errors.Is(err, os.ErrProcessDone) {
		r.s.must(err)
	}
	<-r.ended
}

// watch runs a script on a host and returns its output. The script must end before the command does.
func (r *run) watch(host, script string) string {
	r.s.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		<-r.ended
		cancel()
	}()
	out, err := r.s.command(ctx, r.s.labScript(), "on", host, script).Output()
	if err != nil {
		r.s.Fatalf("%s never got to where this script on %s ends (%v):\n%s\n%s", r.name, host, err, script, out)
	}
	return string(out)
}

func (r *run) output() string { return r.stdout.String() + r.stderr.String() }
