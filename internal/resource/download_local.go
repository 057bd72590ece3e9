package resource

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"installer/internal/bundle"
	"installer/internal/diag"
	"installer/internal/host"
)

// hashed holds what gives a local file's digests, by its path, size and time, so that all hosts share one reading.
var hashed sync.Map

func (d Download) localPath(arch string) string { return strings.ReplaceAll(d.Local, "${arch}", arch) }

func hashLocal(path string) (bundle.File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return bundle.File{}, err
	} else if !info.Mode().IsRegular() {
		return bundle.File{}, fmt.Errorf("%s is not a regular file", path)
	}
	key := fmt.Sprintln(path, info.Size(), info.ModTime())
	once, _ := hashed.LoadOrStore(key, sync.OnceValues(func() (file bundle.File, _ error) {
		current, legacy := sha256.New(), sha1.New()
		err := copyLocal(path, io.MultiWriter(current, legacy))
		file.SHA256, file.SHA1 = fmt.Sprintf("%x", current.Sum(nil)), fmt.Sprintf("%x", legacy.Sum(nil))
		return file, err
	}))
	return once.(func() (bundle.File, error))()
}

func copyLocal(path string, out io.Writer) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(out, file)
	return err
}

// local describes a local source as this machine has it or, failing that, as the bundle does.
func (d *download) local() (file bundle.File, bundled bool, err error) {
	file, err = hashLocal(d.localPath(d.host.Facts.Arch))
	if errors.Is(err, fs.ErrNotExist) && d.host.Bundle != nil {
		if copied, lacking := d.host.Bundle.File(d.source.url()); lacking == nil {
			return copied, true, nil
		}
	}
	return file, false, err
}

// localDigest refuses a local source that cannot be sent.
func (d *download) localDigest() (string, error) {
	file, _, err := d.local()
	if given := d.givenDigest(); err == nil && given != "" {
		err = verifyFile(file, given)
	}
	if err != nil {
		return "", diag.Refuse("%s must be sent from this machine for %s: %v", d.source, d.Path, err)
	}
	return "sha256:" + file.SHA256, nil
}

func (d *download) sendLocal(ctx context.Context, digest string) error {
	if _, bundled, _ := d.local(); bundled { // any error comes again below
		return d.send(ctx, digest)
	}
	file, err := os.Open(d.localPath(d.host.Facts.Arch))
	if err != nil {
		return err
	}
	defer file.Close()
	return d.upload(ctx, file)
}

// RequireLocal refuses the local sources that a host needs and that cannot be sent.
func RequireLocal(ctx context.Context, h *host.Host, specs ...Download) error {
	local := slices.DeleteFunc(slices.Clone(specs), func(d Download) bool { return d.Local == "" })
	lacking, err := Lacking(ctx, h, local...)
	for _, spec := range lacking {
		_, refusal := newDownload(h, spec).localDigest()
		err = errors.Join(err, refusal)
	}
	return err
}
