package resource

import (
	"context"
	"maps"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
)

// Removal removes the installed packages that include picks and exclude does not, with those that depend on them.
// It spares what p installs and what is needed, and fails rather than take one of those, an excluded one, or our way into the host.
func (p *Packages) Removal(include, exclude []string, needed ...string) engine.Action {
	kept := slices.Concat(exclude, p.specs, needed, []string{"openssh-server", "sudo", "sudo-rs", "systemd"})
	present := p.host.Probe(listInstalled(p.host, slices.Concat(include, kept)))
	var spared []string
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			output, err := present.Read(ctx)
			installed := parseInstalled(p.host, output)
			spared = installed.matching(kept...).names()
			var changes []engine.Change
			for _, name := range installed.matching(include...).names() {
				if !slices.Contains(spared, name) {
					changes = append(changes, engine.Change{Op: engine.Delete, Kind: "package", Name: name, Summary: "remove", Restarts: restarted(name)})
				} else if slices.Contains(include, name) && len(installed.matching(name).matching(exclude...)) == 0 {
					engine.Warn(ctx, "%s is under services.packages.remove, and stays because the host needs it", name)
				}
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			names := changedPackages(changes)
			engine.Note(ctx, "removing %s", strings.Join(names, ", "))
			_, err := p.manage(ctx, "remove", names, spared)
			return err
		},
	}
}

// Upgrade brings the installed packages that include picks and exclude does not to the repositories' newest version.
// One whose version is named, in include or in what p installs, is kept at that.
func (p *Packages) Upgrade(include, exclude []string) engine.Action {
	pins := slices.Concat(p.specs, include)
	present := p.host.Probe(listInstalled(p.host, pins))
	var spared []string
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			output, err := present.Read(ctx)
			if err != nil {
				return nil, err
			}
			installed := parseInstalled(p.host, output)
			spared = slices.Clone(exclude)
			var changes []engine.Change
			for _, one := range installed {
				if slices.ContainsFunc(p.specs, one.pinnedBy) && !kernelModules.MatchString(one.name) { // a new kernel needs its own
					spared = append(spared, one.name)
				} else if i := slices.IndexFunc(include, one.pinnedBy); i >= 0 && one.matches(include[i]) {
					spared = append(spared, one.name)
				} else if i >= 0 {
					changes = append(changes, engine.Change{Kind: "package", Name: include[i], Summary: "upgrade from " + one.version, Restarts: restarted(one.name)})
				}
			}
			if output, err = p.manage(ctx, "upgradable", nil, spared); err != nil {
				return nil, err
			}
			newer := parseOffers(output)
			for _, name := range slices.Sorted(maps.Keys(newer)) {
				picks := func(spec string) bool { return Matches(spec, name) }
				pinned := slices.ContainsFunc(include, installedPackage{name: name, rpm: p.host.Facts.Family == host.RHEL}.pinnedBy)
				if slices.ContainsFunc(include, picks) && !pinned {
					changes = append(changes, engine.Change{Kind: "package", Name: name, Summary: "upgrade to " + newer[name], Restarts: restarted(name)})
				}
			}
			return changes, nil
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			engine.Note(ctx, "upgrading %d packages", len(changes))
			_, err := p.manage(ctx, "upgrade", changedPackages(changes), spared)
			return err
		},
	}
}
