package catalog

import (
	_ "embed"
	"slices"
	"strings"

	utilversion "k8s.io/apimachinery/pkg/util/version"
)

//go:embed plugins.yaml
var pluginsSource []byte

// Plugin is a built-in add-on.
type Plugin struct {
	Priority int
	// Network marks a pod network.
	Network bool
	// Versions gives the default version from each Kubernetes minor on, oldest first.
	Versions []struct {
		From    Minor
		Version string
	}
	// Aliases turns a version as KubeMarine numbers it into the upstream one.
	Aliases map[string]string
	// Source is a manifest's URL, a chart repository or an OCI reference.
	PluginManifest
	// Chart is empty for a plugin that is a manifest.
	Chart, Namespace string
	// APIServer is Calico's second manifest.
	APIServer PluginManifest
	// Retired is advice for the users of an add-on that nobody maintains: of any version, or of those that start with
	// one of RetiredVersions.
	Retired         string
	RetiredVersions []string
	// Proxies gives the image of Envoy for each version of Envoy Gateway.
	Proxies map[string]string
	// NeedsX8664V2 holds the versions whose amd64 images do not run on an older processor.
	NeedsX8664V2 PluginVersions
	// Policies are the kinds of network policy that only some versions enforce.
	Policies []PolicyKind
}

// PluginVersions is the versions from one release up to, but not with, another. With no From it is empty.
type PluginVersions struct{ From, Before string }

// Contains is false for a version that is no number.
func (r PluginVersions) Contains(text string) bool {
	parsed, err := utilversion.ParseGeneric(text)
	return err == nil && r.From != "" && parsed.AtLeast(utilversion.MustParseGeneric(r.From)) &&
		(r.Before == "" || parsed.LessThan(utilversion.MustParseGeneric(r.Before)))
}

// PolicyKind is a cluster-wide kind of network policy, and the versions of a pod network that enforce it.
type PolicyKind struct {
	PluginVersions
	Kind, Group, Version, Resource string
}

// PluginManifest is a file on the upstream project's site. In Source, ${version} stands for the version.
type PluginManifest struct {
	Source string
	// Digests holds the SHA-256 of each version that is pinned.
	Digests map[string]string
}

// URL returns the place of a version.
func (m PluginManifest) URL(version string) string {
	return strings.ReplaceAll(m.Source, "${version}", version)
}

// Version returns the default version for a Kubernetes minor.
func (p Plugin) Version(minor Minor) (version string) {
	for _, row := range p.Versions {
		if row.From <= minor {
			version = row.Version
		}
	}
	return version
}

// IsRetired reports whether a version gets no more fixes.
func (p Plugin) IsRetired(version string) bool {
	listed := slices.ContainsFunc(p.RetiredVersions, func(start string) bool { return strings.HasPrefix(version, start) })
	return p.Retired != "" && (listed || len(p.RetiredVersions) == 0)
}

// BuiltinPlugin returns the add-on with a name, if there is one.
func BuiltinPlugin(name string) (Plugin, bool) {
	plugin, found := plugins()[name]
	return plugin, found
}

var plugins = embedded[map[string]Plugin](pluginsSource)
