package backup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.etcd.io/bbolt"

	"installer/internal/host/hosttest"
)

func TestASnapshotNamesItsStorageVersion(t *testing.T) {
	for key, want := range map[string]string{"storageVersion": "3.7.0", "consistent_index": ""} {
		folder := t.TempDir()
		db := must(bbolt.Open(filepath.Join(folder, "db"), 0o600, nil))
		must(0, db.Update(func(tx *bbolt.Tx) error {
			return must(tx.CreateBucket([]byte("meta"))).Put([]byte(key), []byte("3.7.0"))
		}))
		snapshot := string(must(os.ReadFile(db.Path()))) + strings.Repeat("x", 32) // etcd appends a digest
		must(0, db.Close())
		path := filepath.Join(folder, "backup.tar.gz")
		must(0, Write(path, sample(), snapshotOf(snapshot)))
		archive := must(Open(path))
		defer archive.Close()
		hosttest.WantEqual(t, must(archive.StorageVersion()), want)
	}
}

func TestASnapshotThatIsNoDatabaseHasNoStorageVersion(t *testing.T) {
	archive := must(Open(written(t)))
	defer archive.Close()
	_, err := archive.StorageVersion()
	hosttest.WantText(t, err.Error(), "not etcd's")
}
