package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/runner"
	"installer/internal/status"
	"installer/procedures"
)

func operationCommands() []*cli.Command {
	return []*cli.Command{removeNodeCommand(), rebootCommand(), certsCommand(), resetCommand()}
}

func removeNodeCommand() *cli.Command {
	flags := []cli.Flag{budgetsFlag(), lossFlag()}
	command := changeCommand("remove-node", "take nodes out of the cluster, alive or dead", true, flags,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.RemoveNodes(ctx, hosts, c.Args().Slice())
		})
	command.Before = func(c *cli.Context) error {
		if !c.Args().Present() {
			return diag.Refuse("name the nodes to remove: `installer remove-node NAME...`")
		}
		return nil
	}
	return withArguments("NAME...", command)
}

func rebootCommand() *cli.Command {
	flags := []cli.Flag{budgetsFlag(), lossFlag()}
	command := changeCommand("reboot", "drain and restart the named hosts, or all, a few at a time", true, flags,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.Reboot(ctx, hosts, c.Args().Slice())
		})
	return withArguments("[NAME...]", command)
}

func certsCommand() *cli.Command {
	return &cli.Command{Name: "certs", Usage: "list or renew certificates", Subcommands: []*cli.Command{
		readCommand("list", "show every certificate, when it expires and whether it is served", status.ReadCertificates),
		changeCommand("renew", "renew the certificates, also after they have expired", true,
			[]cli.Flag{kubeconfigFlag()}, withKubeconfig(procedures.RenewCertificates)),
	}}
}

func resetCommand() *cli.Command {
	flags := []cli.Flag{fileFlag("kubeconfig", "warn if `FILE` still lists the cluster", defaultKubeconfig)}
	command := changeCommand("reset", "destroy the cluster, and leave the hosts ready to install again", true, flags,
		withKubeconfig(procedures.Reset))
	run := command.Action
	command.Action = func(c *cli.Context) error {
		err := run(c)
		if err == nil && !c.Bool("dry-run") {
			memoryOf(c).outdate()
		}
		return err
	}
	return command
}
