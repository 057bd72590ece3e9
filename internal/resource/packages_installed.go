package resource

import (
	_ "embed"
	"path"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed packages_installed.sh
var installedScript string

type installedPackage struct {
	name, version, arch string // rpm's version always has its epoch
	rpm                 bool
}

type installedPackages []installedPackage

// listInstalled prints the installed packages that the specs could match, and some more.
func listInstalled(h *host.Host, specs []string) remote.Cmd {
	args := []string{string(h.Facts.Family)}
	for _, spec := range specs {
		args = append(args, spec[:strings.IndexAny(spec+"-", "-=*?:.")])
	}
	return remote.Script("installed-packages", installedScript, args...)
}

func parseInstalled(h *host.Host, output string) installedPackages {
	var packages installedPackages
	for line := range strings.Lines(output) {
		if fields := strings.Fields(line); len(fields) == 3 {
			packages = append(packages, installedPackage{fields[0], fields[1], fields[2], h.Facts.Family == host.RHEL})
		}
	}
	return packages
}

func (all installedPackages) matching(specs ...string) installedPackages {
	return slices.DeleteFunc(slices.Clone(all), func(p installedPackage) bool { return !slices.ContainsFunc(specs, p.matches) })
}

func (all installedPackages) names() []string {
	var names []string
	for _, p := range all {
		names = append(names, p.name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// matches follows the forms that apt and dnf take.
func (p installedPackage) matches(spec string) bool {
	if !p.rpm {
		name, version, pinned := strings.Cut(spec, "=")
		return Matches(name, p.name, p.name+":"+p.arch) && (!pinned || Matches(version, p.version))
	}
	_, withoutEpoch, _ := strings.Cut(p.version, ":")
	forms := []string{p.name, p.name + "." + p.arch}
	for _, full := range []string{p.version, withoutEpoch} {
		version, _, _ := strings.Cut(full, "-")
		forms = append(forms, p.name+"-"+version, p.name+"-"+full, p.name+"-"+full+"."+p.arch)
	}
	return Matches(spec, forms...)
}

// pinnedBy reports whether a spec names a version, any version, of this package.
func (p installedPackage) pinnedBy(spec string) bool {
	rest, named := strings.CutPrefix(spec, p.name)
	return named && len(rest) > 1 && (rest[0] == '=' || p.rpm && rest[0] == '-' && rest[1] >= '0' && rest[1] <= '9')
}

func (p installedPackage) exact() string {
	if p.rpm {
		return p.name + "-" + p.version
	}
	return p.name + "=" + p.version
}

// Matches reports whether a package pattern, in which * and ? are wildcards, fits one of the texts.
func Matches(pattern string, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		matched, _ := path.Match(pattern, text) // a malformed pattern fits nothing
		return matched
	})
}
