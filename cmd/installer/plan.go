package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"installer/internal/runner"
	"installer/procedures"
)

const exitDiffers exitCode = 3

func planCommands() []*cli.Command {
	return []*cli.Command{withBundleFlag(planCommand()), withBundleFlag(applyCommand())}
}

func applyCommand() *cli.Command {
	return changeCommand("apply", "make the cluster match the inventory", true,
		[]cli.Flag{kubeconfigFlag(), nodesFlag(), budgetsFlag(), lossFlag()}, withKubeconfig(procedures.Apply))
}

func planCommand() *cli.Command {
	return newCommand("plan", "show what apply would change", printPlan,
		append(connectionFlags(), outputFlag(), nodesFlag(), budgetsFlag(),
			boolFlag("exit-code", "exit with 3 if anything differs"))...)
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
