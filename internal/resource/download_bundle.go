package resource

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"installer/internal/bundle"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// Get writes what is at a URL, as the operator's machine sees it.
type Get func(ctx context.Context, url string, out io.Writer) error

// Shown returns the file's URL for one architecture, without the parts that may be secret.
func (d Download) Shown(arch string) string { return newLink(arch, d.Source).String() }

// Key returns the file's name in a bundle.
func (d Download) Key(arch string) string { return newLink(arch, d.Source).identity() }

// Collect adds the file for one architecture to a bundle, verified as a host would verify it.
func (d Download) Collect(ctx context.Context, w *bundle.Writer, arch string, get Get) error {
	source := newLink(arch, d.Source)
	wanted := d.givenDigest()
	if wanted == "" {
		var text strings.Builder
		var sum string
		list := d.checksumList(arch)
		err := get(ctx, list.url(), &text)
		if err == nil {
			sum, err = findChecksum(text.String(), source.fileName())
		}
		if err != nil {
			return noChecksum(source, list, err)
		}
		wanted = "sha256:" + sum
	}
	file, err := w.AddFile(source.url(), func(out io.Writer) error { return get(ctx, source.url(), out) })
	if err == nil {
		err = verifyFile(file, wanted)
	}
	if err != nil {
		return fmt.Errorf("downloading %s: %w", source, err)
	}
	return nil
}

func verifyFile(file bundle.File, wanted string) error {
	algorithm, sum, _ := strings.Cut(wanted, ":")
	if found := map[string]string{"sha256": file.SHA256, "sha1": file.SHA1}[algorithm]; found != sum {
		return fmt.Errorf("wrong checksum: its %s is %s, and should be %s", algorithm, found, sum)
	}
	return nil
}

// RequireBundled returns an error unless the host has the file already, or its bundle does.
func RequireBundled(ctx context.Context, h *host.Host, spec Download) error {
	d := &download{Download: spec, host: h, source: newLink(h.Facts.Arch, spec.Source)}
	_, missing := d.bundled()
	if missing == nil {
		return nil
	}
	if changes, err := newDownload(h, spec).Check(ctx); err != nil || !needsContent(changes) {
		return err
	}
	return missing
}

func (d *download) bundled() (bundle.File, error) {
	file, err := d.host.Bundle.File(d.source.url())
	if given := d.givenDigest(); err == nil && given != "" {
		if err = verifyFile(file, given); err != nil {
			err = fmt.Errorf("%w the %s that the inventory names: %w", bundle.ErrLacks, d.source, err)
		}
	}
	return file, err
}

// send uploads the file to where downloadPlaceScript expects it.
func (d *download) send(ctx context.Context, digest string) error {
	file, err := d.bundled()
	if err == nil {
		err = verifyFile(file, digest)
	}
	if err != nil {
		return err
	}
	engine.Note(ctx, "sending %s", d.source.fileName())
	folder, name := path.Split(d.Path)
	part := folder + "." + name + ".part"
	return d.host.Upload(ctx, remote.File{Path: part, Mode: 0o600, Content: d.host.Bundle.Read(file.Blob)})
}
