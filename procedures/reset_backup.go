package procedures

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/remote"
	"installer/internal/resource"
)

// backupPatience is how long a reset waits for a cluster that may be broken.
const backupPatience = time.Minute

// lastBackup saves the cluster before a reset. If the cluster cannot give a backup, the user is told before being asked.
func lastBackup(ctx context.Context, c *cluster.Cluster) engine.Action {
	if len(c.Planes()) == 0 {
		return engine.Sequence{}
	}
	const none = "the cluster cannot give a backup, so it is reset without one: %v"
	trial, cancel := context.WithTimeout(ctx, backupPatience)
	defer cancel()
	if _, err := readForBackup(trial, c); err != nil {
		engine.Warn(ctx, none, err)
		return engine.Sequence{}
	}
	path := unusedSnapshotPath(c, "before-reset")
	change := engine.Change{Op: engine.Add, Kind: "backup", Name: path, Summary: "write"}
	return resource.Once(change, func(ctx context.Context) error {
		err := saveBackup(ctx, c, path)
		// A snapshot that the host cannot make, as on a full disk, would fail every rerun too. Any other failure
		// can be mended, or shows in the rerun's trial.
		if _, onHost := errors.AsType[*remote.ExitError](err); onHost {
			engine.Warn(ctx, none, err)
			return nil
		} else if err != nil {
			return fmt.Errorf("nothing is reset without its backup: %w", err)
		}
		engine.Notice(ctx, "`installer restore --from %s` brings the cluster back", path)
		return nil
	})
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
