package resource

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"installer/internal/bundle"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

// BundleDir holds what a host has been sent from a bundle and has yet to install.
const BundleDir = layout.State + "/bundle"

const repositoryDir = BundleDir + "/packages"

// Platform names the hosts that can share packages, such as "rocky 9 amd64".
func Platform(facts host.Facts) string {
	return facts.OS + " " + facts.System().PackageRelease + " " + facts.Arch
}

// fromBundle makes a command of the package manager see the bundle's repository and no other, and sends the host
// what installing the names takes. With no packages in a bundle, the command stays as it is.
func fromBundle(ctx context.Context, h *host.Host, cmd remote.Cmd, install []string) (remote.Cmd, func(), error) {
	if h.Bundle == nil || len(h.Bundle.Repositories) == 0 {
		return cmd, func() {}, nil
	}
	cleanup := func() { Discard(ctx, h, repositoryDir) }
	packages, err := offerRepository(ctx, h, h.Bundle, repositoryDir, install)
	if err != nil {
		return cmd, cleanup, err
	}
	var group errgroup.Group
	group.SetLimit(parallelDownloads)
	for _, p := range packages {
		group.Go(func() error {
			engine.Note(ctx, "sending %s", p.Name)
			path := repositoryDir + "/" + p.SHA256 + h.Facts.System().Manager.Suffix()
			return h.Upload(ctx, remote.File{Path: path, Mode: 0o644, Content: h.Bundle.Read(p.Blob)})
		})
	}
	return withRepository(h, repositoryDir, cmd), cleanup, group.Wait()
}

// Installable has the host's package manager work out, with no change, that a bundle is enough for the names.
func Installable(ctx context.Context, h *host.Host, archive *bundle.Archive, names []string) error {
	return InScratch(ctx, h, func(folder string) error {
		_, err := offerRepository(ctx, h, archive, folder, names)
		return err
	})
}

// offerRepository returns the packages that installing the names takes.
func offerRepository(
	ctx context.Context, h *host.Host, archive *bundle.Archive, folder string, names []string,
) ([]bundle.Package, error) {
	repository, found := archive.Repositories[Platform(h.Facts)]
	if !found {
		return nil, fmt.Errorf("%w packages for %s", bundle.ErrLacks, Platform(h.Facts))
	}
	cmd := query(h, "bundled-packages", `bundled "$@"`, append([]string{folder}, names...)...)
	var err error
	if cmd.Stdin, err = io.ReadAll(archive.Read(repository.Index)); err != nil {
		return nil, err
	}
	output, err := h.Query(ctx, withRepository(h, folder, cmd))
	if err = explain(err); isAboutSource(err) && !strings.Contains(err.Error(), "No space left") {
		return nil, fmt.Errorf("%w packages: %w", bundle.ErrLacks, err)
	}
	needed := strings.Fields(output)
	unneeded := func(p bundle.Package) bool { return !slices.Contains(needed, p.Name) }
	return slices.DeleteFunc(slices.Clone(repository.Packages), unneeded), err
}

func withRepository(h *host.Host, folder string, cmd remote.Cmd) remote.Cmd {
	cmd.Args = append([]string{"env", h.Facts.System().Manager.BundleVariable(folder)}, cmd.Args...)
	return cmd
}

// Discard removes what was needed only for a while. A failure is not worth reporting over the result of the work.
func Discard(ctx context.Context, h *host.Host, path string) {
	_, _ = h.Query(ctx, host.RemoveTree(path))
}

// /tmp and /var/tmp may be small, or mounted noexec. The link has the folder removed even if we are killed.
const makeScratch = `
folder=$(mktemp -d /var/lib/installer-scratch.XXXXXXXXXX)
[ -z "${` + remote.SessionEnv + `-}" ] || ln -s "$folder" "$` + remote.SessionEnv + `/staging.${folder##*.}"
printf %s "$folder"`

// InScratch lends a folder on a host that is otherwise left as it is.
func InScratch(ctx context.Context, h *host.Host, use func(folder string) error) error {
	folder, err := h.Query(ctx, remote.Script("scratch", makeScratch))
	if err != nil {
		return err
	}
	defer Discard(ctx, h, folder)
	return use(folder)
}
