package resource

import (
	"context"
	"maps"
	"slices"
	"strings"

	"installer/internal/engine"
)

// Removal removes the installed packages that include picks and exclude does not, with those that depend on them.
// It fails rather than remove what p installs, what is needed or excluded, or our way into the host.
func (p *Packages) Removal(include, exclude []string, needed ...string) engine.Action {
	kept := slices.Concat(exclude, p.specs, needed, []string{"openssh-server", "sudo", "sudo-rs", "systemd"})
	present := p.host.Probe(listInstalled(p.host, slices.Concat(include, kept)))
	var spared []string
	return engine.Funcs{
		OnCheck: func(ctx context.Context) (changes []engine.Change, _ error) {
			output, err := present.Read(ctx)
			installed := parseInstalled(output)
			spared = namesOf(p.matching(installed, kept...))
			for _, name := range namesOf(p.matching(installed, include...)) {
				if !slices.Contains(spared, name) {
					changes = append(changes, packageChange(engine.Delete, name, name, "remove"))
				} else if slices.Contains(include, name) && len(p.matching(p.matching(installed, name), exclude...)) == 0 {
					engine.Warn(ctx, "%s is under services.packages.remove, and stays because the host needs it", name)
				}
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			names := Names(changes, "package")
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
			spared = slices.Clone(exclude)
			var changes []engine.Change
			for _, one := range parseInstalled(output) {
				switch pin := p.pin(include, one.Name); {
				case p.keepsVersion(one.Name), pin != "" && p.manager.Matches(pin, one):
					spared = append(spared, one.Name)
				case pin != "":
					changes = append(changes, packageChange("", pin, one.Name, "upgrade from "+one.Version))
				}
			}
			if output, err = p.manage(ctx, "upgradable", nil, spared); err != nil {
				return nil, err
			}
			newer := parseOffers(output)
			for _, name := range slices.Sorted(maps.Keys(newer)) {
				if AnyMatches(include, name) && p.pin(include, name) == "" {
					changes = append(changes, packageChange("", name, name, "upgrade to "+newer[name]))
				}
			}
			return changes, nil
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			engine.Note(ctx, "upgrading %d packages", len(changes))
			_, err := p.manage(ctx, "upgrade", Names(changes, "package"), spared)
			return err
		},
	}
}

// keepsVersion reports whether what p installs names a version of a package. A new kernel needs its own modules.
func (p *Packages) keepsVersion(name string) bool {
	return p.pin(p.specs, name) != "" && !kernelModules.MatchString(name)
}

func packageChange(op engine.Op, spec, name, summary string) engine.Change {
	return engine.Change{Op: op, Kind: "package", Name: spec, Summary: summary, Restarts: restarted(name)}
}
