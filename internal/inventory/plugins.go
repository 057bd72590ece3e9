package inventory

// Addons holds the top-level keys about add-ons.
type Addons struct {
	Plugins Plugins `json:"plugins"`
}

// Plugins holds the add-ons.
type Plugins struct {
	Routed Routed `json:"routed"`
}

// Routed is the built-in pod network.
type Routed struct {
	Install bool `json:"install"`
}
