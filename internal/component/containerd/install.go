// Package containerd installs and configures the container runtime, and pulls images through it.
package containerd

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

var (
	//go:embed containerd.service
	unit string

	// Distributions add an epoch and a revision, as in 1:1.7.24~ds1-6.
	versionNumber = regexp.MustCompile(`\d+\.\d+\.\d+`)
)

const (
	name     = "containerd"
	unitPath = "/etc/systemd/system/containerd.service"
	// archivePath outlives a reset of the installer's records, like the programs that come out of it.
	archivePath = "/usr/local/lib/installer/containerd.tar.gz"

	printVersion = `! command -v "${1-containerd}" >/dev/null || "${1-containerd}" --version`
	printLacking = `
for program in ctr containerd-shim-runc-v2 runc; do command -v "$program" >/dev/null || echo "$program"; done
[ ! -e "$1" ] || [ -e "$2" ] || echo unit`
)

// Version returns the version of the host's containerd, such as 1.7.24, or nothing if it has none.
func Version(ctx context.Context, h *host.Host) (string, error) {
	output, err := h.Query(ctx, remote.Script("containerd-version", printVersion))
	return versionNumber.FindString(output), err
}

// Advice says whether a minor's kubelet can use a containerd, and what to tell the user if it is too old or below
// the recommended version.
func Advice(containerd string, minor catalog.Minor) (warning string, usable bool) {
	release := catalog.ContainerdFor(minor)
	found, err := version.ParseGeneric(versionNumber.FindString(containerd))
	below := func(limit string) bool { return limit != "" && found.LessThan(version.MustParseGeneric(limit)) }
	switch {
	case err != nil:
		return fmt.Sprintf("%q is not a containerd version", containerd), false
	case below(release.Minimum):
		return fmt.Sprintf("containerd %s is too old for Kubernetes %s, which needs %s or later", found, minor, release.Minimum), false
	case below(release.Recommended):
		return fmt.Sprintf("containerd %s works with Kubernetes %s, but %s or later is recommended", found, minor, release.Recommended), true
	}
	return "", true
}

type install struct {
	host             *host.Host
	minor            catalog.Minor
	packages         *resource.Packages
	association      inventory.Association
	removed          []string // patterns of packages that the inventory removes
	version, lacking *host.Probe
	// What Check found: the installed version, and whether the archive was unpacked only in part.
	installed string
	partial   bool
	advised   bool
}

// Install puts containerd, runc and the other packages on a host in one run of the package manager. containerd comes from
// the upstream archive if the repositories have none that the kubelet can use. A usable one that is there is kept.
// If the inventory names containerd's packages, they are among the others, and there is no further source.
func Install(h *host.Host, inv *inventory.Cluster, others *resource.Packages) engine.Action {
	association := inv.Services.Packages.Association(h.Facts.Release(), name)
	return &install{
		host: h, minor: inv.Version.Minor, packages: others, association: association, removed: inv.Services.Packages.Remove.Include,
		version: h.Probe(remote.Script("containerd-version", printVersion, association.Executable)),
		lacking: h.Probe(remote.Script("containerd-parts", printLacking, archivePath, unitPath)),
	}
}

func (i *install) Check(ctx context.Context) ([]engine.Change, error) {
	changes, err := i.packages.Check(ctx)
	if err != nil {
		return nil, err
	}
	output, err := i.version.Read(ctx)
	if err != nil {
		return nil, err
	}
	i.installed = versionNumber.FindString(output)
	if advice, usable := Advice(i.installed, i.minor); usable && advice != "" && !i.advised {
		i.advised = true
		engine.Warn(ctx, "%s", advice)
	}
	if output, err = i.lacking.Read(ctx); err != nil {
		return nil, err
	}
	lacking := strings.Fields(output)
	i.partial = slices.Contains(lacking, "unit")

	change := engine.Change{Op: engine.Add, Kind: "runtime", Name: name, Summary: "install"}
	switch {
	case i.association.Chosen && len(changes) > 0:
		return changes, nil
	case i.association.Chosen && !i.usable(i.installed):
		return nil, fmt.Errorf("services.packages.associations.containerd: with %s installed, %s", strings.Join(i.association.Packages, ", "), i.fault())
	case i.installed == "":
	case !i.usable(i.installed):
		change.Op = engine.Modify
		change.Summary, change.Restarts = "replace "+i.installed+", which is too old", []string{name}
	case slices.Equal(lacking, []string{"runc"}):
		return append(changes, packageChanges("runc")...), nil
	case len(lacking) > 0 && !i.association.Chosen:
		change.Summary = "install the missing " + strings.Join(lacking, ", ")
	default:
		return changes, nil
	}
	return append(changes, change), nil
}

func (i *install) Apply(ctx context.Context, changes []engine.Change) error {
	if !slices.ContainsFunc(changes, func(c engine.Change) bool { return c.Kind == "runtime" }) {
		return i.packages.Apply(ctx, changes)
	}
	if !i.partial {
		offered, err := i.packages.Offered(ctx, "containerd", "containerd.io")
		switch {
		case err != nil:
			return err
		case i.usable(offered["containerd"]) && !i.removes("containerd", "runc"):
			return i.packages.Apply(ctx, slices.Concat(changes, packageChanges("containerd", "runc")))
		case i.usable(offered["containerd.io"]) && !i.removes("containerd.io"): // Docker's build, which holds runc
			return i.packages.Apply(ctx, slices.Concat(changes, packageChanges("containerd.io")))
		}
	}
	tools, err := resource.NewPackages(i.host, "ca-certificates", "curl", "tar").Check(ctx)
	if err != nil {
		return err
	}
	if err := i.packages.Apply(ctx, slices.Concat(changes, tools)); err != nil {
		return err
	}
	if err := i.fromUpstream(ctx); err != nil {
		return fmt.Errorf("the host's repositories have no containerd %s or later, so it comes from upstream: %w",
			catalog.ContainerdFor(i.minor).Minimum, err)
	}
	return nil
}

// fromUpstream writes the unit last: the archive without it is how Check knows of an interrupted run.
func (i *install) fromUpstream(ctx context.Context) error {
	archive, runc := catalog.ContainerdArchive(), catalog.RuncBinary()
	err := engine.Sequence{
		resource.NewDownload(i.host, resource.Download{Path: "/usr/local/sbin/runc", Source: runc.URL, ChecksumURL: runc.ChecksumURL}),
		resource.NewDownload(i.host, resource.Download{
			Path: archivePath, Source: archive.URL, ChecksumURL: archive.ChecksumURL, Mode: 0o644, Unpack: "/usr/local",
		}),
		resource.NewFiles(i.host, "", resource.File{Path: unitPath, Content: unit}),
	}.Apply(ctx, nil)
	if err != nil {
		return err
	}
	return i.host.Do(ctx, remote.Script("systemctl", `systemctl daemon-reload; systemctl try-restart containerd.service`))
}

func (i *install) usable(containerd string) bool {
	_, usable := Advice(containerd, i.minor)
	return usable
}

func (i *install) fault() string {
	if i.installed == "" {
		return "the host has no " + i.association.Executable
	}
	advice, _ := Advice(i.installed, i.minor)
	return advice
}

func (i *install) removes(names ...string) bool {
	return slices.ContainsFunc(i.removed, func(pattern string) bool { return resource.Matches(pattern, names...) })
}

func packageChanges(names ...string) []engine.Change {
	var changes []engine.Change
	for _, name := range names {
		changes = append(changes, engine.Change{Op: engine.Add, Kind: "package", Name: name, Summary: "install"})
	}
	return changes
}
