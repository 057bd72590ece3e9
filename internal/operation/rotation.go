package operation

import (
	"context"
	"time"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/layout"
)

const (
	rotationPath = layout.State + "/rotation.json"
	// RotationKeys has the old and the new keys of an unfinished rotation, for root alone.
	RotationKeys = layout.State + "/rotation-keys.json"
	// RotationPending names the resource.Previous of a host that has new key files, and awaits its restart.
	RotationPending = "rotation"
)

// Rotation is the journal of a rotation. Files tell which keys are on a disk, but not which a process has loaded.
type Rotation struct {
	Copy
	// Key is the kind that is rotated. It is empty unless a rotation is unfinished.
	Key string `json:"key,omitempty"`
	// Done counts the phases that have ended.
	Done int `json:"done,omitempty"`
	// PodsBefore is the time, by the cluster's clock, after which a new pod gets the new key.
	PodsBefore time.Time `json:"pods_before,omitzero"`
}

// Refusal is nil unless the rotation is unfinished.
func (r Rotation) Refusal() error {
	if r.Key == "" {
		return nil
	}
	return diag.Refuse("a rotation is unfinished; `installer rotate %s` continues it", r.Key)
}

// ReadRotation returns the newest copy.
func ReadRotation(ctx context.Context, c *cluster.Cluster) (Rotation, error) {
	return readNewest[Rotation](ctx, c, rotationPath)
}

// UpdateRotation edits the newest copy, and stores the result on every control plane.
func UpdateRotation(ctx context.Context, c *cluster.Cluster, edit func(*Rotation)) error {
	return update(ctx, c, rotationPath, edit)
}
