package resource

import (
	_ "embed"
	"slices"
	"strings"

	"installer/internal/distro"
	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed packages_installed.sh
var installedScript string

// query runs shell text after the functions of the host's package manager. The family goes first, for the log.
func query(h *host.Host, name, text string, args ...string) remote.Cmd {
	text = remote.WithFunctions(h.Facts.System().Manager.Queries(), "shift\n"+text)
	return remote.Script(name, text, append([]string{string(h.Facts.Family)}, args...)...)
}

// listInstalled prints the installed packages that the specs could match, and some more.
func listInstalled(h *host.Host, specs []string) remote.Cmd {
	var starts []string
	for _, spec := range specs {
		starts = append(starts, spec[:strings.IndexAny(spec+"-", "-=*?:.")])
	}
	return query(h, "installed-packages", installedScript, starts...)
}

func parseInstalled(output string) (packages []distro.Package) {
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) == 3 {
			packages = append(packages, distro.Package{Name: fields[0], Version: fields[1], Arch: fields[2]})
		}
	}
	return packages
}

// matching returns the packages that one of the specs picks.
func (p *Packages) matching(all []distro.Package, specs ...string) []distro.Package {
	return slices.DeleteFunc(slices.Clone(all), func(one distro.Package) bool {
		return !slices.ContainsFunc(specs, func(spec string) bool { return p.manager.Matches(spec, one) })
	})
}

// pin returns the first of the specs that names a version of a package, or nothing.
func (p *Packages) pin(specs []string, name string) string {
	if i := slices.IndexFunc(specs, func(spec string) bool { return p.manager.Pins(spec, name) }); i >= 0 {
		return specs[i]
	}
	return ""
}

func namesOf(all []distro.Package) (names []string) {
	for _, one := range all {
		names = append(names, one.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// AnyMatches reports whether one of the package patterns, in which * and ? are wildcards, fits one of the names.
func AnyMatches(patterns []string, names ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { return distro.Glob(pattern, names...) })
}
