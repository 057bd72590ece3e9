package containerd

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"installer/internal/bundle"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

// Endpoints returns where containerd looks for a registry's images, in its order.
func Endpoints(cri inventory.CRI, registry string) []bundle.Endpoint {
	config, err := expand(cri.Config)
	if err != nil { // Service reports it
		config = table{}
	}
	_, plugin := criPlugins(config)
	inline := descend(config, "plugins", plugin, "registry")
	folder := registry
	if _, listed := cri.Registries[registry]; !listed {
		folder = "_default"
	}
	file, _ := expand(cri.Registries[folder])

	var endpoints []bundle.Endpoint
	add := func(address string, settings table) {
		if endpoint, ok := newEndpoint(address, settings, descend(inline, "configs")); ok {
			endpoints = append(endpoints, endpoint)
		}
	}
	mirrors, _ := file["host"].(table)
	for _, address := range inOrder(mirrors, cri.MirrorOrder[folder]) {
		add(address, descend(mirrors, address))
	}
	old := descend(inline, "mirrors", registry)["endpoint"]
	if old == nil {
		old = descend(inline, "mirrors", "*")["endpoint"]
	}
	for _, address := range texts(old) {
		add(address, nil)
	}

	mirrored, server := len(endpoints), overlay.Get[string](file, "server")
	if registry == "docker.io" {
		registry = "registry-1.docker.io"
	}
	add(cmp.Or(server, registry), file)
	if len(endpoints) > mirrored {
		endpoints[mirrored].Fallback = mirrored > 0 && server == ""
	}
	return endpoints
}

// newEndpoint reads one server's table of a hosts.toml, and what config.toml has for that server.
func newEndpoint(address string, settings, configs table) (bundle.Endpoint, bool) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return bundle.Endpoint{}, false
	}
	parsed.Path = strings.TrimSuffix(parsed.Path, "/")
	if settings["override_path"] != true && !strings.HasSuffix(parsed.Path, "/v2") {
		parsed.Path += "/v2"
	}
	login, tls := descend(configs, parsed.Host, "auth"), descend(configs, parsed.Host, "tls")
	endpoint := bundle.Endpoint{
		URL: parsed, Header: http.Header{}, CAFiles: append(texts(settings["ca"]), texts(tls["ca_file"])...),
		SkipVerify: settings["skip_verify"] == true || tls["insecure_skip_verify"] == true,
		Username:   overlay.Get[string](login, "username"), Password: overlay.Get[string](login, "password"),
		Auth: overlay.Get[string](login, "auth"), IdentityToken: overlay.Get[string](login, "identitytoken"),
	}
	headers, _ := settings["header"].(table)
	for name, values := range headers {
		endpoint.Header[http.CanonicalHeaderKey(name)] = texts(values)
	}
	return endpoint, true
}

// texts reads a setting that is one text or a list.
func texts(value any) []string {
	switch value := value.(type) {
	case nil:
		return nil
	case []any:
		var items []string
		for _, item := range value {
			items = append(items, fmt.Sprint(item))
		}
		return items
	}
	return []string{fmt.Sprint(value)}
}
