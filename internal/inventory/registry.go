package inventory

// Egress holds the top-level keys that say how hosts reach the outside.
type Egress struct{}

// CRI configures containerd. Keys of the maps are dotted TOML table names.
type CRI struct {
	ContainerRuntime string                    `json:"containerRuntime"`
	Config           map[string]any            `json:"containerdConfig"`
	Registries       map[string]map[string]any `json:"containerdRegistriesConfig"`
}
