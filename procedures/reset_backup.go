package procedures

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"installer/internal/backup"
	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/resource"
)

// How long a reset waits for a cluster that may be broken: for its answers, and for each next part of a snapshot.
const (
	backupPatience   = time.Minute
	snapshotPatience = 5 * time.Minute
)

// lastBackup saves the cluster before a reset. Whether it can is settled here, so that the user consents to a reset
// with a backup or to one without, and never gets the other.
func lastBackup(ctx context.Context, c *cluster.Cluster) engine.Action {
	if len(c.ControlPlanes()) == 0 {
		return engine.Sequence{}
	}
	if err := tryBackup(ctx, c); err != nil {
		engine.Warn(ctx, "the cluster cannot give a backup, so it is reset without one: %v", err)
		none := engine.Change{Kind: "backup", Name: c.Inventory.Name, Summary: "none, since the cluster cannot give one"}
		return resource.Once(none, func(context.Context) error { return nil })
	}
	path := unusedSnapshotPath(c, "before-reset")
	change := engine.Change{Op: engine.Add, Kind: "backup", Name: path, Summary: "write"}
	return resource.Once(change, func(ctx context.Context) error {
		source, err := readForBackup(ctx, c)
		if err == nil {
			err = source.save(ctx, path)
		}
		if err != nil {
			return fmt.Errorf("nothing is reset without its backup: %w", err)
		}
		if err := Restorable(&backup.Archive{Contents: source.Contents, Path: path}, c.Inventory); err != nil {
			engine.Notice(ctx, "the backup in %s can only be restored by hand: %v", path, err)
		} else {
			engine.Notice(ctx, "`installer restore --from %s` brings the cluster back", path)
		}
		return nil
	})
}

// tryBackup takes a backup and keeps nothing. Only a real snapshot shows a fault such as a full disk, which would
// otherwise fail every reset.
func tryBackup(ctx context.Context, c *cluster.Cluster) error {
	reading, cancel := context.WithTimeout(ctx, backupPatience)
	defer cancel()
	source, err := readForBackup(reading, c)
	if err != nil {
		return err
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	silence := time.AfterFunc(snapshotPatience, giveUp)
	defer silence.Stop()
	err = source.snapshot(ctx)(patientDiscard{silence})
	if err != nil && !silence.Stop() {
		return fmt.Errorf("etcd has sent nothing of its snapshot for %s", snapshotPatience)
	}
	return err
}

// patientDiscard puts a timer off at each write, so that a large snapshot on a slow link is not taken for a hang.
type patientDiscard struct{ silence *time.Timer }

func (d patientDiscard) Write(p []byte) (int, error) {
	d.silence.Reset(snapshotPatience)
	return len(p), nil
}

// unusedSnapshotPath never names an earlier backup, which may be of the cluster when it was still whole.
func unusedSnapshotPath(c *cluster.Cluster, occasion string) string {
	for at := time.Now().UTC(); ; at = at.Add(time.Second) {
		name := fmt.Sprintf("%s-%s-%s.tar.gz", c.Inventory.Name, occasion, at.Format("20060102T150405Z"))
		path := filepath.Join(filepath.Dir(c.Path), LocalDir, "snapshots", name)
		if _, err := os.Lstat(path); err != nil {
			return path
		}
	}
}
