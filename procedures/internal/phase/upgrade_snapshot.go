package phase

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/operation"
	"installer/procedures/internal/observe"
)

// SnapshotBesideStaging writes the first hop's backup while the last hop is staged. It starts no earlier, since
// a rollback loses all that came after it. It returns nil if none is due. The control planes' own backups wait, since
// each displaces an older one, and staging may yet fail.
func SnapshotBesideStaging(u *Upgrade) *engine.Step {
	if len(u.Hops) == 0 || u.Hops[0].CatchUp || u.hasSnapshot(u.Hops[0]) {
		return nil
	}
	u.writesSnapshot = u.Add("snapshot", "", quietTask("snapshot", func(ctx context.Context) (err error) {
		if u.snapshot, err = writeSnapshot(ctx, u, u.Hops[0]); errors.Is(err, etcd.ErrNoGateway) {
			return nil
		}
		return err
	}, nil), u.allButLastStaged).Following(u.withoutStaleRules())
	return u.writesSnapshot
}

func (u *Upgrade) hasSnapshot(hop observe.Hop) bool {
	return u.Journal.IsAt(hop.Version) && u.Journal.Snapshot != ""
}

// SaveSnapshot writes the backup that rolls a hop back, unless an interrupted run has.
func SaveSnapshot(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	change := engine.Change{Op: engine.Add, Kind: "snapshot", Name: "etcd", Summary: "save", Quiet: u.hasSnapshot(hop)}
	save := u.Add(named("snapshot before", hop), "", &engine.Task{Change: change, Do: func(ctx context.Context) error {
		path, err := snapshotOf(ctx, u, hop)
		if errors.Is(err, etcd.ErrNoGateway) { // the preflight has warned of it
			return nil
		} else if err != nil {
			return err
		}
		if _, err := os.Stat(path); err != nil {
			engine.Warn(ctx, "an earlier run wrote this hop's etcd snapshot to %s, which is not on this machine", path)
		} else {
			engine.Notice(ctx, "etcd snapshot: %s", path)
		}
		noticeBackups(ctx, keptOnHosts(ctx, u.Cluster, occasionOf(hop.Version)))
		return nil
	}}, last)
	if hop.Version == u.Hops[0].Version {
		u.Add("unused snapshot", "", quietTask("snapshot", func(context.Context) error {
			if u.snapshot == "" {
				return nil
			}
			return os.Remove(u.snapshot)
		}, nil)).Following(save, u.writesSnapshot)
	}
	return save
}

func occasionOf(hop catalog.Version) string { return "before-" + hop.String() }

func snapshotOf(ctx context.Context, u *Upgrade, hop observe.Hop) (path string, err error) {
	if journal, err := operation.ReadJournal(ctx, u.Cluster); err != nil || journal.Snapshot != "" {
		return journal.Snapshot, err
	}
	if err := readyEtcdFor(ctx, u.Upgrade, hop); err != nil {
		return "", err
	}
	if path, u.snapshot = u.snapshot, ""; path == "" {
		if path, err = writeSnapshot(ctx, u, hop); err != nil {
			return "", err
		}
	}
	if !u.Live.Cluster.ExternalEtcd() {
		if _, err := takeOnHosts(ctx, u.Cluster, occasionOf(hop.Version)); ctx.Err() != nil {
			return "", context.Cause(ctx)
		} else if err != nil {
			engine.Warn(ctx, "this hop's snapshot is only on this machine, since %v", err)
		}
	}
	return path, operation.UpdateJournal(ctx, u.Cluster, func(journal *operation.Journal) { journal.Snapshot = path })
}

func writeSnapshot(ctx context.Context, u *Upgrade, hop observe.Hop) (string, error) {
	path, err := filepath.Abs(unusedSnapshotPath(u.Cluster, occasionOf(hop.Version)))
	if err != nil {
		return "", err
	}
	if _, err := saveBackup(ctx, u.Cluster, path); err != nil {
		return "", err
	}
	return path, nil
}

// snapshotAdvice ends the error of a control plane that has failed with its new static Pods running.
func (u *Upgrade) snapshotAdvice(ctx context.Context, h *host.Host) string {
	const stays = "; its new static Pods stay, since etcd cannot go back"
	journal, _ := operation.ReadJournal(ctx, u.Cluster) // the failure stands without it
	live, err := controlplane.Live(ctx, h)
	if err == nil && len(journal.Hops) > 0 && !slices.Contains(observe.Versions(live), journal.Hops[0]) {
		return ""
	} else if journal.Snapshot == "" {
		return stays
	}
	advice := stays + "; `" + backup.RestoreCommand(journal.Snapshot) + "` returns the cluster to before this hop"
	if names := keptOnHosts(ctx, u.Cluster, occasionOf(journal.Hops[0])); names != nil {
		advice += ", and so does `--from " + names[0] + "` on any machine"
	}
	return advice
}
