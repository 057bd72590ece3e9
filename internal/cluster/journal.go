package cluster

import (
	"context"
	"encoding/json"
	"fmt"

	"installer/internal/catalog"
	"installer/internal/host"
	"installer/internal/remote"
)

const (
	journalPath   = remote.StateDir + "/upgrade.json"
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

// ReadJournal returns the newest copy. It has no hops if no upgrade is unfinished.
func (c *Cluster) ReadJournal(ctx context.Context) (Journal, error) {
	copies, err := Gather(ctx, c.ControlPlanes(), func(ctx context.Context, h *host.Host) (journal Journal, err error) {
		text, err := h.Probe(host.Cat(journalPath)).Read(ctx)
		if err != nil || text == "" {
			return journal, err
		}
		if err := json.Unmarshal([]byte(text), &journal); err != nil {
			return journal, fmt.Errorf("%s: %w", journalPath, err)
		}
		if journal.Format != journalFormat {
			return journal, fmt.Errorf("%s has format %d, which a newer installer wrote; use that one", journalPath, journal.Format)
		}
		return journal, nil
	})
	var newest Journal
	for _, journal := range copies {
		if journal.Serial > newest.Serial {
			newest = journal
		}
	}
	return newest, err
}

// WriteJournal stores the next state of the journal on every control plane.
func (c *Cluster) WriteJournal(ctx context.Context, journal *Journal) error {
	journal.Format = journalFormat
	journal.Serial++
	text, err := json.Marshal(journal)
	if err != nil {
		return err
	}
	return Each(ctx, c.ControlPlanes(), func(h *host.Host) error { return h.Write(ctx, journalPath, 0o644, string(text)+"\n") })
}

// ForgetJournal removes a host's copy, for a cluster that no longer is in the state that it describes.
func ForgetJournal(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Command("rm", "-f", "--", journalPath))
}
