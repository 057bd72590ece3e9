package backup

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/pgzip"
)

const (
	tarBlock = 512
	// So many blocks at a time keep up with ssh, and take the same memory on any number of cores.
	zipBlock, zipBlocks = 512 << 10, 4
)

// spool is the end of an archive: the snapshot and tar's closing blocks, as a gzip member of their own. It is
// compressed as it arrives, and waits in a file because the manifest, which has its size and digest, comes first.
type spool struct {
	entry
	file *os.File
}

func newSpool(folder string, snapshot func(io.Writer) error) (*spool, error) {
	file, err := unlinkedTemp(folder)
	if err != nil {
		return nil, err
	}
	s := &spool{entry: entry{Name: snapshotEntry}, file: file}
	if err := s.receive(snapshot); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

func (s *spool) receive(snapshot func(io.Writer) error) error {
	zipped, _ := pgzip.NewWriterLevel(s.file, pgzip.BestSpeed) // the level is valid
	defer func() { _ = zipped.Close() }()                      // ends its goroutines after a failure
	if err := zipped.SetConcurrency(zipBlock, zipBlocks); err != nil {
		return err
	}
	digest := sha256.New()
	if err := snapshot(io.MultiWriter(digest, zipped)); err != nil {
		return err
	}
	s.Size, s.SHA256 = int64(zipped.UncompressedSize()), hex.EncodeToString(digest.Sum(nil))
	padding := (tarBlock - s.Size%tarBlock) % tarBlock
	_, err := zipped.Write(make([]byte, padding+2*tarBlock))
	if err := cmp.Or(err, zipped.Close()); err != nil {
		return fmt.Errorf("compressing the snapshot: %w", err)
	}
	return nil
}
