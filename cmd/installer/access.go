package main

import (
	"context"
	"errors"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/remoteexec"
)

// accessCommands returns the commands that lend the operator our access to the hosts and the API.
func accessCommands() []*cli.Command {
	return []*cli.Command{
		withArguments("-- COMMAND...", newCommand("exec", "run a command as root on the hosts, and group their output",
			execOnHosts, append(connectionFlags(), nodesFlag(), outputFlag())...)),
		withArguments("NODE [-- COMMAND...]", newCommand("ssh", "open a shell on a node, as the inventory's user",
			openShell, connectionFlags()...)),
		kubeconfigCommand(),
	}
}

// shellLine returns the command that follows "--" as shell text: one word as it is, and several each quoted.
func shellLine(c *cli.Context, args []string) (string, error) {
	switch {
	case len(args) > 0 && args[0] != "--":
		return "", misuse(c, "%q is out of place: flags come first, then --, then the command", args[0])
	case len(args) < 2 || strings.TrimSpace(args[1]) == "":
		return "", misuse(c, "name a command after --")
	case len(args) == 2:
		return args[1], nil
	}
	return shellescape.QuoteCommand(args[1:]), nil
}

func execOnHosts(c *cli.Context) error {
	line, err := shellLine(c, c.Args().Slice())
	if err != nil {
		return err
	}
	var report *remoteexec.Report
	var interrupted bool
	err = withSource(c, func(ctx context.Context, s *session, source cluster.Source) (err error) {
		defer announce(ctx, "waiting for the hosts")()
		report, err = remoteexec.Run(ctx, source, line, s.reporter.Redact)
		interrupted = ctx.Err() != nil
		return err
	})
	if err != nil {
		return err
	}
	// What has ended is printed after an interrupt too, since the command may not be safe to repeat.
	if err := printResult(c.Context, c, report); err != nil {
		return err
	}
	if err = report.Err(); err != nil && interrupted {
		return errors.New("interrupted; " + err.Error())
	}
	return err
}
