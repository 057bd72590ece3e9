package main

import (
	"context"
	"strings"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/pki"
	"installer/internal/runner"
	"installer/procedures"
)

func etcdCommand() *cli.Command {
	fenced := listFlag("fenced", "the hosts that do not answer are switched off: each `NAME`, with commas", "")
	return &cli.Command{Name: "etcd", Usage: "recover or defragment etcd", Subcommands: []*cli.Command{
		changeCommand("recover", "start a cluster of one from a surviving member, once the quorum is lost", true,
			[]cli.Flag{fenced}, func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
				names := strings.Fields(strings.ReplaceAll(strings.Join(c.StringSlice("fenced"), ","), ",", " "))
				return procedures.RecoverEtcd(ctx, hosts, names)
			}),
		changeCommand("defrag", "give free space back, a member at a time, and clear a NOSPACE alarm", true, nil,
			func(ctx context.Context, _ *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
				return procedures.DefragmentEtcd(ctx, hosts)
			}),
	}}
}

func rotateCommand() *cli.Command {
	command := func(key, usage string, flags ...cli.Flag) *cli.Command {
		return changeCommand(key, usage, true, append(flags, stopFlag(procedures.RotationStops())),
			func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
				return procedures.Rotate(ctx, hosts, procedures.RotateOptions{
					Key: key, StopAfter: c.String("stop-after"), Kubeconfig: kubeconfigPath(c),
				})
			})
	}
	return &cli.Command{Name: "rotate", Usage: "replace a key that may have leaked", Subcommands: []*cli.Command{
		command(pki.CAKey, "replace the three CAs, and so revoke every kubeconfig",
			kubeconfigFlag(), budgetsFlag(), lossFlag()),
		command(pki.ServiceAccountKey, "replace the key that signs tokens, and so revoke every token",
			budgetsFlag(), lossFlag()),
		command(pki.EncryptionKey, "replace the key that Secrets are stored with"),
	}}
}
