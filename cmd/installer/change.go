package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"installer/internal/airgap"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/runner"
	"installer/internal/secret"
)

// builder makes a command's procedure from the cluster as it is.
type builder = func(context.Context, *cli.Context, *cluster.Cluster) (*runner.Procedure, error)

// withKubeconfig is the builder of a procedure that takes the kubeconfig's path.
func withKubeconfig(build func(context.Context, *cluster.Cluster, string) (*runner.Procedure, error)) builder {
	return func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
		return build(ctx, hosts, kubeconfigPath(c))
	}
}

// changeFlags are those of every command that changes something.
func changeFlags(asks bool) []cli.Flag {
	return []cli.Flag{
		outputFlag(),
		boolFlag("dry-run", "show what would be done, and change nothing"),
		&cli.BoolFlag{Name: "yes", Aliases: []string{"y"}, Usage: "do not ask", Hidden: !asks},
	}
}

// changeCommand returns a command that runs a procedure. One that asks shows what it will do first.
func changeCommand(name, usage string, asks bool, flags []cli.Flag, build builder) *cli.Command {
	flags = slices.Concat(connectionFlags(), flags, changeFlags(asks), []cli.Flag{
		fileFlag("trace", "print the critical path, and write a timeline for Perfetto to `FILE`", ""),
	})
	return &cli.Command{Name: name, Usage: usage, Flags: flags, Action: func(c *cli.Context) error {
		if err := requireConsent(c, asks); err != nil {
			return err
		}
		return withSession(c, func(ctx context.Context, s *session) error {
			return s.perform(ctx, asks, func(ctx context.Context) (*runner.Procedure, error) {
				defer announce(ctx, examining)()
				return build(ctx, c, s.cluster)
			})
		})
	}}
}

// requireConsent refuses at once a command that would ask and has nobody to answer.
func requireConsent(c *cli.Context, asks bool) error {
	if !asks || c.Bool("dry-run") || c.Bool("yes") || interactive() {
		return nil
	}
	return diag.Refuse("%s asks before it changes anything, and there is no terminal; "+
		"pass --yes, or --dry-run to see what it would do", commandName(c))
}

// perform runs a procedure, or with --dry-run shows it.
func (s *session) perform(ctx context.Context, asks bool, build runner.Build) error {
	var inputs map[string]secret.Value
	if s.cluster != nil {
		inputs, _ = s.inputs() // a restore takes a file that does not load whole, and the history then has no digest
	}
	s.configuredRunner(asks)
	return s.runAs(ctx, commandName(s.cli), inputs, build)
}

// runAs is perform with the runner as it is configured. The history knows the run as command.
func (s *session) runAs(ctx context.Context, command string, inputs map[string]secret.Value, build runner.Build) error {
	r := &s.runner
	if command == "apply" {
		r.Inspectors = append(r.Inspectors, s.noteReplaced(inputs))
	}
	if s.cli.Bool("dry-run") {
		_, err := r.DryRun(ctx, build)
		return err
	}
	r.Recorder = s.recorder(command, inputs)
	return r.Run(ctx, build)
}

func (s *session) configuredRunner(asks bool) *runner.Runner {
	c, r := s.cli, &s.runner
	r.Cluster, r.Holder, r.Asks, r.Stop = s.cluster, operator()+", running "+c.Command.HelpName, asks, s.stop
	r.Output = runner.Output{
		Stdout: c.App.Writer, Stderr: c.App.ErrWriter, JSON: wantsJSON(c), Redact: s.reporter.Redact,
		Subject: c.Args().First(), TracePath: c.String("trace"), LogPath: s.reporter.LogPath(),
	}
	if s.cluster != nil { // otherwise the subject is a federation, or its member
		r.Subject = s.cluster.Inventory.Name
	}
	if c.IsSet("bundle") {
		r.Cleanup = func(ctx context.Context) { airgap.Sweep(ctx, s.cluster) }
	}
	if !c.Bool("yes") {
		r.Confirm = s.confirm
	}
	return r
}

func (s *session) confirm(ctx context.Context) bool {
	fmt.Fprint(s.cli.App.ErrWriter, "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		return answer == "y" || answer == "yes"
	case <-ctx.Done():
		return false
	}
}

func operator() string {
	name := "somebody"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname() // the name is only a courtesy to colleagues
	return name + "@" + machine
}

const defaultKubeconfig = "kubeconfig, beside the inventory"

func kubeconfigFlag() cli.Flag {
	return fileFlag("kubeconfig", "merge the administrator's credentials into `FILE`", defaultKubeconfig)
}

func kubeconfigPath(c *cli.Context) string {
	if path := c.String("kubeconfig"); path != "" {
		return path
	}
	return filepath.Join(filepath.Dir(inventoryPath(c)), "kubeconfig")
}
