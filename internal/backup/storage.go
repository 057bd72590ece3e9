package backup

import (
	"fmt"
	"io"
	"os"

	"go.etcd.io/bbolt"
)

// StorageVersion returns the version of etcd's data in the snapshot, such as 3.6.0. Before 3.6 etcd wrote none.
func (a *Archive) StorageVersion() (version string, err error) {
	snapshot, err := a.Snapshot()
	if err != nil {
		return "", err
	}
	file, err := unlinkedTemp(os.TempDir()) // it will hold Secrets
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := io.Copy(file, snapshot); err != nil {
		return "", err
	}
	db, err := bbolt.Open(file.Name(), 0, &bbolt.Options{
		ReadOnly: true, OpenFile: func(string, int, os.FileMode) (*os.File, error) { return file, nil },
	})
	if err != nil {
		return "", fmt.Errorf("%s: its snapshot is not etcd's: %w", a.Path, err)
	}
	defer db.Close()
	err = db.View(func(tx *bbolt.Tx) error {
		if meta := tx.Bucket([]byte("meta")); meta != nil {
			version = string(meta.Get([]byte("storageVersion")))
		}
		return nil
	})
	return version, err
}
