package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/runner"
	"installer/procedures"
)

func upgradeCommand() *cli.Command {
	flags := []cli.Flag{
		textFlag("to", "the `VERSION` to reach, such as v1.31 or v1.31.4", "the inventory's"),
		boolFlag("ignore-removed-apis", "go ahead although clients have asked for APIs that the upgrade removes"),
		stopFlag(procedures.StopPoints()),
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
