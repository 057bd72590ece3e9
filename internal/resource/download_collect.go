package resource

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"installer/internal/bundle"
	"installer/internal/host"
	"installer/internal/remote"
)

// Sources are the package repositories that a host has yet to be given.
type Sources struct {
	File File // empty if there are none
	// Only says that the host's present ones do not count.
	Only bool
}

// CollectPackages has a host download packages with all their dependencies, and adds them to a bundle.
// Names that its repositories lack are left out. The host is not changed.
func CollectPackages(
	ctx context.Context, h *host.Host, w *bundle.Writer, sources Sources, names []string,
) (repository bundle.Repository, err error) {
	take := func(file string) (bundle.Blob, error) {
		return w.Add(func(out io.Writer) error {
			_, err := h.Query(ctx, remote.Cmd{Args: []string{"cat", file}, Stdout: out})
			return err
		})
	}
	err = InScratch(ctx, h, func(folder string) error {
		_, name := path.Split(sources.File.Path)
		cmd := h.Facts.System().Manager.Collect(folder, name, sources.Only, names...)
		cmd.Stdin = []byte(sources.File.Content)
		listing, err := h.Run(ctx, h.Outbound(cmd))
		if err != nil {
			return fmt.Errorf("downloading packages: %w", explain(err))
		}
		for line := range strings.Lines(listing) {
			var p bundle.Package
			var digest string
			if _, err := fmt.Sscan(line, &p.Name, &p.Version, &digest); err != nil {
				return fmt.Errorf("reading %q in the list of packages: %w", line, err)
			}
			if p.Blob, err = take(folder + "/" + digest); err != nil {
				return err
			} else if p.SHA256 != digest {
				return fmt.Errorf("the package %s arrived damaged", p.Name)
			}
			repository.Packages = append(repository.Packages, p)
		}
		repository.Index, err = take(folder + "/index")
		return err
	})
	return repository, err
}
