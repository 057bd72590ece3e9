package catalog

import (
	_ "embed"
	"slices"
)

//go:embed component_defaults.yaml
var componentDefaultsSource []byte

var componentDefaults = embedded[map[string]map[string]any](componentDefaultsSource)

// ComponentDefaults returns the values that "kubelet" or "kube-proxy" takes for fields that are not set.
// The result is shared, and must not be changed.
func ComponentDefaults(component string) map[string]any { return componentDefaults()[component] }

//go:embed list_flags.yaml
var listFlagsSource []byte

var listFlags = embedded[[]string](listFlagsSource)

// FlagAccumulates reports whether a second value of a flag adds to the first, instead of replacing it.
func FlagAccumulates(name string) bool { return slices.Contains(listFlags(), name) }
