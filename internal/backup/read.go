package backup

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"

	"filippo.io/age"

	"installer/internal/diag"
)

// Archive is a backup that has been verified. It stays open, so replacing the file does not change what is restored.
type Archive struct {
	Contents
	// Path is the file, or where it was fetched from.
	Path         string
	SnapshotSize int64
	Encrypted    bool

	file *os.File
	keys Keys
}

// Open reads a whole backup and checks it against its manifest. Any failure is a refusal.
func Open(path string, keys ...age.Identity) (*Archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, diag.Refuse("reading the backup: %w", err)
	}
	return open(path, file, keys)
}

// Fetch is Open for a backup that is elsewhere. Its copy on this machine has no name.
func Fetch(source string, keys Keys, download func(io.Writer) error) (*Archive, error) {
	file, err := unlinkedTemp(os.TempDir())
	if err != nil {
		return nil, diag.Refuse("fetching %s: %w", source, err)
	}
	if err := download(file); err != nil {
		return nil, diag.Refuse("fetching %s: %w", source, errors.Join(err, file.Close()))
	}
	return open(source, file, keys)
}

func open(path string, file *os.File, keys Keys) (*Archive, error) {
	a := &Archive{Path: path, Encrypted: isEncrypted(file), file: file, keys: keys}
	if err := a.verify(); err != nil {
		a.Close()
		return nil, Unfit(path, err)
	}
	return a, nil
}

// Unfit is the refusal of a backup.
func Unfit(path string, reason error) error {
	return diag.Refuse("%s cannot be restored: %w", path, reason)
}

// Close releases the file.
func (a *Archive) Close() { _ = a.file.Close() }

// Snapshot returns the etcd snapshot, from its start.
func (a *Archive) Snapshot() (io.Reader, error) {
	s, err := a.begin()
	if err != nil {
		return nil, err
	}
	for {
		if header, err := s.entries.Next(); err != nil {
			return nil, fmt.Errorf("%s: %w", a.Path, explain(err))
		} else if header.Name == snapshotEntry {
			return s.entries, nil
		}
	}
}

func (a *Archive) begin() (*stream, error) {
	whole := io.NewSectionReader(a.file, 0, math.MaxInt64)
	if !a.Encrypted {
		return begin(whole)
	}
	plain, err := decrypt(whole, a.keys)
	if err != nil {
		return nil, err
	}
	return begin(plain)
}

func (a *Archive) verify() error {
	s, err := a.begin()
	if err != nil {
		return err
	}
	a.Info = s.Info
	texts := map[string]*string{
		clusterEntry: &a.ClusterConfiguration, kubeletEntry: &a.KubeletConfiguration, inventoryEntry: &a.Inventory,
	}
	room := int64(memoryLimit)
	for _, listed := range s.Entries {
		if listed.Name == snapshotEntry {
			if _, err := s.copyNext(io.Discard, listed); err != nil {
				return err
			}
			a.SnapshotSize = listed.Size
			continue
		}
		if room -= listed.Size; room < 0 {
			return fmt.Errorf("it holds more than %d MiB beside the etcd snapshot", memoryLimit>>20)
		}
		var content strings.Builder
		mode, err := s.copyNext(&content, listed)
		if err != nil {
			return err
		}
		if path, isFile := strings.CutPrefix(listed.Name, filesFolder+"/"); isFile && fs.ValidPath(path) {
			a.Files = append(a.Files, File{"/" + path, mode, content.String()})
		} else if text, known := texts[listed.Name]; known {
			*text = content.String()
		} else if listed.Name == overlayEntry(len(a.Overlays)) {
			a.Overlays = append(a.Overlays, content.String())
		} else {
			return fmt.Errorf("it holds %q, which a backup of format %d does not", listed.Name, s.Format)
		}
	}
	if header, err := s.entries.Next(); err == nil {
		return fmt.Errorf("it holds %q, which its manifest does not list", header.Name)
	} else if !errors.Is(err, io.EOF) {
		return explain(err)
	}
	if _, err := io.Copy(io.Discard, s.unzipped); err != nil { // gzip's own checksum covers the manifest
		return explain(err)
	}
	if a.SnapshotSize == 0 || a.ClusterConfiguration == "" || a.Version.Minor == 0 {
		return errors.New("it lacks the etcd snapshot, the ClusterConfiguration or the version")
	}
	return nil
}

func (s *stream) copyNext(w io.Writer, listed entry) (fs.FileMode, error) {
	header, err := s.entries.Next()
	if err != nil {
		return 0, explain(err)
	}
	mismatch := fmt.Errorf("it is damaged: %s does not match the manifest", listed.Name)
	if header.Name != listed.Name || header.Size != listed.Size {
		return 0, mismatch
	}
	digest := sha256.New()
	if _, err := io.Copy(io.MultiWriter(digest, w), s.entries); err != nil {
		return 0, explain(err)
	}
	if hex.EncodeToString(digest.Sum(nil)) != listed.SHA256 {
		return 0, mismatch
	}
	return header.FileInfo().Mode().Perm(), nil
}
