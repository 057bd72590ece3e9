package resource

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"strings"

	"installer/internal/bundle"
	"installer/internal/host"
	"installer/internal/remote"
)

var (
	//go:embed download_collect_apt.sh
	collectAptScript string
	//go:embed download_collect_dnf.sh
	collectDnfScript string
)

// CollectPackages has a host download packages with all their dependencies, and adds them to a bundle.
// Names that its repositories lack are left out. The host is not changed.
func CollectPackages(ctx context.Context, h *host.Host, w *bundle.Writer, names []string) (repository bundle.Repository, err error) {
	take := func(path string) (bundle.Blob, error) {
		return w.Add(func(out io.Writer) error {
			_, err := h.Query(ctx, remote.Cmd{Args: []string{"cat", path}, Stdout: out})
			return err
		})
	}
	err = InScratch(ctx, h, func(folder string) error {
		cmd := remote.Script("apt", collectAptScript, append([]string{folder}, names...)...)
		if h.Facts.Family == host.RHEL {
			cmd = remote.Script("dnf", collectDnfScript, append([]string{folder, packageRelease(h.Facts)}, names...)...)
		}
		listing, err := h.Query(ctx, h.Outbound(cmd))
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
