package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/lock"
	"installer/internal/remote"
	"installer/internal/report"
	"installer/procedures"
)

// builder makes a command's procedure from the cluster as it is.
type builder = func(context.Context, *cli.Context, *cluster.Cluster) (*procedures.Procedure, error)

// changeCommand returns a command that runs a procedure. One that asks shows what it will do first.
func changeCommand(name, usage string, asks bool, flags []cli.Flag, build builder) *cli.Command {
	flags = slices.Concat(connectionFlags(), flags, []cli.Flag{
		outputFlag(),
		&cli.BoolFlag{Name: "dry-run", Usage: "show what would be done, and change nothing"},
		&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask", Hidden: !asks},
		&cli.StringFlag{Name: "trace", Usage: "print the critical path, and write a timeline for Perfetto to `FILE`", TakesFile: true},
	})
	return &cli.Command{Name: name, Usage: usage, Flags: flags, Action: func(c *cli.Context) error {
		if asks && !c.Bool("dry-run") && !c.Bool("yes") && !interactive() {
			return diag.Refuse("%s asks before it changes anything, and there is no terminal; pass --yes, or --dry-run to see what it would do", name)
		}
		return withSession(c, func(ctx context.Context, s *session) error {
			if !c.Bool("dry-run") {
				return s.change(ctx, asks, build)
			}
			_, err := s.dryRun(ctx, build)
			return err
		})
	}}
}

// prepare builds a procedure, which settles the version, and then sees that a bundle is enough for it.
// An upgrade does that itself, for each hop.
func (s *session) prepare(ctx context.Context, build builder) (*procedures.Procedure, error) {
	defer announce(ctx, examining)()
	procedure, err := build(ctx, s.cli, s.cluster)
	if err == nil && s.cluster.Bundle != nil && s.cli.Command.Name != "upgrade" {
		err = procedures.RequireBundle(ctx, s.cluster)
	}
	return procedure, err
}

// dryRun prints what a procedure would do, and reports whether that is anything.
func (s *session) dryRun(ctx context.Context, build builder) (differs bool, err error) {
	procedure, err := s.prepare(ctx, build)
	if err != nil {
		return false, err
	}
	return s.show(ctx, procedure)
}

// change runs a procedure under the cluster's lock.
func (s *session) change(ctx context.Context, asks bool, build builder) error {
	ctx, release, err := s.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	for first := true; ; first = false {
		procedure, err := s.prepare(ctx, build)
		if err == nil {
			err = s.admit(ctx, procedure, asks)
		}
		if err == nil {
			err = s.execute(ctx, procedure)
		}
		if cause := context.Cause(ctx); err != nil && !s.advised && errors.Is(cause, lock.ErrLost) {
			return fmt.Errorf("%w; run the same command again when that run has ended", cause)
		}
		if err != nil && !first {
			return errors.New(err.Error()) // no longer a refusal: something has been changed
		}
		if err != nil || !procedure.Partial {
			return err
		}
		if err := s.cluster.Refresh(ctx); err != nil {
			return err
		}
	}
}

func (s *session) lock(ctx context.Context) (held context.Context, release func(), err error) {
	conns := map[string]remote.Conn{}
	for _, h := range slices.Concat(s.cluster.With(inventory.ControlPlane), s.cluster.With(inventory.Balancer)) {
		conns[h.Name] = h.Conn()
	}
	if len(conns) == 0 {
		return nil, nil, s.cluster.RequireAll()
	}
	waited := false
	held, release, err = lock.Acquire(ctx, conns, operator()+", running "+s.cli.Command.HelpName, func(text string) {
		waited = true
		engine.Notice(ctx, "%s", text)
	})
	if err == nil && waited { // the other run may have changed the hosts since we read them
		if err = s.cluster.Refresh(held); err != nil {
			release()
		}
	}
	return held, release, err
}

func operator() string {
	name := "somebody"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname() // the name is only a courtesy to colleagues
	return name + "@" + machine
}

func (s *session) execute(ctx context.Context, procedure *procedures.Procedure) error {
	stopWatching := func() {}
	if procedure.Watch != nil {
		stopWatching = procedure.Watch(ctx)
	}
	s.changing.Store(true)
	result, failure := engine.Run(ctx, procedure.Graph, engine.Options{
		Parallel: 4 * cluster.Parallel, Stop: s.stop, AllowLoss: s.cluster != nil && s.cluster.AllowLoss,
	})
	s.changing.Store(false)
	stopWatching()
	if failure == nil && s.cli.IsSet("bundle") {
		procedures.SweepBundle(ctx, s.cluster)
	}
	if result == nil {
		return failure
	}
	result.Subject = s.subject()
	if cause := context.Cause(ctx); errors.Is(cause, lock.ErrLost) {
		failure = cause
	}
	var err error
	if failure != nil || !procedure.Partial {
		err = s.summarise(result, procedure.Access, failure == nil)
	}
	if failure != nil {
		s.advised = true
		// The text alone is kept: a refusal from one step does not mean that nothing was touched.
		return fmt.Errorf("%s\n%s", failure.Error(), s.nextStep(procedure))
	}
	return err
}

func (s *session) summarise(result *engine.Result, access *report.Access, succeeded bool) error {
	if !succeeded {
		access = nil
	}
	var failures []error
	if path := s.cli.String("trace"); path != "" {
		var trace bytes.Buffer
		failures = append(failures, report.CriticalPath(s.cli.App.ErrWriter, result), report.Trace(&trace, result), os.WriteFile(path, trace.Bytes(), 0o644))
	}
	switch {
	case wantsJSON(s.cli):
		failures = append(failures, report.RunJSON(s.cli.App.Writer, result, access, s.reporter.Redact))
	case succeeded && !result.Differs():
		fmt.Fprintln(s.cli.App.Writer, "Nothing to change.")
	case succeeded:
		fmt.Fprintf(s.cli.App.Writer, "Done in %s.\n", result.End.Sub(result.Start).Round(time.Second))
	}
	if access != nil && !wantsJSON(s.cli) {
		failures = append(failures, access.Write(s.cli.App.Writer))
	}
	return errors.Join(failures...)
}

func (s *session) nextStep(procedure *procedures.Procedure) string {
	advice := "Mend the cause, if there is one, and run the same command again: it continues where this run stopped."
	if procedure.StartsOver {
		advice = "Mend the cause, if there is one, and run the same command again. It starts over, and sets aside what the cluster has stored since."
	}
	if log := s.reporter.LogPath(); log != "" {
		advice += "\nLog: " + log
	}
	return advice
}

func kubeconfigFlag() cli.Flag {
	return &cli.StringFlag{Name: "kubeconfig", Usage: "merge the administrator's credentials into `FILE`", DefaultText: "kubeconfig, beside the inventory", TakesFile: true}
}

func kubeconfigPath(c *cli.Context) string {
	if path := c.String("kubeconfig"); path != "" {
		return path
	}
	return filepath.Join(filepath.Dir(c.String("config")), "kubeconfig")
}
