package observe

import (
	"context"
	"fmt"
	"slices"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/kubeadm"
	"installer/internal/engine"
	"installer/internal/preflight"
)

// How long a reset waits for a cluster that may be broken: for its answers, for a survivor's log to be replayed, and
// for each next part of a snapshot.
const (
	backupPatience   = time.Minute
	replayPatience   = 15 * time.Minute
	snapshotPatience = 5 * time.Minute
)

// Reset is what a reset starts from.
type Reset struct {
	*cluster.Cluster
	// GivesBackup is settled here, so that the user consents to a reset with a backup or to one without,
	// and never gets the other.
	GivesBackup bool
}

// ForReset refuses only the hosts of another cluster.
func ForReset(ctx context.Context, c *cluster.Cluster) (*Reset, error) {
	if err := preflight.ForeignHosts(c).Refusal(); err != nil {
		return nil, err
	}
	r := &Reset{Cluster: c}
	if len(c.ControlPlanes()) > 0 {
		err := tryBackup(ctx, c)
		if r.GivesBackup = err == nil; err != nil {
			engine.Warn(ctx, "the cluster cannot give a backup, so it is reset without one: %v", err)
		}
	}
	for _, h := range c.Hosts {
		for _, folder := range slices.Compact(slices.Sorted(slices.Values(h.Facts.EtcdFolders))) {
			if folder != kubeadm.EtcdFolder(h, c.Inventory) {
				engine.Warn(ctx, "%s keeps the etcd data in %s, since nothing shows that it is this cluster's", h.Name, folder)
			}
		}
	}
	return r, nil
}

// tryBackup takes a backup and keeps nothing. Only a real snapshot shows a fault such as a full disk, which would
// otherwise fail every reset.
func tryBackup(ctx context.Context, c *cluster.Cluster) error {
	patience := backupPatience
	if members, _ := c.SurveyEtcd(ctx, c.ControlPlanes()); !members.Quorum() { // ReadBackup tells of any failure
		patience = replayPatience
	}
	reading, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	source, err := ReadBackup(reading, c)
	if err != nil {
		return err
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	silence := time.AfterFunc(snapshotPatience, giveUp)
	defer silence.Stop()
	err = source.Snapshot(ctx)(patientDiscard{silence})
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
