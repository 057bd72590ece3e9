package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/fingerprint"
	"installer/internal/history"
	"installer/internal/inventory"
	"installer/internal/runner"
	"installer/internal/secret"
)

func historyCommand() *cli.Command {
	return newCommand("history", "list the runs that have changed the cluster", func(c *cli.Context) error {
		return withSource(c, func(ctx context.Context, s *session, source cluster.Source) error {
			// The API is reached through a control plane, and a host with haproxy may know that one is fenced.
			needed := func(node inventory.Node) bool {
				return node.Is(inventory.ControlPlane) || source.Inventory.HasHAProxy(node)
			}
			if err := s.open(ctx, source.Only(needed)); err != nil {
				return err
			}
			list, err := history.Read(ctx, s.cluster)
			if err != nil {
				return err
			}
			return printResult(ctx, c, list)
		})
	}, append(connectionFlags(), outputFlag())...)
}

// inputs returns the inventory's values for a digest.
func (s *session) inputs() (map[string]secret.Value, error) {
	options := enrichment.Options{Provisional: true}
	if to, _, err := catalog.ParseVersion(s.cli.String("to")); err == nil {
		options.Version = &to
	}
	loaded, err := loadFiles(s.cli, options)
	if err != nil {
		return nil, err
	}
	return loaded.Inputs(), nil
}

// recorder returns what enters this command into the history, or nil if it does not change a cluster.
func (s *session) recorder(command string, inputs map[string]secret.Value) runner.Recorder {
	c := s.cli
	if s.cluster == nil || strings.HasPrefix(command, "backup") {
		return nil
	}
	// Only the flags that are known to hold no secret are kept.
	arguments := slices.Clone(c.Args().Slice())
	for _, name := range []string{"plan", "from", "to", "stop-after"} {
		if c.IsSet(name) {
			arguments = append(arguments, "--"+name, c.String(name))
		}
	}
	for _, name := range []string{allowLoss, ignoreBudgets} {
		if c.Bool(name) {
			arguments = append(arguments, "--"+name)
		}
	}
	return &history.Recorder{
		Inputs: inputs, Path: inventoryPath(c), Destroys: command == "reset",
		Run: history.Run{
			Who: operator(), Command: command, Arguments: s.reporter.Redact(strings.Join(arguments, " ")),
			Nodes: flagText(c, "nodes"), Installer: version,
		},
	}
}

// noteReplaced warns under a plan that would bring an earlier inventory back.
func (s *session) noteReplaced(inputs map[string]secret.Value) runner.Inspector {
	return func(ctx context.Context, _ *runner.Procedure, review *runner.Review) ([]string, error) {
		if fingerprint.Differs(review.Result) {
			if warning := history.Replaced(ctx, s.cluster, inputs); warning != "" {
				return []string{warning}, nil
			}
		}
		return nil, nil
	}
}
