package bundle

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"strings"
	"sync"

	"installer/internal/diag"
)

// Archive is an open bundle. It is safe for concurrent use.
type Archive struct {
	Manifest
	Path string

	file    *os.File
	offsets sync.Map // of each blob, by digest
}

// Open checks every byte of a bundle. The error is a refusal.
func Open(path string) (*Archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, diag.Refuse("cannot read the bundle: %w", err)
	}
	a := &Archive{Path: path, file: file}
	if err := a.load(); err != nil {
		a.Close()
		return nil, diag.Refuse("%s %w", path, err)
	}
	return a, nil
}

// Close releases the file.
func (a *Archive) Close() { _ = a.file.Close() }

func (a *Archive) load() error {
	info, err := a.file.Stat()
	if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	body := io.NewSectionReader(a.file, 0, info.Size())
	entries := tar.NewReader(body)
	if version, ok := readFormat(entries); !ok {
		return errors.New("is not a bundle, or its start is damaged; `installer bundle create` makes one")
	} else if version != formatVersion {
		return fmt.Errorf("has format %d, and this installer reads format %d; use the installer that made it",
			version, formatVersion)
	}
	if err := a.checkSeal(info.Size()); err != nil {
		return err
	}
	for {
		header, err := entries.Next()
		if err != nil {
			return fmt.Errorf("has no manifest: %w", err)
		}
		if header.Name == manifestEntry {
			break
		}
		offset, _ := body.Seek(0, io.SeekCurrent) // it cannot fail
		a.offsets.Store(strings.TrimPrefix(header.Name, blobFolder), offset)
	}
	if err := json.NewDecoder(entries).Decode(&a.Manifest); err != nil {
		return fmt.Errorf("has an unreadable manifest: %w", err)
	}
	return nil
}

func readFormat(entries *tar.Reader) (version int, ok bool) {
	header, err := entries.Next()
	if err != nil || header.Name != formatEntry {
		return 0, false
	}
	_, err = fmt.Fscanf(entries, formatName+" %d", &version)
	return version, err == nil
}

func (a *Archive) checkSeal(size int64) error {
	digest := sha256.New()
	sealed := max(0, size-int64(len(seal(digest))))
	if _, err := io.CopyBuffer(digest, io.NewSectionReader(a.file, 0, sealed), make([]byte, 1<<20)); err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	found, err := io.ReadAll(io.NewSectionReader(a.file, sealed, size-sealed))
	switch {
	case err != nil:
		return fmt.Errorf("cannot be read: %w", err)
	case !bytes.HasPrefix(found, []byte(sealEntry+"\x00")):
		return errors.New("is truncated or damaged: it does not end in its checksum; copy it again")
	case !bytes.Equal(found, seal(digest)):
		return errors.New("is damaged: its checksum is wrong; copy it again")
	}
	return nil
}

// Has reports whether a content is stored.
func (a *Archive) Has(blob Blob) bool {
	_, found := a.offsets.Load(blob.SHA256)
	return found
}

// Read streams a content. It ends in an error if the file has changed since it was opened.
func (a *Archive) Read(blob Blob) io.Reader {
	stored, _ := a.offsets.Load(blob.SHA256)
	offset, _ := stored.(int64) // a blob that is not there fails the same check
	return &verified{io.NewSectionReader(a.file, offset, blob.Size), sha256.New(), blob, a.Path}
}

type verified struct {
	content io.Reader
	digest  hash.Hash
	blob    Blob
	path    string
}

func (v *verified) Read(p []byte) (int, error) {
	n, err := v.content.Read(p)
	v.digest.Write(p[:n])
	if errors.Is(err, io.EOF) && hex.EncodeToString(v.digest.Sum(nil)) != v.blob.SHA256 {
		err = fmt.Errorf("%s is damaged: %s%s has another checksum", v.path, blobFolder, v.blob.SHA256)
	}
	return n, err
}

// ErrLacks is wrapped by the error for something that a bundle does not hold.
var ErrLacks = errors.New("the bundle lacks")

// File returns what was downloaded from a URL.
func (a *Archive) File(url string) (File, error) {
	file, found := a.Files[Name(url)]
	if !found {
		address, _, _ := strings.Cut(url, "?")
		return file, fmt.Errorf("%w %s", ErrLacks, Name(address))
	}
	return file, nil
}

// ReadFile returns the content of a small file, such as a manifest or a chart.
func (a *Archive) ReadFile(url string) ([]byte, error) {
	file, err := a.File(url)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(a.Read(file.Blob))
}

// Image returns an image, by the name that containerd lists.
func (a *Archive) Image(name, arch string) (Image, error) {
	image, found := a.Images[name][arch]
	if !found {
		return image, fmt.Errorf("%w the image %s for %s", ErrLacks, name, arch)
	}
	return image, nil
}
