package main

import (
	"context"
	"io"
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"installer/enrichment"
	"installer/internal/backup"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/runner"
	"installer/procedures"
)

// standardOutput is the name of a file that stands for it.
const standardOutput = "-"

func backupCommand() *cli.Command {
	var stdout io.Writer
	command := changeCommand("backup", "save etcd, the keys and the inventory in one archive", false, nil,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			if c.String("output") == standardOutput {
				return procedures.StreamBackup(ctx, hosts, stdout)
			}
			return procedures.Backup(ctx, hosts, c.String("output"))
		})
	command.Flags = withArchiveFlag(command.Flags, "write the archive to `FILE`, or with - to standard output")
	command.Subcommands = storedBackupCommands()
	run := command.Action
	command.Action = func(c *cli.Context) error {
		if c.String("output") == "" {
			return diag.Refuse("backup needs --output FILE, or a command: list, verify, extract")
		}
		if c.String("output") == standardOutput && !c.Bool("dry-run") {
			if file, isFile := c.App.Writer.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
				return diag.Refuse("the archive holds the cluster's keys, and is not written to a terminal; " +
					"redirect standard output, or name a file with --output")
			}
			stdout, c.App.Writer = c.App.Writer, c.App.ErrWriter // the run's report must not end up in the archive
		}
		return run(c)
	}
	return command
}

func restoreCommand() *cli.Command {
	var archive *backup.Archive
	flags := []cli.Flag{
		fileFlag("from", "the `BACKUP`: a file, a name from backup list, or latest", ""),
		identityFlag(), kubeconfigFlag(), lossFlag(),
	}
	command := changeCommand("restore", "return the cluster to a backup, and to that backup's version", true, flags,
		func(ctx context.Context, c *cli.Context, hosts *cluster.Cluster) (*runner.Procedure, error) {
			return procedures.Restore(ctx, hosts, archive, kubeconfigPath(c))
		})
	run := command.Action
	// The archive is fetched and judged before any host is locked, and a file before any is logged in to.
	command.Action = func(c *cli.Context) (err error) {
		if c.String("from") == "" {
			return diag.Refuse("restore needs --from FILE, --from NAME or --from latest")
		}
		if archive, err = openBackup(c, c.String("from")); err != nil {
			return err
		}
		defer archive.Close()
		// The session loads the inventory again, and reports what is wrong with it.
		if loaded, err := loadFiles(c, enrichment.Options{Rescue: true, Rebuild: true}); err == nil {
			if err := procedures.Restorable(archive, loaded.Cluster); err != nil {
				return err
			}
		}
		return run(c)
	}
	return command
}
