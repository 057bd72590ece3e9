package main

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/runner"
	"installer/procedures"
)

func upgradeCommand() *cli.Command {
	parts := strings.Join(procedures.StopPoints(), ", ")
	flags := []cli.Flag{
		textFlag("to", "the `VERSION` to reach, such as v1.31 or v1.31.4", "the inventory's"),
		boolFlag("ignore-removed-apis", "go ahead although clients have asked for APIs that the upgrade removes"),
		&cli.StringFlag{
			Name: "stop-after", Usage: "end the run after this `PART`: " + parts,
			Action: func(_ *cli.Context, part string) error {
				if !slices.Contains(procedures.StopPoints(), part) {
					return diag.Refuse("--stop-after takes one of %s, not %q", parts, part)
				}
				return nil
			},
		},
		nodesFlag(),
		budgetsFlag(),
		lossFlag(),
		kubeconfigFlag(),
	}
	return changeCommand("upgrade", "move the cluster to a later version, across any number of minors", true, flags,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.Upgrade(ctx, hosts, procedures.UpgradeOptions{
				To: c.String("to"), StopAfter: c.String("stop-after"),
				IgnoreRemovedAPIs: c.Bool("ignore-removed-apis"), Kubeconfig: kubeconfigPath(c),
			})
		})
}
