package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/runner"
	"installer/internal/savedplan"
	"installer/internal/secret"
	"installer/procedures"
)

// flagText returns the value of --nodes or of a switch, and nothing for one that is absent or off.
func flagText(c *cli.Context, name string) string {
	if c.Bool(name) {
		return "true"
	}
	return strings.Join(c.StringSlice(name), ",")
}

// shapingFlags returns the flags that travel with a saved plan.
func shapingFlags(c *cli.Context) map[string]string {
	flags := map[string]string{}
	for _, name := range []string{"nodes", ignoreBudgets, ignoreRemovedAPIs} {
		if text := flagText(c, name); text != "" {
			flags[name] = text
		}
	}
	return flags
}

// adoptFlags gives apply the flags that a plan was made with, and refuses others.
func adoptFlags(c *cli.Context, saved *savedplan.Plan) error {
	for _, name := range []string{"nodes", ignoreBudgets} {
		switch value := saved.Flags[name]; {
		case !c.IsSet(name) && value != "":
			if err := c.Set(name, value); err != nil {
				return diag.Refuse("the saved plan's --%s: %w", name, err)
			}
		case c.IsSet(name) && value == "":
			return diag.Refuse("the saved plan was made without --%s; leave that out, or make a new plan with it", name)
		case flagText(c, name) != value:
			return diag.Refuse("the saved plan was made with --%s=%s; leave the flag out, or make a new plan", name, value)
		}
	}
	return nil
}

func (s *session) subject(inputs map[string]secret.Value) savedplan.Subject {
	return savedplan.Subject{Cluster: s.cluster, Inputs: inputs, Installer: version, Redact: s.reporter.Redact}
}

// applySaved builds and reviews the procedure anew, and runs it only if it is the one that was saved.
func applySaved(c *cli.Context) error {
	saved, err := savedplan.Read(c.String("plan"))
	if err != nil {
		return err
	}
	if err := adoptFlags(c, saved); err != nil {
		return err
	}
	return withSession(c, func(ctx context.Context, s *session) error {
		inputs, err := s.inputs()
		if err != nil {
			return err
		}
		var checkSteps func(context.Context, *engine.Result) error
		r := s.configuredRunner(true)
		r.Confirm, r.Rerun = nil, "make a new plan, which has what is left to do."
		command := "apply"
		if saved.Upgrade {
			command, r.Rerun = "upgrade", "run `installer upgrade`: it continues where this run stopped."
		}
		r.Inspectors = []runner.Inspector{
			func(ctx context.Context, _ *runner.Procedure, review *runner.Review) ([]string, error) {
				return nil, checkSteps(ctx, review.Result)
			},
		}
		return s.runAs(ctx, command, inputs, func(ctx context.Context) (_ *runner.Procedure, err error) {
			defer announce(ctx, examining)()
			if checkSteps, err = saved.CheckInputs(ctx, s.subject(inputs)); err != nil {
				return nil, err
			}
			if saved.Upgrade {
				return upgradeToInventory(ctx, s.cluster, saved.Flags[ignoreRemovedAPIs] != "", kubeconfigPath(c))
			}
			return procedures.Apply(ctx, s.cluster, kubeconfigPath(c))
		})
	})
}
