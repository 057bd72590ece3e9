package phase

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"installer/internal/backup"
	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

// BackUpToFile writes a backup, which is read back and verified before it gets its name.
func BackUpToFile(g *engine.Graph, c *cluster.Cluster, file string) {
	change := engine.Change{Op: engine.Add, Kind: "backup", Name: file, Summary: "write"}
	if info, err := os.Stat(file); err == nil && info.Size() > 0 {
		change.Op, change.Summary = engine.Modify, "replace the earlier backup"
	}
	g.Add("backup", "", &engine.Task{Change: change, Do: func(ctx context.Context) error {
		_, err := saveBackup(ctx, c, file)
		if err == nil && encrypts(c) {
			engine.Notice(ctx, "%s is encrypted to backups.encrypt_to, so a restore needs --identity KEYFILE", file)
		}
		return err
	}})
}

// BackUpToStream writes a backup to standard output.
func BackUpToStream(g *engine.Graph, c *cluster.Cluster, stdout io.Writer) {
	change := engine.Change{Op: engine.Add, Kind: "backup", Name: "standard output", Summary: "write"}
	g.Add("backup", "", &engine.Task{Change: change, Do: func(ctx context.Context) error {
		source, err := observe.ReadBackup(ctx, c)
		if err != nil {
			return err
		}
		return backup.Stream(stdout, source.Contents, source.Snapshot(ctx), c.Inventory.Backups.EncryptTo...)
	}})
}

// BackUpBeforeReset saves a cluster that can give a backup, and otherwise has the plan say that there is none.
func BackUpBeforeReset(g *engine.Graph, seen *observe.Reset) *engine.Step {
	if !seen.GivesBackup {
		none := engine.Change{Kind: "backup", Name: seen.Inventory.Name, Summary: "none, since the cluster cannot give one"}
		nothing := &engine.Task{Change: none, Do: func(context.Context) error { return nil }}
		return g.Add("backup", "", resource.If(len(seen.ControlPlanes()) > 0, nothing))
	}
	path := unusedSnapshotPath(seen.Cluster, "before-reset")
	change := engine.Change{Op: engine.Add, Kind: "backup", Name: path, Summary: "write"}
	return g.Add("backup", "", &engine.Task{Change: change, Do: func(ctx context.Context) error {
		contents, err := saveBackup(ctx, seen.Cluster, path)
		if err != nil {
			return fmt.Errorf("nothing is reset without its backup: %w", err)
		}
		saved := &backup.Archive{Contents: contents, Path: path, Encrypted: encrypts(seen.Cluster)}
		if err := observe.Restorable(saved, seen.Inventory); err != nil {
			engine.Notice(ctx, "the backup in %s can only be restored by hand: %v", path, err)
		} else {
			engine.Notice(ctx, "`%s` brings the cluster back", backup.RestoreCommand(path))
		}
		return nil
	}})
}

func encrypts(c *cluster.Cluster) bool { return len(c.Inventory.Backups.EncryptTo) > 0 }

func saveBackup(ctx context.Context, c *cluster.Cluster, file string) (backup.Contents, error) {
	source, err := observe.ReadBackup(ctx, c)
	if err != nil {
		return backup.Contents{}, err
	}
	defer warnIfStaged(ctx, file)
	return source.Contents, backup.Write(file, source.Contents, source.Snapshot(ctx), c.Inventory.Backups.EncryptTo...)
}

// unusedSnapshotPath never names an earlier backup, which may be of the cluster when it was still whole.
func unusedSnapshotPath(c *cluster.Cluster, occasion string) string {
	suffix := backup.ArchiveSuffix
	if encrypts(c) {
		suffix = backup.EncryptedSuffix
	}
	for at := time.Now().UTC(); ; at = at.Add(time.Second) {
		name := fmt.Sprintf("%s-%s-%s%s", c.Inventory.Name, occasion, at.Format(observe.TimeInName), suffix)
		path := c.LocalPath("snapshots", name)
		if _, err := os.Lstat(path); err != nil {
			return path
		}
	}
}
