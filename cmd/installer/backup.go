package main

import (
	"context"
	"io"
	"os"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"installer/enrichment"
	"installer/internal/backup"
	"installer/internal/backup/shelf"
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
	flags := []cli.Flag{
		fileFlag("from", "the `BACKUP`: a file, a name from backup list, or latest", ""),
		identityFlag(), kubeconfigFlag(), lossFlag(),
	}
	command := changeCommand("restore", "return the cluster to a backup, and to that backup's version", true, flags, nil)
	command.Action = restore
	return command
}

// restore fetches and judges the archive before any host is locked, and a file before any is logged in to.
func restore(c *cli.Context) error {
	from := c.String("from")
	if from == "" {
		return diag.Refuse("restore needs --from FILE, --from NAME or --from latest")
	}
	keys, err := readKeys(c)
	if err != nil {
		return err
	}
	var archive *backup.Archive
	if shelf.IsFile(from) {
		if archive, err = backup.Open(from, keys...); err != nil {
			return err
		}
		defer archive.Close()
		// The session loads the inventory again, and reports what is wrong with it.
		if loaded, err := loadFiles(c, enrichment.Options{Rescue: true, Rebuild: true}); err == nil {
			if err := procedures.Restorable(archive, loaded.Cluster); err != nil {
				return err
			}
		}
	}
	if err := requireConsent(c, true); err != nil {
		return err
	}
	return withSession(c, func(ctx context.Context, s *session) error {
		if archive == nil {
			done := announce(ctx, fetching)
			archive, err = shelf.Find(ctx, s.cluster).Fetch(ctx, from, keys)
			if done(); err != nil {
				return err
			}
			defer archive.Close()
		}
		return s.perform(ctx, true, func(ctx context.Context) (*runner.Procedure, error) {
			defer announce(ctx, examining)()
			return procedures.Restore(ctx, s.cluster, archive, kubeconfigPath(c))
		})
	})
}
