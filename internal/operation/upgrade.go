package operation

import (
	"context"
	"encoding/json"
	"fmt"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

const (
	journalPath   = layout.State + "/upgrade.json"
	journalFormat = 1
)

// Journal is what an unfinished upgrade knows that the hosts' state cannot tell. Every control plane has a copy.
type Journal struct {
	Format int `json:"format"`
	// Serial grows with every write, so the newest copy is the one that counts.
	Serial int `json:"serial"`
	// Hops are the versions still to be reached, the one in progress first.
	Hops []catalog.Version `json:"hops"`
	// Snapshot is where the etcd snapshot for the first hop was saved, once it has been.
	Snapshot string `json:"snapshot,omitempty"`
	// Applied says that kubeadm upgrade apply has succeeded for the first hop.
	Applied bool `json:"applied,omitempty"`
}

// IsAt reports whether the hop in progress is the one to a version.
func (j Journal) IsAt(version catalog.Version) bool { return len(j.Hops) > 0 && j.Hops[0] == version }

// SetHops changes the versions still to be reached, and forgets what the journal says of a hop that is past.
func (j *Journal) SetHops(hops []catalog.Version) {
	if len(hops) == 0 || !j.IsAt(hops[0]) {
		j.Snapshot, j.Applied = "", false
	}
	j.Hops = hops
}

// ReadJournal returns the newest copy. It has no hops if no upgrade is unfinished.
func ReadJournal(ctx context.Context, c *cluster.Cluster) (newest Journal, err error) {
	copies, err := cluster.Gather(ctx, c.ControlPlanes(), readCopy)
	for _, journal := range copies {
		if journal.Serial > newest.Serial {
			newest = journal
		}
	}
	return newest, err
}

func readCopy(ctx context.Context, h *host.Host) (journal Journal, err error) {
	text, err := h.ReadFile(ctx, journalPath)
	if err != nil || text == "" {
		return journal, err
	}
	if err := json.Unmarshal([]byte(text), &journal); err != nil {
		return journal, fmt.Errorf("%s: %w", journalPath, err)
	}
	if journal.Format != journalFormat {
		err = fmt.Errorf("%s has format %d, which a newer installer wrote; use that one", journalPath, journal.Format)
	}
	return journal, err
}

// UpdateJournal edits the newest copy, and stores the result on every control plane.
func UpdateJournal(ctx context.Context, c *cluster.Cluster, edit func(*Journal)) error {
	journal, err := ReadJournal(ctx, c)
	if err != nil {
		return err
	}
	edit(&journal)
	journal.Format, journal.Serial = journalFormat, journal.Serial+1
	text, err := json.Marshal(journal)
	if err != nil {
		return err
	}
	return cluster.Each(ctx, c.ControlPlanes(), func(h *host.Host) error {
		return h.Write(ctx, journalPath, 0o644, string(text)+"\n")
	})
}

// ForgetJournal removes a host's copy, for a cluster that no longer is in the state that it describes.
func ForgetJournal(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Command("rm", "-f", "--", journalPath))
}
