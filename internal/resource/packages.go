package resource

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

var (
	//go:embed packages_missing.sh
	missingScript string

	// apt takes a name that ends in a dash for an order to remove.
	packageName = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._+-]*[A-Za-z0-9+])?$`)
	packageSpec = regexp.MustCompile(`^[A-Za-z0-9*?]([A-Za-z0-9._+*?:~^=-]*[A-Za-z0-9+*?~])?$`)
	notOffered  = regexp.MustCompile(`was not found|Unable to find a match|held broken packages|nothing provides`)
	// rpm keeps one version of such a package for each kernel.
	kernelModules     = regexp.MustCompile(`\bkernel(-\w+)?-modules-extra\b`)
	modulesNotOffered = regexp.MustCompile(`Unable to find a match:.*` + kernelModules.String())
)

// Packages installs those of a list of packages that a host lacks, or has in another version than the list names.
type Packages struct {
	// LockTimeout bounds the wait for another program that holds the package manager's lock.
	LockTimeout time.Duration
	// Exclude holds patterns of packages that are not installed, even as dependencies.
	Exclude []string
	// Dormant keeps the packages' scripts from starting services and reloading systemd, for a caller that does both itself.
	Dormant bool
	// Models are hosts whose versions of the packages in Copied are taken, where the repositories still have them.
	Models []*host.Host
	Copied []string

	host           *host.Host
	specs          []string
	plain, present *host.Probe
	refreshed      bool
}

// NewPackages declares packages as the host's package manager spells them, with versions and wildcards if need be.
func NewPackages(h *host.Host, specs ...string) *Packages {
	p := &Packages{LockTimeout: 20 * time.Minute, host: h, specs: slices.Compact(slices.Sorted(slices.Values(specs)))}
	if names := slices.DeleteFunc(slices.Clone(p.specs), isPattern); len(names) > 0 {
		p.plain = h.Probe(remote.Script("missing-packages", missingScript, append([]string{string(h.Facts.Family)}, names...)...))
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
		for _, name := range strings.Fields(output) {
			changes = append(changes, engine.Change{Op: engine.Add, Kind: "package", Name: name, Summary: "install"})
		}
	}
	if p.present == nil {
		return changes, nil
	}
	output, err := p.present.Read(ctx)
	if err != nil {
		return nil, err
	}
	installed := parseInstalled(p.host, output)
	for _, spec := range p.patterns() {
		if len(installed.matching(spec)) > 0 {
			continue
		}
		change := engine.Change{Op: engine.Add, Kind: "package", Name: spec, Summary: "install"}
		if i := slices.IndexFunc(installed, func(other installedPackage) bool { return other.pinnedBy(spec) }); i >= 0 {
			change.Op = engine.Modify
			change.Summary, change.Restarts = "install in place of "+installed[i].version, restarted(installed[i].name)
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// Apply installs, in one run of the package manager, every package that the changes name.
func (p *Packages) Apply(ctx context.Context, changes []engine.Change) error {
	specs := changedPackages(changes)
	if len(specs) == 0 {
		return nil
	}
	verb := "refresh-and-install"
	if p.refreshed {
		verb = "install"
	}
	engine.Note(ctx, "installing %s", strings.Join(specs, ", "))
	copied, err := p.LikeModels(ctx, specs)
	if err != nil {
		return err
	}
	_, err = p.manage(ctx, verb, copied, p.Exclude)
	if err != nil && !slices.Equal(copied, specs) && notOffered.MatchString(err.Error()) {
		engine.Warn(ctx, "the repositories cannot give all the versions that the other nodes have (%s), so this one gets the newest", strings.Join(copied, ", "))
		_, err = p.manage(ctx, "install", specs, p.Exclude)
	}
	if err != nil && modulesNotOffered.MatchString(err.Error()) {
		return fmt.Errorf("%w\nthe repositories have no modules for the running kernel; update the kernel, reboot, and run again", err)
	}
	return err
}

// LikeModels gives each spec that is to be copied the exact version of the first model that has it.
func (p *Packages) LikeModels(ctx context.Context, specs []string) ([]string, error) {
	var exact []string
	left := slices.Clone(specs)
	for _, model := range p.Models {
		if !slices.ContainsFunc(left, func(spec string) bool { return slices.Contains(p.Copied, spec) }) {
			break
		}
		output, err := model.Query(ctx, listInstalled(model, p.Copied))
		if err != nil {
			return nil, fmt.Errorf("reading the package versions of %s: %w", model.Name, err)
		}
		installed := parseInstalled(model, output)
		left = slices.DeleteFunc(left, func(spec string) bool {
			found := installed.matching(spec)
			if len(found) != 1 || !slices.Contains(p.Copied, spec) {
				return false
			}
			exact = append(exact, found[0].exact())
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

// Refresh fetches the package lists anew. A repository that fails is a warning: it matters only once something is needed of it.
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

func changedPackages(changes []engine.Change) []string {
	var names []string
	for _, change := range changes {
		if change.Kind == "package" {
			names = append(names, change.Name)
		}
	}
	return names
}

// restarted returns the service of the cluster's that a new version of a package restarts.
func restarted(name string) []string {
	if service := strings.TrimSuffix(name, ".io"); service == "containerd" || service == "haproxy" || service == "keepalived" {
		return []string{service}
	}
	return nil
}
