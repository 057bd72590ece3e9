package operation

import (
	"context"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

const journalPath = layout.State + "/upgrade.json"

// Journal is what an unfinished upgrade knows that the hosts' state cannot tell. Every control plane has a copy.
type Journal struct {
	Copy
	// Hops are the versions still to be reached, the one in progress first.
	Hops []catalog.Version `json:"hops"`
	// Snapshot is where the etcd snapshot for the first hop was saved, once it has been.
	Snapshot string `json:"snapshot,omitempty"`
	// Applied says that kubeadm upgrade apply has succeeded for the first hop.
	Applied bool `json:"applied,omitempty"`
	// ControlPlanesDone says that the first hop has only workers and plugins left, which hold no other command up.
	ControlPlanesDone bool `json:"control_planes_done,omitempty"`
	// Following are the files whose source changes with the version. They are fetched after the last hop, when no
	// node tells any longer where the upgrade began.
	Following []string `json:"following,omitempty"`
}

// IsAt reports whether the hop in progress is the one to a version.
func (j Journal) IsAt(version catalog.Version) bool { return len(j.Hops) > 0 && j.Hops[0] == version }

// SetHops changes the versions still to be reached, and forgets what the journal says of a hop that is past.
func (j *Journal) SetHops(hops []catalog.Version) {
	if len(hops) == 0 || !j.IsAt(hops[0]) {
		j.Snapshot, j.Applied, j.ControlPlanesDone = "", false, false
	}
	j.Hops = hops
}

// ReadJournal returns the newest copy. It has no hops if no upgrade is unfinished.
func ReadJournal(ctx context.Context, c *cluster.Cluster) (Journal, error) {
	return readNewest[Journal](ctx, c, journalPath)
}

// UpdateJournal edits the newest copy, and stores the result on every control plane.
func UpdateJournal(ctx context.Context, c *cluster.Cluster, edit func(*Journal)) error {
	return update(ctx, c, journalPath, edit)
}

// Forget removes a host's copies of the records, for a cluster that no longer is in the state that they describe.
func Forget(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Command("rm", "-f", "--", journalPath, maintenancePath,
		rotationPath, RotationKeys, recoveryPath))
}

// Staged returns the latest version beyond the cluster's whose programs wait on any host, if there is one.
func Staged(c *cluster.Cluster, running catalog.Version) (latest catalog.Version, found bool) {
	latest = running
	for _, h := range c.Hosts {
		for _, text := range h.Facts.Staged {
			if version, _, err := catalog.ParseVersion(text); err == nil && version.Compare(latest) > 0 {
				latest = version
			}
		}
	}
	return latest, latest != running
}
