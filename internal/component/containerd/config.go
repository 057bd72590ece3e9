package containerd

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"installer/internal/inventory"
	"installer/internal/overlay"
	"installer/internal/resource"
)

const (
	configPath    = "/etc/containerd/config.toml"
	defaultSocket = "/run/containerd/containerd.sock"
	header        = "# Written by installer from cluster.yaml. Edits are overwritten.\n"
)

var credentials = regexp.MustCompile(`(?i)\b(auth|authorization|header|password|identitytoken)\b|://[^/\s]*@`)

// table is a TOML table.
type table = map[string]any

func socketOf(config table) string {
	return cmp.Or(overlay.Get[string](config, "grpc", "address"), defaultSocket)
}

// rendered is the inventory's containerd settings as files.
type rendered struct {
	config resource.File
	// live files are read at each use, so a change needs no restart.
	live   []resource.File
	socket string
}

func render(cri inventory.CRI, logins ...inventory.Credential) (rendered, error) {
	config, err := expand(cri.Config)
	if err != nil {
		return rendered{}, fmt.Errorf("services.cri.containerdConfig: %w", err)
	}
	runtime, images := criPlugins(config)
	// Debian builds containerd to look in a folder where no network add-on puts its plugins.
	if cni := descend(config, "plugins", runtime, "cni"); cni["bin_dir"] == nil && cni["bin_dirs"] == nil {
		cni["bin_dir"] = "/opt/cni/bin"
	}
	// Set from the start, the folder lets a mirror be added with no restart. containerd refuses it beside the old format.
	registry := descend(config, "plugins", images, "registry")
	if registry["config_path"] == nil && !hasOldMirrors(registry) {
		registry["config_path"] = "/etc/containerd/certs.d"
	}
	addLogins(registry, logins)
	result := rendered{socket: socketOf(config)}
	if result.config, err = tomlFile(configPath, config); err != nil {
		return rendered{}, err
	}

	endpoint := "unix://" + result.socket
	result.live = []resource.File{{
		Path:    "/etc/crictl.yaml",
		Content: fmt.Sprintf("%sruntime-endpoint: %q\nimage-endpoint: %[2]q\ntimeout: 30\n", header, endpoint),
	}}
	folders := filepath.SplitList(overlay.Get[string](registry, "config_path"))
	for _, host := range slices.Sorted(maps.Keys(cri.Registries)) {
		file, err := hostsFile(folders, host, cri.Registries[host], cri.MirrorOrder[host])
		if err != nil {
			return rendered{}, fmt.Errorf("services.cri.containerdRegistriesConfig.%s: %w", host, err)
		}
		result.live = append(result.live, file)
	}
	return result, nil
}

// addLogins uses the one place where containerd 1.6 to 2.4 take a password: hosts.toml has none, and its headers cannot
// answer a registry that asks for a token. With one there, containerd 2 pulls without its transfer service.
// They look a login up by the server that asks for it, not by the name in the image.
func addLogins(registry table, logins []inventory.Credential) {
	for _, login := range logins {
		for _, server := range login.Hosts {
			if server == "docker.io" {
				server = "registry-1.docker.io"
			}
			descend(registry, "configs", server)["auth"] = table{"username": login.Username, "password": login.Password.Reveal()}
		}
	}
}

func hostsFile(folders []string, registry string, settings table, order []string) (resource.File, error) {
	if len(folders) == 0 {
		return resource.File{}, fmt.Errorf("it has no effect while containerdConfig has no registry.config_path")
	}
	if !filepath.IsLocal(registry) {
		return resource.File{}, fmt.Errorf("%q is not the name of a registry", registry)
	}
	hosts, err := expand(settings)
	if err != nil {
		return resource.File{}, err
	}
	// The encoder sorts keys, and containerd tries mirrors in the order of their tables.
	parts := []table{hosts}
	if mirrors, _ := hosts["host"].(table); len(mirrors) > 0 {
		delete(hosts, "host")
		for _, address := range inOrder(mirrors, order) {
			parts = append(parts, table{"host": table{address: mirrors[address]}})
		}
	}
	return tomlFile(filepath.Join(folders[0], registry, "hosts.toml"), parts...)
}

// inOrder returns the mirrors' addresses, each where the order first has it.
func inOrder(mirrors table, order []string) []string {
	return slices.SortedFunc(maps.Keys(mirrors), func(a, b string) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a), slices.Index(order, b)), cmp.Compare(a, b))
	})
}

// criPlugins names the tables of the runtime's and the images' settings, which are one until version 3.
func criPlugins(config table) (runtime, images string) {
	if config["version"] == nil {
		config["version"] = 2
	}
	if fmt.Sprint(config["version"]) == "2" {
		return "io.containerd.grpc.v1.cri", "io.containerd.grpc.v1.cri"
	}
	return "io.containerd.cri.v1.runtime", imagesPlugin
}

func hasOldMirrors(registry table) bool {
	configs, _ := registry["configs"].(table)
	for _, config := range configs {
		if settings, _ := config.(table); settings["tls"] != nil {
			return true
		}
	}
	return registry["mirrors"] != nil
}

// tomlFile writes some documents one after the other.
func tomlFile(path string, parts ...table) (resource.File, error) {
	var texts []string
	for _, part := range parts {
		text, err := toml.Marshal(part)
		if err != nil {
			return resource.File{}, fmt.Errorf("writing %s: %w", path, err)
		}
		if len(text) > 0 {
			texts = append(texts, string(text))
		}
	}
	text := strings.Join(texts, "\n")
	// containerd takes the order of mirrors from the table headers, and each must name one.
	file := resource.File{Path: path, Content: strings.ReplaceAll(header+text, "\n[host]\n", "\n")}
	if credentials.MatchString(text) {
		file.Secret, file.Mode = true, 0o600
	}
	return file, nil
}

// expand turns keys that are dotted table names into nested tables. The result shares nothing with dotted.
func expand(dotted table) (table, error) {
	root := table{}
	for _, key := range slices.Sorted(maps.Keys(dotted)) {
		path, err := splitKey(key)
		if err != nil {
			return nil, err
		}
		value := dotted[key]
		for _, part := range slices.Backward(path[1:]) {
			value = table{part: value}
		}
		if err := merge(root, path[0], value); err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
	}
	return root, nil
}

func splitKey(key string) ([]string, error) {
	var parsed any
	if err := toml.Unmarshal([]byte(key+" = 0"), &parsed); err != nil || strings.Contains(key, "\n") {
		return nil, fmt.Errorf(`%q is not a TOML table name such as plugins."io.containerd.grpc.v1.cri"`, key)
	}
	var path []string
	for level, nested := parsed.(table); nested && len(level) == 1; level, nested = parsed.(table) {
		for part, below := range level {
			path, parsed = append(path, part), below
		}
	}
	if len(path) == 0 {
		return nil, fmt.Errorf("%q is not a TOML table name", key)
	}
	return path, nil
}

func merge(into table, key string, value any) error {
	nested, isTable := value.(table)
	_, wasTable := into[key].(table)
	switch {
	case value == nil:
	case into[key] != nil && isTable != wasTable:
		return fmt.Errorf("%s is both a table and a value", key)
	case isTable:
		target := descend(into, key)
		for _, part := range slices.Sorted(maps.Keys(nested)) {
			if err := merge(target, part, nested[part]); err != nil {
				return err
			}
		}
	default:
		// A whole number that has passed through JSON is a float, which containerd refuses for an integer setting.
		if number, ok := value.(float64); ok && number == math.Trunc(number) {
			value = int64(number)
		}
		into[key] = value
	}
	return nil
}

// descend returns the table at a path, making what is missing.
func descend(level table, path ...string) table {
	for _, part := range path {
		next, exists := level[part].(table)
		if !exists {
			next = table{}
			level[part] = next
		}
		level = next
	}
	return level
}
