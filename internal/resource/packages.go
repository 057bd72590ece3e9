package resource

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"installer/internal/distro"
	"installer/internal/engine"
	"installer/internal/host"
)

var (
	// apt takes a name that ends in a dash for an order to remove.
	packageName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._+-]*[A-Za-z0-9+])?$`)
	packageSpec = regexp.MustCompile(`^[A-Za-z0-9*?]([A-Za-z0-9._+*?:~^=-]*[A-Za-z0-9+*?~])?$`)
	notOffered  = regexp.MustCompile(`was not found|Unable to find a match|held broken packages|nothing provides`)
	// rpm keeps one version of such a package for each kernel.
	kernelModules     = regexp.MustCompile(`\bkernel(-\w+)?-modules-extra\b`)
	modulesNotOffered = regexp.MustCompile(`Unable to find a match:.*` + kernelModules.String())
	ageNotOffered     = regexp.MustCompile(`(?m)(Unable to find a match:.*|Unable to locate package) age( |$)`)
)

// Packages installs those of a list of packages that a host lacks, or has in another version than the list names.
type Packages struct {
	// LockTimeout bounds the wait for another program that holds the package manager's lock.
	LockTimeout time.Duration
	// Exclude holds patterns of packages that are not installed, even as dependencies.
	Exclude []string
	// Dormant keeps the packages' scripts from starting services and reloading systemd, for a caller that does both.
	Dormant bool
	// References are hosts whose versions of the packages in Copied are taken, if the repositories still have them.
	References []*host.Host
	Copied     []string

	host           *host.Host
	manager        distro.Manager
	specs          []string
	plain, present *host.Probe
	refreshed      bool
}

// NewPackages declares packages as the host's package manager spells them, with versions and wildcards if need be.
func NewPackages(h *host.Host, specs ...string) *Packages {
	specs = slices.Compact(slices.Sorted(slices.Values(specs)))
	p := &Packages{LockTimeout: 20 * time.Minute, host: h, manager: h.Facts.System().Manager, specs: specs}
	if names := slices.DeleteFunc(slices.Clone(p.specs), isPattern); len(names) > 0 {
		p.plain = h.Probe(query(h, "missing-packages", `missing "$@"`, names...))
	}
	if patterns := p.patterns(); len(patterns) > 0 {
		p.present = h.Probe(listInstalled(h, patterns))
	}
	return p
}

func isPattern(spec string) bool { return !packageName.MatchString(spec) }

func (p *Packages) patterns() []string {
	return slices.DeleteFunc(slices.Clone(p.specs), packageName.MatchString)
}

// Check returns a change for each missing package.
func (p *Packages) Check(ctx context.Context) ([]engine.Change, error) {
	if len(p.specs) == 0 {
		return nil, nil
	}
	if err := p.validate(p.specs); err != nil {
		return nil, err
	}
	var changes []engine.Change
	if p.plain != nil {
		output, err := p.plain.Read(ctx)
		if err != nil {
			return nil, err
		}
		changes = Installs(strings.Fields(output)...)
	}
	if p.present == nil {
		return changes, nil
	}
	output, err := p.present.Read(ctx)
	if err != nil {
		return nil, err
	}
	installed := parseInstalled(output)
	for _, spec := range p.patterns() {
		if len(p.matching(installed, spec)) > 0 {
			continue
		}
		change := Installs(spec)[0]
		if i := slices.IndexFunc(installed, func(one distro.Package) bool { return p.manager.Pins(spec, one.Name) }); i >= 0 {
			change.Op = engine.Modify
			change.Summary, change.Restarts = "install in place of "+installed[i].Version, restarted(installed[i].Name)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// Apply installs, in one run of the package manager, every package that the changes name.
func (p *Packages) Apply(ctx context.Context, changes []engine.Change) error {
	specs := Names(changes, "package")
	if len(specs) == 0 {
		return nil
	}
	verb := "refresh-and-install"
	if p.refreshed {
		verb = "install"
	}
	engine.Note(ctx, "installing %s", strings.Join(specs, ", "))
	copied, err := p.CopyVersions(ctx, specs)
	if err != nil {
		return err
	}
	_, err = p.manage(ctx, verb, copied, p.Exclude)
	if err != nil && !slices.Equal(copied, specs) && notOffered.MatchString(err.Error()) {
		engine.Warn(ctx, "the repositories cannot give all the versions that the other nodes have (%s), "+
			"so this one gets the newest", strings.Join(copied, ", "))
		_, err = p.manage(ctx, "install", specs, p.Exclude)
	}
	if err != nil && modulesNotOffered.MatchString(err.Error()) {
		return fmt.Errorf("%w\nthe repositories have no modules for the running kernel; "+
			"update the kernel, reboot, and run again", err)
	}
	if err != nil && ageNotOffered.MatchString(err.Error()) {
		return fmt.Errorf("%w\nbackups.s3 needs age on the control planes; add a repository that has it, such as EPEL, "+
			"or bring the program yourself and set services.packages.mandatory.age to false", err)
	}
	return err
}

// CopyVersions gives each spec in Copied the exact version of the first reference host that has it.
func (p *Packages) CopyVersions(ctx context.Context, specs []string) ([]string, error) {
	var exact []string
	left := slices.Clone(specs)
	for _, reference := range p.References {
		if !slices.ContainsFunc(left, func(spec string) bool { return slices.Contains(p.Copied, spec) }) {
			break
		}
		output, err := reference.Query(ctx, listInstalled(reference, p.Copied))
		if err != nil {
			return nil, fmt.Errorf("reading the package versions of %s: %w", reference.Name, err)
		}
		installed := parseInstalled(output)
		left = slices.DeleteFunc(left, func(spec string) bool {
			found := p.matching(installed, spec)
			if len(found) != 1 || !slices.Contains(p.Copied, spec) {
				return false
			}
			exact = append(exact, p.manager.Exact(found[0]))
			return true
		})
	}
	return append(left, exact...), nil
}

// Offered refreshes the package lists, and returns the version of each of the names that the repositories have.
func (p *Packages) Offered(ctx context.Context, names ...string) (map[string]string, error) {
	engine.Note(ctx, "refreshing the package lists")
	output, err := p.manage(ctx, "offered", names, nil)
	p.refreshed = err == nil
	return parseOffers(output), err
}

// Offers is Offered without a change to the host's package lists. With fresh, it asks the repositories themselves.
func Offers(ctx context.Context, h *host.Host, fresh bool, names ...string) (map[string]string, error) {
	lists := "cached"
	if fresh {
		lists = "fresh"
	}
	output, err := h.Query(ctx, h.Outbound(query(h, "offers", `offers "$@"`, append([]string{lists}, names...)...)))
	return parseOffers(output), err
}

// Refresh fetches the package lists anew. A repository that fails is only a warning, since it may not be needed.
func (p *Packages) Refresh(ctx context.Context) error {
	engine.Note(ctx, "refreshing the package lists")
	trouble, err := p.manage(ctx, "refresh", nil, nil)
	if strings.TrimSpace(trouble) != "" {
		engine.Warn(ctx, "not all the package lists could be fetched:%s", Indent(trouble))
	}
	return err
}

func parseOffers(output string) map[string]string {
	versions := map[string]string{}
	for line := range strings.Lines(output) {
		if name, version, found := strings.Cut(strings.TrimSpace(line), " "); found {
			versions[name] = version
		}
	}
	return versions
}

// Installs returns the changes that install packages.
func Installs(specs ...string) []engine.Change {
	return Changes(engine.Change{Op: engine.Add, Kind: "package", Summary: "install"}, specs...)
}

// restarted returns the service of the cluster's that a new version of a package restarts.
func restarted(name string) []string {
	switch service := strings.TrimSuffix(name, ".io"); service {
	case "containerd", "haproxy", "keepalived":
		return []string{service}
	}
	return nil
}
