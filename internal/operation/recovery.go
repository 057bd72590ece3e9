package operation

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/layout"
)

const recoveryPath = layout.State + "/recovery.json"

// Recovery is the journal of `etcd recover`. It stays after the end, so that a repeated command can tell that.
type Recovery struct {
	Copy
	// Folder has each survivor's data as it was found. It is empty unless a recovery is unfinished.
	Folder string `json:"folder,omitempty"`
	// Survivor is the host with the newest data, once that is known.
	Survivor string `json:"survivor,omitempty"`
	// Loss says what may be missing from that data.
	Loss string `json:"loss,omitempty"`
}

// ReadRecovery returns the newest copy.
func ReadRecovery(ctx context.Context, c *cluster.Cluster) (Recovery, error) {
	return readNewest[Recovery](ctx, c, recoveryPath)
}

// UpdateRecovery edits the newest copy, and stores the result on every control plane.
func UpdateRecovery(ctx context.Context, c *cluster.Cluster, edit func(*Recovery)) error {
	return update(ctx, c, recoveryPath, edit)
}
