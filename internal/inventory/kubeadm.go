package inventory

// Extras holds the top-level keys with the user's own files and commands.
type Extras struct{}

// Patch sets a component's flags (strings), or kubelet fields, on some nodes.
type Patch struct {
	Selector
	Patch map[string]any `json:"patch"`
}

// KubeadmFlags holds options of the kubeadm commands.
type KubeadmFlags struct {
	IgnorePreflightErrors string   `json:"ignorePreflightErrors"` // comma-separated
	SkipPhases            []string `json:"skipPhases"`
}
