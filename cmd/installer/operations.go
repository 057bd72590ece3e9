package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/runner"
	"installer/procedures"
)

func removeNodeCommand() *cli.Command {
	command := changeCommand("remove-node", "take nodes out of the cluster, alive or dead", true, []cli.Flag{budgetsFlag(), lossFlag()},
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.RemoveNodes(ctx, hosts, c.Args().Slice())
		})
	command.ArgsUsage = "NAME..."
	command.Before = func(c *cli.Context) error {
		if !c.Args().Present() {
			return diag.Refuse("name the nodes to remove: `installer remove-node NAME...`")
		}
		return nil
	}
	return command
}

func rebootCommand() *cli.Command {
	command := changeCommand("reboot", "drain and restart the named hosts, or all, a few at a time", true, []cli.Flag{budgetsFlag(), lossFlag()},
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.Reboot(ctx, hosts, c.Args().Slice())
		})
	command.ArgsUsage = "[NAME...]"
	return command
}

func certsCommand() *cli.Command {
	renew := changeCommand("renew", "renew the certificates, also after they have expired", true, []cli.Flag{kubeconfigFlag()},
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.RenewCertificates(ctx, hosts, kubeconfigPath(c))
		})
	return &cli.Command{Name: "certs", Usage: "list or renew certificates", Subcommands: []*cli.Command{certsListCommand(), renew}}
}

func resetCommand() *cli.Command {
	kubeconfig := &cli.StringFlag{Name: "kubeconfig", Usage: "warn if `FILE` still lists the cluster", DefaultText: "kubeconfig, beside the inventory", TakesFile: true}
	command := changeCommand("reset", "destroy the cluster, and leave the hosts ready to install again", true, []cli.Flag{kubeconfig},
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.Reset(ctx, hosts, kubeconfigPath(c))
		})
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
