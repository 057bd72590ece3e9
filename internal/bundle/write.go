package bundle

import (
	"archive/tar"
	"bytes"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"installer/internal/diag"
)

// Writer makes a bundle under a temporary name. What has been added can be read back at once.
// Its methods are safe for concurrent use.
type Writer struct {
	Archive

	mutex   sync.Mutex
	entries *tar.Writer
	digest  hash.Hash
}

// Create starts a bundle. It refuses a path that holds anything but an empty file or another bundle.
func Create(path string) (*Writer, error) {
	if err := checkTarget(path); err != nil {
		return nil, diag.Refuse("%w", err)
	}
	if linked, err := filepath.EvalSymlinks(path); err == nil {
		path = linked
	}
	// The name is fixed, so that a rerun reclaims the space that a killed run took.
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".part")
	_ = os.Remove(draft) // creating it reports what matters
	file, err := os.OpenFile(draft, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, diag.Refuse("cannot write %s: %w", path, errors.Unwrap(err))
	}
	w := &Writer{digest: sha256.New()}
	w.Path, w.file, w.entries = path, file, tar.NewWriter(io.MultiWriter(file, w.digest))
	w.Manifest = Manifest{
		Created: time.Now().UTC().Truncate(time.Second),
		Files:   map[string]File{}, Images: map[string]map[string]Image{}, Repositories: map[string]Repository{},
	}
	if err := writeBytes(w.entries, formatEntry, fmt.Appendf(nil, "%s %d\n", formatName, formatVersion)); err != nil {
		w.Discard()
		return nil, err
	}
	return w, nil
}

func checkTarget(path string) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file; name the file to write", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, isBundle := readFormat(tar.NewReader(file)); !isBundle && info.Size() > 0 {
		return fmt.Errorf("%s exists and is not a bundle, so it is not replaced", path)
	}
	return nil
}

// Add stores what produce writes, unless the same content is stored already.
func (w *Writer) Add(produce func(io.Writer) error) (Blob, error) {
	// A tar entry's name and size come first, so the content waits in a file, which has no name to be left behind under.
	spool, err := os.CreateTemp(filepath.Dir(w.Path), ".spool")
	if err != nil {
		return Blob{}, err
	}
	defer spool.Close()
	if err := os.Remove(spool.Name()); err != nil {
		return Blob{}, err
	}
	digest := sha256.New()
	if err := produce(io.MultiWriter(spool, digest)); err != nil {
		return Blob{}, err
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err != nil {
		return Blob{}, err
	}
	blob := Blob{hex.EncodeToString(digest.Sum(nil)), size}

	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.Has(blob) {
		return blob, nil
	}
	if err := writeEntry(w.entries, blobFolder+blob.SHA256, size, io.NewSectionReader(spool, 0, size)); err != nil {
		return Blob{}, err
	}
	end, err := w.file.Seek(0, io.SeekCurrent)
	w.offsets.Store(blob.SHA256, end-size)
	return blob, err
}

// AddBytes is Add for a content in memory.
func (w *Writer) AddBytes(content []byte) (Blob, error) {
	return w.Add(func(out io.Writer) error {
		_, err := out.Write(content)
		return err
	})
}

// AddFile stores what produce writes as the download of a URL.
func (w *Writer) AddFile(url string, produce func(io.Writer) error) (File, error) {
	legacy := sha1.New()
	blob, err := w.Add(func(out io.Writer) error { return produce(io.MultiWriter(out, legacy)) })
	if err != nil {
		return File{}, err
	}
	file := File{blob, hex.EncodeToString(legacy.Sum(nil))}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.Files[Name(url)] = file
	return file, nil
}

// AddImage lists an image whose parts have been added.
func (w *Writer) AddImage(name, arch string, image Image) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.Images[name] == nil {
		w.Images[name] = map[string]Image{}
	}
	w.Images[name][arch] = image
}

// Commit ends the bundle, reads it back and gives it its name. It returns the size.
func (w *Writer) Commit() (int64, error) {
	manifest, err := json.MarshalIndent(w.Manifest, "", "  ")
	if err == nil {
		err = errors.Join(writeBytes(w.entries, manifestEntry, manifest), w.entries.Flush())
	}
	if err == nil {
		_, err = w.file.Write(seal(w.digest))
	}
	if err = errors.Join(err, w.file.Sync()); err != nil {
		return 0, fmt.Errorf("writing %s: %w", w.Path, err)
	}
	if err := (&Archive{file: w.file}).load(); err != nil {
		return 0, fmt.Errorf("what was written for %s %w", w.Path, err)
	}
	ours, err := w.file.Stat()
	if !w.ownsDraft() {
		return 0, errors.Join(err, fmt.Errorf("another run has begun to write %s", w.Path))
	}
	return ours.Size(), os.Rename(w.file.Name(), w.Path)
}

// Discard removes a bundle that has not been committed, and releases the file.
func (w *Writer) Discard() {
	if w.ownsDraft() {
		_ = os.Remove(w.file.Name())
	}
	w.Close()
}

func (w *Writer) ownsDraft() bool {
	ours, _ := w.file.Stat() // nil is the same as no file
	named, _ := os.Stat(w.file.Name())
	return os.SameFile(ours, named)
}

// seal returns the end of a bundle whose earlier bytes have a digest. Its length is always the same.
func seal(digest hash.Hash) []byte {
	var end bytes.Buffer
	entries := tar.NewWriter(&end)
	// Memory takes every write.
	_ = errors.Join(writeBytes(entries, sealEntry, fmt.Appendf(nil, "%x\n", digest.Sum(nil))), entries.Close())
	return end.Bytes()
}

func writeBytes(entries *tar.Writer, name string, content []byte) error {
	return writeEntry(entries, name, int64(len(content)), bytes.NewReader(content))
}

func writeEntry(entries *tar.Writer, name string, size int64, content io.Reader) error {
	if err := entries.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: size}); err != nil {
		return err
	}
	_, err := io.Copy(entries, content)
	return err
}
