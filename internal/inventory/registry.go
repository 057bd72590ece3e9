package inventory

import "installer/internal/secret"

// Egress holds the top-level keys that say how hosts reach the outside.
type Egress struct {
	Registry Registry `json:"registry"`
	Proxy    Proxy    `json:"proxy"`
	// TrustedCAs holds PEM text, one certificate to an item, also where the file names a path.
	TrustedCAs []string `json:"trusted_cas"`
}

// Registry is the private registry. All but its credentials has also gone into the settings that it stands for.
type Registry struct {
	Endpoints      []string     `json:"endpoints"`
	MirrorRegistry string       `json:"mirror_registry"`
	Thirdparties   string       `json:"thirdparties"` // also set by Webserver
	Address        string       `json:"address"`
	DockerPort     int          `json:"docker_port"`
	SSL            bool         `json:"ssl"`
	Webserver      bool         `json:"webserver"`
	Credentials    []Credential `json:"credentials"`
}

// Credential is a login for image pulls.
type Credential struct {
	Hosts    []string     `json:"hosts"` // host or host:port
	Username string       `json:"username"`
	Password secret.Value `json:"password"`
}

// Proxy is the hosts' HTTP proxy. Its URLs may hold a password.
type Proxy struct {
	HTTP    secret.Value `json:"http"`
	HTTPS   secret.Value `json:"https"` // set whenever there is a proxy
	NoProxy []string     `json:"no_proxy"`
}

// CRI configures containerd. Keys of the maps are dotted TOML table names.
type CRI struct {
	ContainerRuntime string                    `json:"containerRuntime"`
	Config           map[string]any            `json:"containerdConfig"`
	Registries       map[string]map[string]any `json:"containerdRegistriesConfig"`
	// MirrorOrder lists the hosts of each of the Registries as they were typed, which the maps forget.
	MirrorOrder map[string][]string `json:"-"`
}
