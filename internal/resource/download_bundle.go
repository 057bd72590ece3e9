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
func (d Download) Collect(ctx context.Context, w *bundle.Writer, arch string, get Get) (err error) {
	source, wanted, pinned := newLink(arch, d.Source), d.givenDigest(), false
	produce := func(out io.Writer) error { return get(ctx, source.url(), out) }
	if d.Local != "" {
		produce = func(out io.Writer) error { return copyLocal(d.localPath(arch), out) }
	} else if wanted == "" {
		wanted, pinned, err = d.published(arch, func(list link) (string, error) {
			var text strings.Builder
			err := get(ctx, list.url(), &text)
			return text.String(), err
		})
		if err != nil {
			return err
		}
	}
	file, err := w.AddFile(source.url(), produce)
	if err == nil && wanted != "" {
		err = verifyFile(file, wanted)
	}
	if err != nil {
		return fmt.Errorf("downloading %s: %w", source, d.explainPin(arch, pinned, err))
	}
	return nil
}

func verifyFile(file bundle.File, wanted string) error {
	algorithm, sum, _ := strings.Cut(wanted, ":")
	if found := map[string]string{"sha256": file.SHA256, "sha1": file.SHA1}[algorithm]; found != sum {
		return fmt.Errorf("%s: its %s is %s, and should be %s", wrongChecksum, algorithm, found, sum)
	}
	return nil
}

// RequireBundled returns an error unless the host has the file already, or its bundle does.
func RequireBundled(ctx context.Context, h *host.Host, spec Download) error {
	if spec.Local != "" {
		return RequireLocal(ctx, h, spec)
	}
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

func (d *download) send(ctx context.Context, digest string) error {
	file, err := d.bundled()
	if err == nil {
		err = verifyFile(file, digest)
	}
	if err != nil {
		return err
	}
	return d.upload(ctx, d.host.Bundle.Read(file.Blob))
}

// upload puts the content where downloadPlaceScript expects it.
func (d *download) upload(ctx context.Context, content io.Reader) error {
	engine.Note(ctx, "sending %s", d.source.fileName())
	folder, name := path.Split(d.Path)
	part := folder + "." + name + ".part"
	return d.host.Upload(ctx, remote.File{Path: part, Mode: 0o600, Content: content})
}
