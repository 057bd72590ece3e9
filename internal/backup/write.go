package backup

import (
	"archive/tar"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"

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
	return copyWhole(w, file)
}

// fill writes a backup into an empty file in a folder, and reads it back.
func fill(file *os.File, folder string, contents Contents, snapshot func(io.Writer) error, encryptTo []string) error {
	end, err := newSpool(folder, snapshot)
	if err != nil {
		return err
	}
	keys, err := seal(file, contents, end, encryptTo)
	_ = end.file.Close() // before the sync, which then need not write it out
	if err := errors.Join(err, file.Sync()); err != nil {
		return fmt.Errorf("writing the backup in %s: %w", folder, err)
	}
	if err := (&Archive{file: file, keys: keys, Encrypted: len(encryptTo) > 0}).verify(); err != nil {
		return fmt.Errorf("reading back the backup in %s: %w", folder, err)
	}
	return nil
}

// seal packs a backup, encrypted if there are public keys, and returns what opens it.
func seal(w io.Writer, contents Contents, end *spool, encryptTo []string) (Keys, error) {
	if len(encryptTo) == 0 {
		return nil, pack(w, contents, end)
	}
	sealed, keys, err := encrypt(w, contents.card(), encryptTo)
	if err != nil {
		return nil, err
	}
	return keys, errors.Join(pack(sealed, contents, end), sealed.Close())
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

func copyWhole(w io.Writer, file *os.File) error {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := io.Copy(w, file)
	return err
}

type part struct {
	name    string
	mode    fs.FileMode
	content string
}

// parts are the entries between the manifest and the snapshot.
func (c Contents) parts() []part {
	parts := []part{
		{inventoryEntry, 0o600, c.Inventory},
		{clusterEntry, 0o600, c.ClusterConfiguration},
		{kubeletEntry, 0o600, c.KubeletConfiguration},
	}
	for i, overlay := range c.Overlays {
		parts = append(parts, part{overlayEntry(i), 0o600, overlay})
	}
	for _, file := range c.Files {
		parts = append(parts, part{filesFolder + file.Path, file.Mode, file.Content})
	}
	return parts
}

// pack writes two gzip members, which gzip reads as one stream: all up to the snapshot's header, and then the spool.
func pack(w io.Writer, contents Contents, end *spool) error {
	m, parts := manifest{Format: 1, Info: contents.Info}, contents.parts()
	if len(contents.Overlays) > 0 {
		m.Format = format
	}
	for _, p := range parts {
		digest := sha256.Sum256([]byte(p.content))
		m.Entries = append(m.Entries, entry{p.name, int64(len(p.content)), hex.EncodeToString(digest[:])})
	}
	m.Entries = append(m.Entries, end.entry)
	text, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}

	zipped := gzip.NewWriter(w)
	entries := tar.NewWriter(zipped)
	announce := func(name string, mode fs.FileMode, size int64) error {
		return entries.WriteHeader(&tar.Header{Name: name, Mode: int64(mode), Size: size, ModTime: contents.Time})
	}
	for _, p := range append([]part{{manifestEntry, 0o600, string(text)}}, parts...) {
		if err := announce(p.name, p.mode, int64(len(p.content))); err != nil {
			return err
		}
		if _, err := io.WriteString(entries, p.content); err != nil {
			return err
		}
	}
	if err := errors.Join(announce(end.Name, 0o600, end.Size), zipped.Close()); err != nil {
		return err
	}
	return copyWhole(w, end.file)
}

func syncFolder(path string) error {
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
