package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"installer/enrichment"
	"installer/internal/bundle"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/report"
	"installer/internal/runner"
	"installer/internal/secret"
	"installer/internal/secretfile"
	"installer/ssh"
)

// session is one run of a command that connects to the hosts.
type session struct {
	cli      *cli.Context
	cluster  *cluster.Cluster
	reporter *report.Reporter
	runner   runner.Runner
	dialer   *ssh.Dialer
	// stop closes at the first interrupt. During a change, that lets the steps in flight finish.
	stop chan struct{}
	// terminal is its state before a passphrase prompt that is still open.
	terminal atomic.Pointer[term.State]
}

func connectionFlags() []cli.Flag { return []cli.Flag{configFlag(), newHostKeysFlag()} }

func newHostKeysFlag() cli.Flag {
	return boolFlag("accept-new-host-keys", "record the SSH key of a host that is not known yet")
}

// readCommand returns a command that looks at the cluster and takes no lock.
func readCommand[R result](name, usage string, read func(context.Context, *cluster.Cluster) R) *cli.Command {
	return newCommand(name, usage, func(c *cli.Context) error {
		return withSession(c, func(ctx context.Context, s *session) error {
			defer announce(ctx, examining)()
			return printResult(ctx, c, read(ctx, s.cluster))
		})
	}, append(connectionFlags(), outputFlag())...)
}

// withSession loads the inventory, logs in to its hosts and calls use. The error that it returns has no secret in it.
func withSession(c *cli.Context, use func(context.Context, *session) error) error {
	return withSource(c, func(ctx context.Context, s *session, source cluster.Source) error {
		if err := s.open(ctx, source); err != nil {
			return err
		}
		return use(ctx, s)
	})
}

// open logs in to the source's hosts, and refuses those of another cluster.
func (s *session) open(ctx context.Context, source cluster.Source) (err error) {
	done := announce(ctx, "logging in to the hosts and reading their facts")
	s.cluster, err = cluster.Open(ctx, source)
	if done(); err != nil {
		return err
	}
	if err := s.refuseForeignHosts(); err != nil {
		return err
	}
	if err := s.refuseNamesake(); err != nil {
		return err
	}
	for _, h := range s.cluster.Hosts {
		h.Bundle = source.Bundle
	}
	if command := commandName(s.cli); command != "upgrade" && command != "restore" { // those bring a version of their own
		return s.cluster.SettleVersion(ctx)
	}
	return nil
}

// withSource is withSession for a command that chooses which hosts to log in to.
func withSource(c *cli.Context, use func(context.Context, *session, cluster.Source) error) error {
	source, err := loadSource(c)
	if err != nil {
		return err
	}
	if err := checkLocalFiles(c, source.Inventory); err != nil {
		return err
	}
	if c.IsSet("bundle") {
		if source.Bundle, err = bundle.Open(c.String("bundle")); err != nil {
			return err
		}
		defer source.Bundle.Close()
	}
	s := &session{cli: c, stop: make(chan struct{})}
	if s.reporter, err = openReporter(c, source); err != nil {
		return err
	}
	defer func() { _ = s.reporter.Close() }()
	ctx, cancel := context.WithCancel(engine.WithSink(c.Context, s.reporter))
	defer cancel()
	defer s.handleInterrupts(ctx, cancel)()

	dialer := s.newDialer(ctx, source.Inventory.Gateways)
	defer dialer.Close()
	s.dialer, source.Connect = dialer, dialer.Connect
	defer s.restoreTerminal()
	err = use(ctx, s, source)
	_, advised := errors.AsType[runner.Failure](err)
	if err != nil && ctx.Err() != nil && !advised && !diag.IsRefusal(err) {
		return errors.New("interrupted; run the same command again to continue")
	}
	return s.redacted(err)
}

func (s *session) newDialer(ctx context.Context, gateways []inventory.Gateway) *ssh.Dialer {
	return ssh.NewDialer(ssh.Options{
		Gateways: gateways, AcceptNewHostKeys: s.cli.Bool("accept-new-host-keys"),
		Passphrase: s.passphrasePrompt(), Warn: func(text string) { engine.Warn(ctx, "%s", text) },
	})
}

const examining = "looking at the hosts and the cluster"

// announce says what takes long outside a graph, whose steps show their own progress.
func announce(ctx context.Context, what string) (done func()) {
	ctx, done = context.WithCancel(ctx)
	go func(began time.Time) {
		for {
			select {
			case <-time.After(15 * time.Second):
				engine.Note(ctx, "%s (%s so far)", what, time.Since(began).Round(time.Second))
			case <-ctx.Done():
				return
			}
		}
	}(time.Now())
	return done
}

// loadSource reads the inventory. An upgrade's is judged by the version that it goes to.
func loadSource(c *cli.Context) (cluster.Source, error) {
	restore := commandName(c) == "restore"
	options := enrichment.Options{
		Rescue: restore || strings.HasPrefix(commandName(c), "backup"), Rebuild: restore, Provisional: true,
	}
	if to := c.String("to"); to != "" {
		target, _, err := catalog.ParseVersion(to)
		if err != nil {
			return cluster.Source{}, diag.Refuse("--to: %w", err)
		}
		options.Version = &target
	}
	loaded, err := loadInventoryWith(c, options)
	if err != nil {
		return cluster.Source{}, err
	}
	var settled sync.Once // a file that names no version gets the warnings of the first that it is read for
	at := func(passing bool) func(catalog.Version) (*inventory.Cluster, error) {
		return func(version catalog.Version) (*inventory.Cluster, error) {
			options := options
			options.Version, options.Passing, options.Today = &version, passing, today()
			again, err := loadFiles(c, options)
			if err != nil {
				return nil, err
			}
			if loaded.Cluster.Provisional {
				settled.Do(func() { printWarnings(c, again) })
			}
			return again.Cluster, nil
		}
	}
	source := cluster.Source{
		Inventory: loaded.Cluster, Path: loaded.Path, At: at(false), Passing: at(true),
		IgnoreBudgets: c.Bool(ignoreBudgets), AllowLoss: c.Bool(allowLoss),
	}
	if c.IsSet("nodes") {
		source.Selected, err = loaded.Cluster.Select(strings.Join(c.StringSlice("nodes"), ","))
	}
	return source, err
}

// commandName returns the command with its subcommand, such as "certs list".
func commandName(c *cli.Context) string { return strings.TrimPrefix(c.Command.HelpName, "installer ") }

func logDir(source cluster.Source) string { return source.LocalPath("logs") }

func openReporter(c *cli.Context, source cluster.Source) (*report.Reporter, error) {
	options := report.Options{
		Stderr: os.Stderr, LogDir: logDir(source),
		Command: commandName(c), Secrets: source.Inventory.Secrets,
	}
	if options.Command == "kubeconfig" { // it leaves this machine as it is
		options.LogDir = ""
		return report.Open(options)
	}
	var reporter *report.Reporter
	err := secretfile.Folder(filepath.Dir(options.LogDir))
	if err == nil {
		reporter, err = report.Open(options)
	}
	if err != nil { // an inventory in a read-only checkout is no reason to refuse
		fmt.Fprintln(c.App.ErrWriter, "warning: this run keeps no log:", err)
		options.LogDir = ""
		return report.Open(options)
	}
	history := source.Inventory.History
	if err := report.Prune(options.LogDir, history.ArchiveAfter, history.DeleteAfter); err != nil {
		fmt.Fprintln(c.App.ErrWriter, "warning: old logs were not cleared:", err)
	}
	return reporter, nil
}

func (s *session) handleInterrupts(ctx context.Context, cancel func()) (release func()) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		for first := true; ; first = false {
			select {
			case <-ctx.Done():
				return
			case <-signals:
			}
			if !first || !s.runner.Changing() {
				signal.Stop(signals) // one more ends the process, should anything not stop
				cancel()
				return
			}
			engine.Notice(ctx, "finishing the steps in flight; interrupt again to stop at once")
			close(s.stop)
		}
	}()
	return func() { signal.Stop(signals) }
}

func (s *session) passphrasePrompt() func(string) (secret.Value, error) {
	if !interactive() {
		return nil
	}
	return func(keyfile string) (passphrase secret.Value, err error) {
		s.reporter.Pause(func() {
			fmt.Fprintf(os.Stderr, "Passphrase for %s: ", keyfile)
			state, _ := term.GetState(int(os.Stdin.Fd())) // with none, the prompt fails too
			s.terminal.Store(state)
			defer s.terminal.Store(nil)
			var typed []byte
			typed, err = term.ReadPassword(int(os.Stdin.Fd()))
			fmt.Fprintln(os.Stderr)
			passphrase = secret.Value(typed)
		})
		s.reporter.AddSecrets(passphrase)
		return passphrase, err
	}
}

// restoreTerminal turns the echo back on if the run is interrupted at a prompt.
func (s *session) restoreTerminal() {
	if state := s.terminal.Load(); state != nil {
		_ = term.Restore(int(os.Stdin.Fd()), state)
		fmt.Fprintln(os.Stderr)
	}
}

func interactive() bool {
	return term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd()))
}

// redacted masks an error's text and keeps its class.
func (s *session) redacted(err error) error {
	if code := exitCode(0); err == nil || errors.As(err, &code) {
		return err
	}
	text := s.reporter.Redact(err.Error())
	if diag.IsRefusal(err) {
		return diag.Refuse("%s", text)
	}
	return errors.New(text)
}
