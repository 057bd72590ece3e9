package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"installer/procedures"
)

func newCommand(name, usage string, action cli.ActionFunc, flags ...cli.Flag) *cli.Command {
	return &cli.Command{Name: name, Usage: usage, Action: action, Flags: flags}
}

// withArguments lets a command take arguments, which its help shows as usage.
func withArguments(usage string, command *cli.Command) *cli.Command {
	command.ArgsUsage = usage
	return command
}

// clusterCommands returns the commands that connect to hosts.
func clusterCommands() []*cli.Command {
	return slices.Concat(
		[]*cli.Command{withBundleFlag(installCommand()), withBundleFlag(upgradeCommand())},
		planCommands(),
		[]*cli.Command{backupCommand(), withBundleFlag(restoreCommand()), withBundleFlag(checkCommand()), statusCommand()},
		operationCommands(),
		accessCommands(),
		[]*cli.Command{bundleCommand(), importCommand()},
	)
}

func installCommand() *cli.Command {
	return changeCommand("install", "take bare hosts to a working cluster, or finish one", false,
		[]cli.Flag{kubeconfigFlag(), budgetsFlag()}, withKubeconfig(procedures.Install))
}
