package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/runner"
	"installer/internal/savedplan"
	"installer/procedures"
)

const exitDiffers exitCode = 3

const ignoreRemovedAPIs = "ignore-removed-apis"

func planCommands() []*cli.Command {
	return []*cli.Command{withBundleFlag(planCommand()), withBundleFlag(applyCommand()), historyCommand()}
}

func applyCommand() *cli.Command {
	flags := []cli.Flag{
		kubeconfigFlag(), nodesFlag(), budgetsFlag(), lossFlag(),
		fileFlag("plan", "run the plan that was saved in `FILE`, without asking, unless anything has changed since", ""),
	}
	command := changeCommand("apply", "make the cluster match the inventory", true, flags,
		withKubeconfig(procedures.Apply))
	applyInventory := command.Action
	command.Action = func(c *cli.Context) error {
		if c.IsSet("plan") {
			return applySaved(c)
		}
		return applyInventory(c)
	}
	return command
}

func planCommand() *cli.Command {
	return newCommand("plan", "show what apply would change, or the upgrade to the inventory's version", printPlan,
		append(connectionFlags(), outputFlag(), nodesFlag(), budgetsFlag(),
			boolFlag(ignoreRemovedAPIs, "plan an upgrade although clients have asked for APIs that it removes"),
			fileFlag("out", "also save the plan in `FILE`, for apply --plan", ""),
			boolFlag("exit-code", "exit with 3 if anything differs"))...)
}

func printPlan(c *cli.Context) error {
	if c.IsSet("out") {
		if err := savedplan.CheckTarget(c.String("out")); err != nil {
			return err
		}
	}
	return withSession(c, func(ctx context.Context, s *session) error {
		differs, err := s.plan(ctx)
		if err == nil && differs && c.Bool("exit-code") {
			return exitDiffers
		}
		return err
	})
}

// plan prints the plan, and with --out saves it unless it has failed.
func (s *session) plan(ctx context.Context) (differs bool, err error) {
	inputs, err := s.inputs()
	if err != nil {
		return false, err
	}
	var upgrade bool
	var saved *savedplan.Plan
	r := s.configuredRunner(false)
	r.Inspectors = []runner.Inspector{s.noteReplaced(inputs),
		func(ctx context.Context, p *runner.Procedure, review *runner.Review) (notes []string, err error) {
			if upgrade {
				notes = []string{"The inventory names a newer version than the cluster runs, so this is the plan of an " +
					"upgrade. `installer upgrade` runs it, as does `installer apply --plan` if it is saved with --out. " +
					"Other edits follow with a later apply."}
			}
			switch {
			case !s.cli.IsSet("out") || review.Failed != nil:
			case p.Partial:
				err = errors.New("this plan is not saved, since it only repairs the cluster; run `installer upgrade`")
			default:
				saved, err = savedplan.New(ctx, s.subject(inputs), review.Result, upgrade, shapingFlags(s.cli))
			}
			return notes, err
		},
	}
	differs, err = r.DryRun(ctx, func(ctx context.Context) (*runner.Procedure, error) {
		defer announce(ctx, examining)()
		procedure, err := procedures.Plan(ctx, s.cluster)
		if upgrade = errors.Is(err, procedures.ErrNewerVersion); upgrade {
			return upgradeToInventory(ctx, s.cluster, s.cli.Bool(ignoreRemovedAPIs), "")
		}
		return procedure, err
	})
	if err != nil || saved == nil {
		return differs, err
	}
	path := s.cli.String("out")
	if err := saved.Write(path); err != nil {
		return differs, fmt.Errorf("saving the plan: %w", err)
	}
	engine.Notice(ctx, "saved the plan in %s; `installer apply --plan` runs it", path)
	return differs, nil
}

func upgradeToInventory(
	ctx context.Context, c *cluster.Cluster, despiteRemovedAPIs bool, kubeconfig string,
) (*runner.Procedure, error) {
	return procedures.Upgrade(ctx, c,
		procedures.UpgradeOptions{IgnoreRemovedAPIs: despiteRemovedAPIs, Kubeconfig: kubeconfig})
}
