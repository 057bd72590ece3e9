// Package containerd installs and configures the container runtime, and pulls images through it.
package containerd

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	name = "containerd"

	printMissing = `
for program in ctr containerd-shim-runc-v2 runc; do command -v "$program" >/dev/null || echo "$program"; done
[ ! -e "$1" ] || [ -e "$2" ] || echo unit`
)

// pinnedSeries finds the series in a package's name with a version, as apt and dnf spell it.
var pinnedSeries = regexp.MustCompile(`^containerd(?:\.io)?[=-](?:\d+:)?(\d+\.\d+)`)

type install struct {
	host                       *host.Host
	inv                        *inventory.Cluster
	packages                   *resource.Packages
	association                inventory.Association
	version, missing, unpacked *host.Probe
	// What Check found: the installed version, and whether the archive was unpacked only in part.
	installed catalog.Containerd
	partial   bool
	advised   bool
}

// Install puts containerd, runc and the other packages on a host in one run of the package manager. If the repositories
// have no containerd that is supported with the cluster's version, it takes upstream's archive. See also Keeps.
// If the inventory names containerd's packages, they are among the others, and there is no further source.
func Install(h *host.Host, inv *inventory.Cluster, others *resource.Packages) engine.Action {
	i := &install{host: h, inv: inv.For(h.Node), packages: others, association: association(h, inv)}
	i.version = h.Probe(versionCommand(i.association.Executable))
	i.missing = h.Probe(remote.Script("containerd-parts", printMissing, archivePath, unitPath))
	if i.association.Chosen {
		i.unpacked = h.Probe(host.Exists(archivePath))
	}
	return i
}

func (i *install) Check(ctx context.Context) ([]engine.Change, error) {
	const setting = "services.packages.associations.containerd"
	for _, spec := range i.association.Packages {
		if series := pinnedSeries.FindStringSubmatch(spec); series != nil && !catalog.Containerd(series[1]+".0").Works() {
			return nil, diag.Refuse("%s: %s is too old for Kubernetes, which needs %s or later",
				setting, spec, catalog.ContainerdMinimum())
		}
	}
	changes, err := i.packages.Check(ctx)
	if err != nil {
		return nil, err
	}
	output, err := i.version.Read(ctx)
	if err != nil {
		return nil, err
	}
	i.installed = catalog.ContainerdIn(output)
	keeps := Keeps(i.host, i.inv, i.installed)
	if keeps && !i.advised {
		if err := i.advise(ctx); err != nil {
			return nil, err
		}
	}
	if output, err = i.missing.Read(ctx); err != nil {
		return nil, err
	}
	providedRunc := func(part string) bool { return part == "runc" && bringsRunc(i.host, i.inv) }
	missing := slices.DeleteFunc(strings.Fields(output), providedRunc)
	i.partial = slices.Contains(missing, "unit")

	change := engine.Change{Op: engine.Add, Kind: "runtime", Name: name, Summary: "install"}
	switch {
	case i.association.Chosen && len(changes) > 0:
		return changes, nil
	case i.association.Chosen && !keeps:
		return nil, fmt.Errorf("%s: with %s installed, %s", setting, strings.Join(i.association.Packages, ", "), i.fault())
	case i.installed == "":
	case !keeps:
		change.Op, change.Restarts = engine.Modify, []string{name}
		change.Summary = fmt.Sprintf("replace %s, which is too old for Kubernetes %s", i.installed, i.inv.Version.Minor)
	case slices.Equal(missing, []string{"runc"}):
		return append(changes, resource.Installs("runc")...), nil
	case len(missing) > 0 && !i.association.Chosen:
		change.Summary = "install the missing " + strings.Join(missing, ", ")
	default:
		return changes, nil
	}
	return append(changes, change), nil
}

// advise says, once, what is wrong with a containerd that stays.
func (i *install) advise(ctx context.Context) error {
	i.advised = true
	if advice := Advice(i.installed, i.inv.Version.Minor); advice != "" {
		if setting := Chosen(i.host, i.inv); setting != "" {
			engine.Warn(ctx, "%s; it stays, since %s chooses it", advice, setting)
		} else {
			engine.Warn(ctx, "%s; the upgrade to the next minor replaces it", advice)
		}
	}
	config, _ := expand(i.inv.Services.CRI.Config) // Service reports settings that cannot be read
	for _, setting := range unsupportedSettings(config, i.installed) {
		engine.Warn(ctx, "%s; %s", setting.Message, setting.Fix)
	}
	if len(i.inv.Registry.Credentials) > 0 && !i.installed.ReadsLogins() {
		engine.Warn(ctx, "containerd %s is newer than the installer knows, and may ignore registry.credentials", i.installed)
	}
	if i.unpacked == nil {
		return nil
	}
	unpacked, err := i.unpacked.Read(ctx)
	if unpacked != "" {
		engine.Warn(ctx, "upstream's containerd hides the package that services.packages.associations.containerd names; "+
			"to change over, drain the node, remove %s, and restart containerd",
			strings.Join(upstreamPaths(i.host, i.inv), ", "))
	}
	return err
}

func (i *install) Apply(ctx context.Context, changes []engine.Change) error {
	if !slices.ContainsFunc(changes, func(c engine.Change) bool { return c.Kind == "runtime" }) {
		return i.packages.Apply(ctx, changes)
	}
	state, err := Inspect(ctx, i.host)
	if err != nil {
		return err
	}
	hidden := state.Local && !Keeps(i.host, i.inv, i.installed) // a package would not take its place
	if !i.partial && !hidden {
		set, err := i.choosePackages(ctx)
		if err != nil {
			return err
		} else if set != nil {
			return i.packages.Apply(ctx, slices.Concat(changes, resource.Installs(set...)))
		}
	}
	if err := i.fromUpstream(ctx, state, changes); err != nil {
		return fmt.Errorf("no package gives a containerd that is supported with Kubernetes %s, "+
			"so %s comes from upstream's archive: %w",
			i.inv.Version.Minor, ArchiveVersion(), err)
	}
	return nil
}

func (i *install) choosePackages(ctx context.Context) ([]string, error) {
	offered, err := i.packages.Offered(ctx, "containerd", "containerd.io")
	if err != nil {
		return nil, err
	}
	if i.host.Facts.State.Member() && i.installed.Works() { // it only lacks a part
		return firstSet(i.inv, offered, catalog.Containerd.Works), nil
	}
	set := Packages(i.host, i.inv, offered)
	if set == nil {
		return nil, nil
	}
	// The other nodes' version is not copied if a new node could not keep it.
	copied, err := i.packages.CopyVersions(ctx, set[:1])
	if err == nil && copied[0] != set[0] && !Keeps(i.host, i.inv, catalog.ContainerdIn(copied[0])) {
		i.packages.Copied = slices.DeleteFunc(i.packages.Copied, func(name string) bool { return slices.Contains(set, name) })
	}
	return set, err
}

// fromUpstream writes the unit last: the archive without it is how Check knows of an interrupted run.
func (i *install) fromUpstream(ctx context.Context, state State, changes []engine.Change) error {
	if obstacles := state.InstallObstacles(i.host, i.inv); len(obstacles) > 0 {
		return fmt.Errorf("%s; %s", obstacles[0].Message, obstacles[0].Fix)
	}
	tools, err := resource.NewPackages(i.host, "ca-certificates", "curl", "tar").Check(ctx)
	if err != nil {
		return err
	}
	if err := i.packages.Apply(ctx, slices.Concat(changes, tools)); err != nil {
		return err
	}
	if state.Active { // this has Service restart the old one
		if err := resource.NewPrevious(i.host, name).Save(ctx); err != nil {
			return err
		}
	}
	for _, file := range Upstream(i.host, i.inv) {
		if err := engine.Converge(ctx, resource.NewDownload(i.host, file)); err != nil {
			return fmt.Errorf("%w\nTo do without GitHub, %s", err, OtherSources)
		}
	}
	return engine.Converge(ctx, unitFile(i.host))
}

func (i *install) fault() string {
	if i.installed == "" {
		return "the host has no " + i.association.Executable
	}
	return Advice(i.installed, i.inv.Version.Minor)
}
