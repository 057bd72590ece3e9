package catalog

import _ "embed"

//go:embed component_defaults.yaml
var componentDefaultsSource []byte

var componentDefaults = embedded[map[string]map[string]any](componentDefaultsSource)

// ComponentDefaults returns the values that "kubelet" or "kube-proxy" takes for fields that are not set.
// The result is shared, and must not be changed.
func ComponentDefaults(component string) map[string]any { return componentDefaults()[component] }
