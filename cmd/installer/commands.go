package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/runner"
	"installer/procedures"
)

const exitDiffers exitCode = 3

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
	return []*cli.Command{
		withBundleFlag(installCommand()),
		withBundleFlag(upgradeCommand()),
		withBundleFlag(planCommand()),
		withBundleFlag(applyCommand()),
		backupCommand(),
		withBundleFlag(restoreCommand()),
		withBundleFlag(checkCommand()),
		statusCommand(),
		removeNodeCommand(),
		rebootCommand(),
		certsCommand(),
		resetCommand(),
		bundleCommand(),
	}
}

func installCommand() *cli.Command {
	return changeCommand("install", "take bare hosts to a working cluster, or finish one", false,
		[]cli.Flag{kubeconfigFlag(), budgetsFlag()}, withKubeconfig(procedures.Install))
}

func upgradeCommand() *cli.Command {
	flags := []cli.Flag{
		textFlag("to", "the `VERSION` to reach, such as v1.31 or v1.31.4", "the inventory's"),
		boolFlag("ignore-removed-apis", "go ahead although clients have asked for APIs that the upgrade removes"),
		budgetsFlag(),
		lossFlag(),
		kubeconfigFlag(),
	}
	return changeCommand("upgrade", "move the cluster to a later version, across any number of minors", true, flags,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.Upgrade(ctx, hosts, procedures.UpgradeOptions{
				To: c.String("to"), IgnoreRemovedAPIs: c.Bool("ignore-removed-apis"), Kubeconfig: kubeconfigPath(c),
			})
		})
}

func applyCommand() *cli.Command {
	return changeCommand("apply", "make the cluster match the inventory", true,
		[]cli.Flag{kubeconfigFlag(), budgetsFlag(), lossFlag()}, withKubeconfig(procedures.Apply))
}

func planCommand() *cli.Command {
	return newCommand("plan", "show what apply would change", printPlan,
		append(connectionFlags(), outputFlag(), budgetsFlag(), boolFlag("exit-code", "exit with 3 if anything differs"))...)
}

func printPlan(c *cli.Context) error {
	return withSession(c, func(ctx context.Context, s *session) error {
		differs, err := s.configuredRunner(false).DryRun(ctx, func(ctx context.Context) (*runner.Procedure, error) {
			defer announce(ctx, examining)()
			return procedures.Plan(ctx, s.cluster)
		})
		if err == nil && differs && c.Bool("exit-code") {
			return exitDiffers
		}
		return err
	})
}
