package importer

import (
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"installer/internal/component/containerd"
	"installer/internal/criconfig"
	"installer/internal/doc"
	"installer/internal/overlay"
)

const criPlugin = "io.containerd.grpc.v1.cri"

// runtime is containerd's settings by their dotted names, and the text of each registry's hosts.toml.
type runtime struct{ settings, registries overlay.Document }

// setting is a value in config.toml. That of the top table has no table's name.
type setting struct {
	table, key string
	value      any
}

// describeRuntimes writes what all containerds share, and returns the rest for each node.
func (s *survey) describeRuntimes() []runtime {
	var runtimes []runtime
	var settings, registries []overlay.Document
	for _, m := range s.nodes() {
		own := runtime{overlay.Document{}, overlay.Document{}}
		if m.silence == nil {
			own.collect(nil, s.runtimeSettings(m))
			for _, name := range slices.Sorted(maps.Keys(m.texts)) {
				if registry, found := strings.CutPrefix(name, "registry "); found && s.parseTOML(m, name) != nil {
					own.registries[registry] = m.texts[name]
				}
			}
			settings, registries = append(settings, own.settings), append(registries, own.registries)
		}
		runtimes = append(runtimes, own)
	}
	runtime{takeShared(settings), takeShared(registries)}.put(s.root, "services")
	return runtimes
}

func (s *survey) parseTOML(m *machine, name string) (table overlay.Document) {
	if err := toml.Unmarshal([]byte(m.texts[name]), &table); err != nil { // its message might quote a password
		s.leftAlone.on(m.Name, "the file of %s, which is not valid TOML", name)
		return nil
	}
	return table
}

// runtimeSettings returns what a config.toml has beyond the defaults of the host's own containerd, and ours.
func (s *survey) runtimeSettings(m *machine) overlay.Document {
	file := s.parseTOML(m, "containerd")
	if len(file) > 0 && file["version"] != int64(2) && !criconfig.IsLaterVersion(file["version"]) {
		s.leftAlone.on(m.Name, "containerd's config.toml, whose format is older than version 2 or newer than we know")
		return nil
	}
	file, _ = criconfig.ToVersion2(file)
	builtIn, _ := criconfig.ToVersion2(s.parseTOML(m, "containerd-defaults"))
	ours := overlay.Document{}
	overlay.Set(ours, overlay.Document{
		"cni":      overlay.Document{"bin_dir": "/opt/cni/bin"},
		"registry": overlay.Document{"config_path": "/etc/containerd/certs.d"},
		"containerd": overlay.Document{"runtimes": overlay.Document{"runc": overlay.Document{
			"runtime_type": "io.containerd.runc.v2", "options": overlay.Document{"SystemdCgroup": true},
		}}},
	}, "plugins", criPlugin)
	ours["version"] = 2
	// Where we have another default than containerd, a new node needs the file to name the value.
	settings := chosen(overlay.Copy(file), overlay.Merge(builtIn, nil, ours))

	// The usual pause image follows the version, and to name it would hold it back.
	image := overlay.Get[string](settings, "plugins", criPlugin, "sandbox_image")
	if strings.HasPrefix(image, s.live.Cluster.Get("imageRepository")+"/pause:") {
		overlay.Set(settings, nil, "plugins", criPlugin, "sandbox_image")
	}
	// These name files that a new node does not have.
	runc := []string{"plugins", criPlugin, "containerd", "runtimes", "runc"}
	for _, key := range [][]string{{"base_runtime_spec"}, {"options", "BinaryName"}, {"options", "binaryName"}} {
		if file := overlay.Get[string](settings, slices.Concat(runc, key)...); file != "" {
			s.leftAlone.on(m.Name, "runc's %s in containerd's config.toml, %s. New nodes do not get it", key[len(key)-1], file)
			overlay.Set(settings, nil, slices.Concat(runc, key)...)
		}
	}
	overlay.Set(settings, nil, slices.Concat(runc, []string{"options", "systemdCgroup"})...) // it follows the kubelet
	if imports := settings["imports"]; imports != nil {
		s.leftAlone.on(m.Name, "the files that containerd's config.toml imports: %v", imports)
		delete(settings, "imports")
	}
	return settings
}

func (r runtime) collect(table []string, level overlay.Document) {
	for key, value := range level {
		name := append(slices.Clip(table), key)
		if inner, isTable := value.(overlay.Document); isTable {
			r.collect(name, inner)
		} else {
			r.settings[criconfig.Dotted(name)] = setting{criconfig.Dotted(table), key, value}
		}
	}
}

// put writes the section cri below a path.
func (r runtime) put(n *doc.Node, path ...string) {
	config, registries := literal(map[string]any{}), literal(map[string]any{})
	for _, name := range slices.Sorted(maps.Keys(r.settings)) {
		if s, _ := r.settings[name].(setting); s.table == "" {
			put(config, s.value, name)
		} else {
			put(config, s.value, s.table, s.key)
		}
	}
	for _, registry := range slices.Sorted(maps.Keys(r.registries)) {
		put(registries, hostsSection(overlay.Get[string](r.registries, registry)), registry)
	}
	put(n, config, append(slices.Clip(path), "cri", "containerdConfig")...)
	put(n, registries, append(slices.Clip(path), "cri", "containerdRegistriesConfig")...)
}

// hostsSection keeps the mirrors in their order.
func hostsSection(text string) *doc.Node {
	var file overlay.Document
	_ = toml.Unmarshal([]byte(text), &file) // parseTOML has
	mirrors := overlay.Get[overlay.Document](file, "host")
	delete(file, "host")
	section := literal(file)
	for _, url := range append(containerd.Mirrors(text), slices.Sorted(maps.Keys(mirrors))...) {
		settings := overlay.Get[overlay.Document](mirrors, url)
		if len(settings) == 0 { // an empty section would be dropped
			settings = overlay.Document{"capabilities": []any{"pull", "resolve", "push"}}
		}
		put(section, settings, criconfig.Dotted([]string{"host", url}))
	}
	return section
}
