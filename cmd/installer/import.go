package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v2"

	"installer/internal/engine"
	"installer/internal/importer"
	"installer/internal/inventory"
	"installer/internal/report"
)

func importCommand() *cli.Command {
	const usage = "print the cluster.yaml of a running kubeadm cluster, given one control plane"
	return withArguments("[USER@]HOST[:PORT]", newCommand("import", usage, importCluster,
		fileFlag("keyfile", "the private key `FILE`", "the SSH agent and ~/.ssh/config"),
		fileFlag("known-hosts", "the `FILE` of trusted host keys", "~/.ssh/known_hosts"),
		&cli.IntFlag{Name: "port", Usage: "the SSH `PORT` of every host", DefaultText: "from ~/.ssh/config, else 22"},
		textFlag("gateway", "connect through the bastion `[USER@]HOST[:PORT]`", ""),
		textFlag("password-env", "take the SSH password from the environment variable `NAME`", ""),
		textFlag("sudo-password-env", "take sudo's password from the environment variable `NAME`", ""),
		fileFlag("ansible", "take logins and addresses from a Kubespray `INVENTORY`; HOST is then optional", ""),
		newHostKeysFlag(), formatFlag("yaml", "json"),
	))
}

func importCluster(c *cli.Context) error {
	if c.NArg() > 1 {
		return misuse(c, "import takes one control plane, and finds the other nodes by itself")
	}
	logins, err := importer.NewLogins(importer.Options{
		Target: c.Args().First(), Gateway: c.String("gateway"), Port: c.Int("port"), Ansible: c.String("ansible"),
		Keyfile: c.String("keyfile"), KnownHosts: c.String("known-hosts"),
		PasswordEnv: c.String("password-env"), SudoPasswordEnv: c.String("sudo-password-env"),
	})
	if err != nil {
		return err
	}
	printNotes(c, "warning", logins.Warnings)
	s := &session{cli: c, stop: make(chan struct{})}
	if s.reporter, err = report.Open(report.Options{Stderr: os.Stderr, Secrets: logins.Secrets()}); err != nil {
		return err
	}
	defer func() { _ = s.reporter.Close() }()
	ctx, cancel := context.WithCancel(engine.WithSink(c.Context, s.reporter))
	defer cancel()
	defer s.handleInterrupts(ctx, cancel)()
	defer s.restoreTerminal()

	done := announce(ctx, examining)
	result, err := importer.Import(ctx, logins, func(gateways []inventory.Gateway) importer.Connect {
		dialer := s.newDialer(ctx, gateways)
		context.AfterFunc(ctx, dialer.Close)
		return dialer.Connect
	})
	if done(); err != nil {
		return s.redacted(err)
	}
	printNotes(c, "left alone", result.LeftAlone)
	printNotes(c, "warning", result.Warnings)
	printNotes(c, "to do", result.ToDo)
	if wantsJSON(c) {
		return printJSON(c, struct {
			Version int    `json:"version"`
			Kind    string `json:"kind"`
			*importer.Result
		}{1, "import", result})
	}
	_, err = io.WriteString(c.App.Writer, result.File)
	return err
}

func printNotes(c *cli.Context, kind string, notes []string) {
	for _, note := range notes {
		fmt.Fprintf(c.App.ErrWriter, "%s: %s\n", kind, note)
	}
}
