package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/diag"
	"installer/internal/runner"
	"installer/internal/status"
	"installer/procedures"
)

func operationCommands() []*cli.Command {
	return []*cli.Command{
		removeNodeCommand(), rebootCommand(), patchCommand(), maintenanceCommand(), certsCommand(), rotateCommand(),
		etcdCommand(), resetCommand(),
	}
}

// namedBuilder makes a procedure for the nodes that the command's arguments name.
type namedBuilder func(context.Context, *cluster.Cluster, []string) (*runner.Procedure, error)

func (build namedBuilder) builder() builder {
	return func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
		return build(ctx, hosts, c.Args().Slice())
	}
}

// withNames has a command take at least one node's name.
func withNames(command *cli.Command, request string) *cli.Command {
	command.Before = func(c *cli.Context) error {
		if !c.Args().Present() {
			return diag.Refuse("%s: `%s NAME...`", request, c.Command.HelpName)
		}
		return nil
	}
	return withArguments("NAME...", command)
}

func removeNodeCommand() *cli.Command {
	return withNames(changeCommand("remove-node", "take nodes out of the cluster, alive or dead", true,
		[]cli.Flag{budgetsFlag(), lossFlag()}, namedBuilder(procedures.RemoveNodes).builder()), "name the nodes to remove")
}

func rebootCommand() *cli.Command {
	flags := []cli.Flag{nodesFlag(), budgetsFlag(), lossFlag()}
	command := changeCommand("reboot", "drain and restart the named hosts, or all, a few at a time", true, flags,
		namedBuilder(procedures.Reboot).builder())
	command.Before = func(c *cli.Context) error {
		if c.Args().Present() && c.IsSet("nodes") {
			return diag.Refuse("name the hosts as arguments or with --nodes, not both")
		}
		return nil
	}
	return withArguments("[NAME...]", command)
}

func patchCommand() *cli.Command {
	return changeCommand("patch-os", "drain hosts, upgrade their packages, and reboot those that need it", true,
		[]cli.Flag{nodesFlag(), budgetsFlag(), lossFlag()},
		func(ctx context.Context, _ *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.PatchOS(ctx, hosts)
		})
}

func maintenanceCommand() *cli.Command {
	command := func(name, usage string, flags []cli.Flag, build namedBuilder) *cli.Command {
		return withNames(changeCommand(name, usage, true, flags, build.builder()), "name the nodes")
	}
	return &cli.Command{Name: "maintenance", Usage: "hold nodes out of service", Subcommands: []*cli.Command{
		command("start", "drain nodes, take them out of the balancers, and have other commands leave them alone",
			[]cli.Flag{budgetsFlag(), lossFlag()}, procedures.StartMaintenance),
		command("end", "return nodes to service, once they are healthy", nil, procedures.EndMaintenance),
	}}
}

func certsCommand() *cli.Command {
	return &cli.Command{Name: "certs", Usage: "list or renew certificates", Subcommands: []*cli.Command{
		readCommand("list", "show every certificate, when it expires and whether it is served", status.ReadCertificates),
		renewCommand(),
	}}
}

func renewCommand() *cli.Command {
	command := changeCommand("renew", "renew the named certificates, or all, also after they have expired", true,
		[]cli.Flag{kubeconfigFlag()},
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.RenewCertificates(ctx, hosts, c.Args().Slice(), kubeconfigPath(c))
		})
	command.Before = func(c *cli.Context) error { // a wrong name needs no login
		_, err := certs.Choose(c.Args().Slice())
		return err
	}
	return withArguments("[NAME...]", command)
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
