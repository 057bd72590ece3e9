package backup

import (
	"archive/tar"
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"installer/internal/diag"
	"installer/internal/secretfile"
)

// CheckTarget refuses, as Write does, a path that holds anything but an empty file or a backup of the same cluster.
func CheckTarget(path string, cluster Identity) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return diag.Refuse("%w", err)
	case !info.Mode().IsRegular():
		return diag.Refuse("%s is not a regular file; name the file to write", path)
	case info.Size() == 0:
		return nil
	}
	if err := requireBackupOf(cluster, path); err != nil {
		return diag.Refuse("%s exists and is not replaced: %w", path, err)
	}
	return nil
}

func requireBackupOf(cluster Identity, path string) error {
	switch earlier, lineage, err := describe(path); {
	case err != nil:
		return err
	case earlier.Cluster != cluster.Name:
		return errors.New("it is a backup of the cluster " + earlier.Cluster)
	case !lineage.Meets(cluster.Lineage()):
		return errors.New("it is a backup of another cluster of the same name: their CAs differ")
	}
	return nil
}

// Write makes a backup that only its owner can read, creating missing folders. snapshot streams the etcd snapshot.
// The path gets the new file only once that has been read back and verified. With public keys, it is encrypted.
func Write(path string, contents Contents, snapshot func(io.Writer) error, encryptTo ...string) error {
	if err := CheckTarget(path, contents.Identity()); err != nil {
		return err
	}
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	folder := filepath.Dir(path)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	file, err := secretfile.DraftAnyway(path)
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	if err := fill(file, folder, contents, snapshot, encryptTo); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), path); err != nil {
		return err
	}
	return syncFolder(folder)
}

// Stream is Write to a pipe, which gets nothing until the whole backup has been verified in the temporary folder.
func Stream(w io.Writer, contents Contents, snapshot func(io.Writer) error, encryptTo ...string) error {
	file, err := unlinkedTemp(os.TempDir())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := fill(file, os.TempDir(), contents, snapshot, encryptTo); err != nil {
		return err
	}
	_, err = part{content: file}.copyTo(w)
	return err
}

// fill writes a backup into an empty file in a folder, and reads it back.
func fill(file *os.File, folder string, contents Contents, snapshot func(io.Writer) error, encryptTo []string) error {
	spool, err := unlinkedTemp(folder) // a tar entry's size comes before its content
	if err != nil {
		return err
	}
	defer func() { _ = spool.Close() }()
	if err := snapshot(spool); err != nil {
		return err
	}
	keys, err := seal(file, contents, spool, encryptTo)
	if err := errors.Join(err, file.Sync()); err != nil {
		return fmt.Errorf("writing the backup in %s: %w", folder, err)
	}
	if err := (&Archive{file: file, keys: keys, Encrypted: len(encryptTo) > 0}).verify(); err != nil {
		return fmt.Errorf("reading back the backup in %s: %w", folder, err)
	}
	return nil
}

// seal packs a backup, encrypted if there are public keys, and returns what opens it.
func seal(w io.Writer, contents Contents, snapshot io.ReadSeeker, encryptTo []string) (Keys, error) {
	if len(encryptTo) == 0 {
		return nil, pack(w, contents.Info, contents.parts(snapshot))
	}
	sealed, keys, err := encrypt(w, contents.card(), encryptTo)
	if err != nil {
		return nil, err
	}
	return keys, errors.Join(pack(sealed, contents.Info, contents.parts(snapshot)), sealed.Close())
}

// unlinkedTemp returns a file that no kill can leave behind.
func unlinkedTemp(folder string) (*os.File, error) {
	file, err := os.CreateTemp(folder, ".installer-spool-*")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

type part struct {
	name    string
	mode    fs.FileMode
	content io.ReadSeeker
}

func (c Contents) parts(snapshot io.ReadSeeker) []part {
	parts := []part{
		{inventoryEntry, 0o600, strings.NewReader(c.Inventory)},
		{clusterEntry, 0o600, strings.NewReader(c.ClusterConfiguration)},
		{kubeletEntry, 0o600, strings.NewReader(c.KubeletConfiguration)},
	}
	for i, overlay := range c.Overlays {
		parts = append(parts, part{overlayEntry(i), 0o600, strings.NewReader(overlay)})
	}
	for _, file := range c.Files {
		parts = append(parts, part{filesFolder + file.Path, file.Mode, strings.NewReader(file.Content)})
	}
	return append(parts, part{snapshotEntry, 0o600, snapshot})
}

func (p part) copyTo(w io.Writer) (int64, error) {
	if _, err := p.content.Seek(0, io.SeekStart); err != nil {
		return 0, err
	}
	return io.Copy(w, p.content)
}

func pack(w io.Writer, info Info, parts []part) error {
	m := manifest{Format: 1, Info: info}
	for _, p := range parts {
		if p.name == overlayEntry(0) {
			m.Format = format
		}
		digest := sha256.New()
		size, err := p.copyTo(digest)
		if err != nil {
			return err
		}
		m.Entries = append(m.Entries, entry{p.name, size, hex.EncodeToString(digest.Sum(nil))})
	}
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}

	buffered := bufio.NewWriter(w)
	zipped, _ := gzip.NewWriterLevel(buffered, gzip.BestSpeed) // the level is valid
	entries := tar.NewWriter(zipped)
	add := func(p part, size int64) error {
		err := entries.WriteHeader(&tar.Header{Name: p.name, Mode: int64(p.mode), Size: size, ModTime: info.Time})
		if err == nil {
			_, err = p.copyTo(entries)
		}
		return err
	}
	if err := add(part{manifestEntry, 0o600, bytes.NewReader(text)}, int64(len(text))); err != nil {
		return err
	}
	for i, p := range parts {
		if err := add(p, m.Entries[i].Size); err != nil {
			return err
		}
	}
	return errors.Join(entries.Close(), zipped.Close(), buffered.Flush())
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
