package report

import (
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

var logName = regexp.MustCompile(`^\d{8}T\d{6}\.\d{3}Z-\d+\.jsonl(\.gz)?$`)

// Prune compresses the logs in dir that are older than archiveAfter runs, and deletes those older than deleteAfter.
// It passes over the log of a run that goes on. If deleteAfter is zero, all stay as they are.
func Prune(dir string, archiveAfter, deleteAfter int) error {
	if deleteAfter == 0 {
		return nil
	}
	entries, err := os.ReadDir(dir)
	failures, age := []error{err}, 0
	for _, entry := range slices.Backward(entries) {
		if !logName.MatchString(entry.Name()) {
			continue
		}
		if age++; age > deleteAfter || age > archiveAfter && !strings.HasSuffix(entry.Name(), ".gz") {
			failures = append(failures, retire(filepath.Join(dir, entry.Name()), age <= deleteAfter))
		}
	}
	return errors.Join(failures...)
}

func retire(path string, archive bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if errors.Is(syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK) {
		return nil
	}
	if archive {
		packed, err := os.OpenFile(path+".gz", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		writer := gzip.NewWriter(packed)
		_, err = io.Copy(writer, file)
		if err := errors.Join(err, writer.Close(), packed.Close()); err != nil {
			return err
		}
	}
	return os.Remove(path)
}
