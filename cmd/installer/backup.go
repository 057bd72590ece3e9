package main

import (
	"context"

	"github.com/urfave/cli/v2"

	"installer/enrichment"
	"installer/internal/backup"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/procedures"
)

func backupCommand() *cli.Command {
	command := changeCommand("backup", "save etcd, the keys and the inventory in one archive", false, nil,
		func(_ context.Context, c *cli.Context, hosts *cluster.Cluster) (*procedures.Procedure, error) {
			return procedures.Backup(hosts, c.String("output"))
		})
	// Here --output names the archive, which leaves the format its short name alone.
	for _, flag := range command.Flags {
		if format, ok := flag.(*cli.StringFlag); ok && format.Name == "output" {
			format.Name, format.Aliases = "o", nil
		}
	}
	command.Flags = append(command.Flags, &cli.StringFlag{Name: "output", Usage: "write the archive to `FILE`", TakesFile: true})
	run := command.Action
	command.Action = func(c *cli.Context) error {
		if c.String("output") == "" {
			return diag.Refuse("backup needs --output FILE")
		}
		return run(c)
	}
	return command
}

func restoreCommand() *cli.Command {
	var archive *backup.Archive
	flags := []cli.Flag{&cli.StringFlag{Name: "from", Usage: "the `FILE` that backup or upgrade wrote", TakesFile: true}, kubeconfigFlag()}
	command := changeCommand("restore", "return the cluster to a backup, and to that backup's version", true, flags,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*procedures.Procedure, error) {
			return procedures.Restore(ctx, hosts, archive, kubeconfigPath(c))
		})
	run := command.Action
	// The archive is judged before any host is logged in to, let alone locked.
	command.Action = func(c *cli.Context) (err error) {
		if c.String("from") == "" {
			return diag.Refuse("restore needs --from FILE")
		}
		if archive, err = backup.Open(c.String("from")); err != nil {
			return err
		}
		defer archive.Close()
		// The session loads the inventory again, and reports what is wrong with it.
		if loaded, err := enrichment.Load(c.String("config"), enrichment.Options{}); err == nil {
			if err := procedures.Restorable(archive, loaded.Cluster); err != nil {
				return err
			}
		}
		return run(c)
	}
	return command
}
