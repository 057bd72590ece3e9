package main

import (
	"context"
	"io"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/status"
)

func statusCommand() *cli.Command {
	return readCommand("status", "show nodes, etcd, balancers, certificates and unfinished runs", nil,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) error {
			return printResult(ctx, c, status.Read(ctx, hosts))
		})
}

func checkCommand() *cli.Command {
	return readCommand("check", "test the hosts and the cluster's health; exit with 1 if they are not well", nil,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) error {
			verdict, err := status.Check(ctx, hosts)
			if err != nil {
				return err
			}
			if err := printResult(ctx, c, verdict); err != nil || verdict.Well {
				return err
			}
			return exitFailed
		})
}

func certsListCommand() *cli.Command {
	return readCommand("list", "show every certificate, when it expires and whether it is served", nil,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) error {
			return printResult(ctx, c, status.ReadCertificates(ctx, hosts))
		})
}

// printResult prints nothing after an interrupt, when every reading that was cut short would look like a fault.
func printResult(ctx context.Context, c *cli.Context, result interface{ WriteText(io.Writer) error }) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case wantsJSON(c):
		return printJSON(c, result)
	}
	return result.WriteText(c.App.Writer)
}
