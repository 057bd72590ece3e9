package main

import (
	"context"
	"fmt"
	"sync"

	"github.com/urfave/cli/v2"

	"installer/internal/backup"
	"installer/internal/backup/scratch"
	"installer/internal/backup/shelf"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/procedures"
)

const (
	anyBackup = "FILE|NAME|latest"
	fetching  = "reading the stored backups"
)

func identityFlag() cli.Flag {
	return fileFlag("identity", "the `FILE` with the age key that opens an encrypted backup", "")
}

func readKeys(c *cli.Context) (backup.Keys, error) {
	if !c.IsSet("identity") {
		return nil, nil
	}
	return backup.ReadKeys(c.String("identity"))
}

// storedBackupCommands read backups, and need no cluster.
func storedBackupCommands() []*cli.Command {
	return []*cli.Command{
		newCommand("list", "list the backups on the control planes, in the bucket and on this machine", listBackups,
			append(connectionFlags(), outputFlag())...),
		withArguments(anyBackup, newCommand("verify", "restore a backup into a scratch etcd, and count its objects",
			verifyBackup, append(connectionFlags(), identityFlag(), outputFlag())...)),
		withArguments(anyBackup, newCommand("extract", "print one namespace's objects from a backup, as YAML",
			extractBackup, append(connectionFlags(), identityFlag(),
				&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: "the namespace's `NAME`"})...)),
	}
}

func listBackups(c *cli.Context) error {
	return withShelf(c, func(ctx context.Context, stored *shelf.Shelf) error {
		if ctx.Err() == nil {
			for _, unread := range stored.Unread {
				engine.Warn(ctx, "%s", unread)
			}
		}
		return printResult(ctx, c, stored)
	})
}

func verifyBackup(c *cli.Context) error {
	return withArchive(c, func(ctx context.Context, archive *backup.Archive) error {
		verified, err := scratch.Verify(ctx, archive)
		if err != nil {
			return err
		}
		if err := procedures.Restorable(archive, &inventory.Cluster{Name: archive.Cluster}); err != nil {
			fmt.Fprintln(c.App.ErrWriter, "warning: `installer restore` would refuse this backup:", err)
		}
		return printResult(ctx, c, verified)
	})
}

func extractBackup(c *cli.Context) error {
	if c.String("namespace") == "" {
		return diag.Refuse("backup extract needs --namespace NAME")
	}
	return withArchive(c, func(ctx context.Context, archive *backup.Archive) error {
		extracted, err := scratch.Extract(ctx, archive, c.String("namespace"))
		if err == nil {
			err = extracted.WriteYAML(c.App.Writer)
		}
		if err == nil {
			fmt.Fprintln(c.App.ErrWriter, extracted.Summary())
		}
		return err
	})
}

// withArchive opens the backup that the argument names. A file needs neither an inventory nor a host.
func withArchive(c *cli.Context, use func(context.Context, *backup.Archive) error) error {
	if c.NArg() != 1 || c.Args().First() == "" {
		return misuse(c, "%s takes one backup: a file, a name from `installer backup list`, or latest", commandName(c))
	}
	keys, err := readKeys(c)
	if err != nil {
		return err
	}
	var archive *backup.Archive
	if typed := c.Args().First(); shelf.IsFile(typed) {
		archive, err = backup.Open(typed, keys...)
	} else {
		err = withShelf(c, func(ctx context.Context, stored *shelf.Shelf) (err error) {
			archive, err = stored.Fetch(ctx, typed, keys)
			return err
		})
	}
	if err != nil {
		return err
	}
	defer archive.Close()
	return use(c.Context, archive)
}

// withShelf logs in to the control planes alone. One whose key has changed, as after a rebuild, is only absent.
func withShelf(c *cli.Context, use func(context.Context, *shelf.Shelf) error) error {
	return withSource(c, func(ctx context.Context, _ *session, source cluster.Source) error {
		defer announce(ctx, fetching)()
		hosts := &cluster.Cluster{Source: source}
		defer hosts.Close()
		nodes := source.Inventory.Nodes
		reached, failures := make([]*host.Host, len(nodes)), make([]error, len(nodes))
		var group sync.WaitGroup
		for i, node := range nodes {
			if node.Is(inventory.ControlPlane) {
				group.Go(func() { reached[i], failures[i] = hosts.Visit(ctx, node) })
			}
		}
		group.Wait()
		for i, node := range nodes {
			if failures[i] != nil {
				hosts.Absent = append(hosts.Absent, cluster.Absent{Node: node, Err: failures[i]})
			} else if reached[i] != nil {
				hosts.Hosts = append(hosts.Hosts, reached[i])
			}
		}
		return use(ctx, shelf.Find(ctx, hosts))
	})
}
