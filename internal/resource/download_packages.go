package resource

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"installer/internal/bundle"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed download_packages.sh
var repositoryScript string

// BundleDir holds what a host has been sent from a bundle and has yet to install.
const BundleDir = remote.StateDir + "/bundle"

const repositoryDir = BundleDir + "/packages"

// Platform names the hosts that can share packages, such as "rocky 9 amd64".
func Platform(facts host.Facts) string {
	return facts.OS + " " + packageRelease(facts) + " " + facts.Arch
}

func packageRelease(facts host.Facts) string {
	if major, _, _ := strings.Cut(facts.OSVersion, "."); facts.Family == host.RHEL {
		return major
	}
	return facts.OSVersion
}

// fromBundle makes a command of the package manager see the bundle's repository and no other, and sends the host
// what installing the names takes. With no packages in a bundle, the command stays as it is.
func fromBundle(ctx context.Context, h *host.Host, cmd remote.Cmd, install []string) (_ remote.Cmd, tidy func(), err error) {
	if h.Bundle == nil || len(h.Bundle.Repositories) == 0 {
		return cmd, func() {}, nil
	}
	tidy = func() { Discard(ctx, h, repositoryDir) }
	packages, err := offerRepository(ctx, h, h.Bundle, repositoryDir, install)
	if err != nil {
		return cmd, tidy, err
	}
	suffix := ".deb"
	if h.Facts.Family == host.RHEL {
		suffix = ".rpm"
	}
	var group errgroup.Group
	group.SetLimit(parallelDownloads)
	for _, p := range packages {
		group.Go(func() error {
			engine.Note(ctx, "sending %s", p.Name)
			return h.Upload(ctx, remote.File{Path: repositoryDir + "/" + p.SHA256 + suffix, Mode: 0o644, Content: h.Bundle.Read(p.Blob)})
		})
	}
	return seeing(repositoryDir, cmd), tidy, group.Wait()
}

// Installable has the host's package manager work out, without changing the host, that a bundle is enough for the names.
func Installable(ctx context.Context, h *host.Host, archive *bundle.Archive, names []string) error {
	return InScratch(ctx, h, func(folder string) error {
		_, err := offerRepository(ctx, h, archive, folder, names)
		return err
	})
}

// offerRepository returns the packages that installing the names takes.
func offerRepository(ctx context.Context, h *host.Host, archive *bundle.Archive, folder string, names []string) ([]bundle.Package, error) {
	repository, found := archive.Repositories[Platform(h.Facts)]
	if !found {
		return nil, fmt.Errorf("%w packages for %s", bundle.ErrLacks, Platform(h.Facts))
	}
	cmd := remote.Script("bundled-packages", repositoryScript, append([]string{string(h.Facts.Family), folder}, names...)...)
	var err error
	if cmd.Stdin, err = io.ReadAll(archive.Read(repository.Index)); err != nil {
		return nil, err
	}
	output, err := h.Query(ctx, seeing(folder, cmd))
	if err = explain(err); isAboutSource(err) && !strings.Contains(err.Error(), "No space left") {
		return nil, fmt.Errorf("%w packages: %w", bundle.ErrLacks, err)
	}
	needed := strings.Fields(output)
	return slices.DeleteFunc(slices.Clone(repository.Packages), func(p bundle.Package) bool { return !slices.Contains(needed, p.Name) }), err
}

func seeing(folder string, cmd remote.Cmd) remote.Cmd {
	cmd.Args = append([]string{
		"env", "APT_CONFIG=" + folder + "/apt.conf",
		fmt.Sprintf("DNF_OPTIONS=--setopt=reposdir=%s --setopt=cachedir=%[1]s/cache --disableplugin=subscription-manager", folder),
	}, cmd.Args...)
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
