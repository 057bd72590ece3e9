package backup

import (
	"time"

	"installer/internal/pki"
)

// Suffixes of a stored backup's files.
const (
	ArchiveSuffix   = ".tar.gz"
	EncryptedSuffix = ".tar.gz.age"
	CardSuffix      = ".json"
)

// Card describes a stored backup, and holds no secret. It is written after its archive and deleted before it, so an
// archive without one is unfinished. A control plane has both as layout.Backups/ID/NAME.SUFFIX, and a bucket as
// PREFIX/CLUSTER/ID/NAME.SUFFIX.
type Card struct {
	Format int `json:"format"`
	// Name is CLUSTER-TIME-NODE, followed by -OCCASION if there is one. TIME is like 20270102T150405Z.
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
	// ID is pki.Retired's ClusterID.
	ID      string    `json:"cluster_id"`
	Time    time.Time `json:"time"`
	Node    string    `json:"node"`
	Version string    `json:"kubernetes"`
	// EtcdID is etcd's own cluster ID, which each recovery and restore changes. Not every card has it.
	EtcdID string `json:"etcd_cluster_id,omitempty"`
	// Occasion is empty for the timer's backups, and otherwise like before-v1.31.4.
	Occasion string `json:"occasion,omitempty"`
	// Bytes is the size of the archive before encryption.
	Bytes   int64       `json:"bytes"`
	Retired pki.Retired `json:"retired,omitempty"`
}
