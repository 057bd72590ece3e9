// Package distro holds all that differs between Linux distributions. Each family has a file, and an entry in families.
package distro

import (
	_ "embed"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"installer/internal/remote"
)

// families has the default first, which also describes the hosts of no known family.
var families = []family{debian{}, rhel{}}

// Family names a group of distributions that share a package manager. It is empty for one that we do not know.
type Family string

type family interface {
	name() Family
	// ids are the values of ID or ID_LIKE in os-release.
	ids() []string
	// supported names the known releases, for a message.
	supported() string
	// samples has one system for each Release.
	samples() []System
	describe(os, version string) System
	// repositoryPath returns where a file of repositories goes, or nothing if it is in another family's syntax.
	repositoryPath(content string) string
}

// System is one release of a distribution.
type System struct {
	Family      Family
	OS, Version string // ID and VERSION_ID of os-release
	// Known is false for a release that is only treated like the nearest known one.
	Known bool
	// Release is its key in the inventory's sections by system, such as rhel9.
	Release string
	// PackageRelease is the part of Version that hosts must share to share packages.
	PackageRelease string
	// PackageNames holds the packages that are not named after their program.
	PackageNames map[string]string
	Manager      Manager
	Holds        Holds
	// NeedsReboot prints why the host has to reboot for its updates to take effect, or nothing. It only reads.
	NeedsReboot remote.Cmd

	// TrustFolder holds additional CAs, and RebuildTrust makes the system's store take them in.
	TrustFolder  string
	RebuildTrust remote.Cmd
	// HostsTemplate is the file from which cloud-init writes /etc/hosts.
	HostsTemplate string
	// DhclientHooks is the folder of dhclient's hooks, if it has one.
	DhclientHooks string

	ChronyUnit, ChronyConfig, ChronyDrift string
	HasTimesyncd, PrefersTimesyncd        bool

	// ContainerPolicy is the package with SELinux's rules for containers. It is empty where SELinux is not used.
	ContainerPolicy string
	// PackagedModules says that the kernel modules of a node are in a package of their own. See Manager.KernelModules.
	PackagedModules bool
	LacksCNIPlugins bool
	// MinimalCurl says that curl may be built without telnet, by which scripts talk to haproxy.
	MinimalCurl bool
	// OldHAProxy says that haproxy predates the option strict-limits.
	OldHAProxy bool
	// AptLists says that package lists are files that a preflight can search, and that an image may have none.
	AptLists bool
}

// Package is an installed package. Its Version is as Manager.Query prints it.
type Package struct{ Name, Version, Arch string }

// Manager is a package manager. A spec is a package as its command line takes it, perhaps with a version or wildcards.
type Manager interface {
	// Manage runs a verb of those that apt.sh lists.
	Manage(verb string, specs ...string) remote.Cmd
	// Queries is shell text that defines the functions which apt_queries.sh does.
	Queries() string
	// Collect downloads packages for a bundle, as apt_collect.sh describes.
	Collect(folder, sources string, only bool, names ...string) remote.Cmd
	// BundleVariable is the NAME=VALUE by which the manager sees only the repository in a folder.
	BundleVariable(folder string) string
	// Suffix ends the name of a package's file.
	Suffix() string

	// Matches reports whether a spec picks a package.
	Matches(spec string, p Package) bool
	// Pins reports whether a spec names a version, any version, of a package.
	Pins(spec, name string) bool
	// Exact returns the spec of just this version.
	Exact(p Package) string
	// NameOf returns a spec without its version.
	NameOf(spec string) string
	// KernelModules returns the package with a kernel's further modules, or one with no name.
	KernelModules(kernel string) Package
}

// Holds says how automatic updates are kept off packages and services: by files of ours, or by a block in Config.
type Holds struct {
	// Files returns the content of each file, by path.
	Files func(packages, services []string) map[string]string
	// Config is the updater's own file, and Block returns what goes before its other lines.
	Config string
	Block  func(lines, packages []string) (string, error)
}

// Identify returns the family of the first known one of a host's ID and ID_LIKE.
func Identify(ids ...string) Family {
	for _, id := range ids {
		for _, f := range families {
			if slices.Contains(f.ids(), id) {
				return f.name()
			}
		}
	}
	return ""
}

// Of describes a host's system.
func Of(name Family, os, version string) System {
	i := slices.IndexFunc(families, func(f family) bool { return f.name() == name })
	return families[max(i, 0)].describe(os, version)
}

// Samples returns one system for each set of package names.
var Samples = sync.OnceValue(func() (all []System) {
	for _, f := range families {
		all = append(all, f.samples()...)
	}
	return all
})

// OfRelease returns the sample that has a Release.
func OfRelease(release string) System {
	return Samples()[max(0, slices.IndexFunc(Samples(), func(s System) bool { return s.Release == release }))]
}

// Supported names all the known releases, for a message.
func Supported() string {
	var names []string
	for _, f := range families {
		names = append(names, f.supported())
	}
	return strings.Join(names, ", or ")
}

// RepositoryFile returns the family that can read a file of repositories, and its path there.
func RepositoryFile(content string) (Family, string) {
	for _, f := range slices.Backward(families) { // the default takes any text
		if file := f.repositoryPath(content); file != "" {
			return f.name(), file
		}
	}
	return "", ""
}

// newKernelScript starts each family's NeedsReboot.
//
//go:embed new_kernel.sh
var newKernelScript string

//go:embed repositories.sh
var repositoriesScript string

// ListRepositories prints the host's own files of repositories that have been given a suffix, which may be empty.
func ListRepositories(suffix string) remote.Cmd {
	return remote.Script("repositories", repositoriesScript, suffix)
}

// majorOf returns zero for a rolling release, which has no number.
func majorOf(version string) int {
	text, _, _ := strings.Cut(version, ".")
	major, _ := strconv.Atoi(text)
	return major
}

// Glob reports whether a package pattern, in which * and ? are wildcards, fits one of the texts.
func Glob(pattern string, texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		matched, _ := path.Match(pattern, text) // a malformed pattern fits nothing
		return matched
	})
}
