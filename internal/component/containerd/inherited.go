package containerd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"installer/internal/criconfig"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	// askedPath lists the settings that the inventory had, so that one which leaves it can be taken out.
	askedPath = layout.State + "/containerd-settings.json"
	criPlugin = "io.containerd.grpc.v1.cri"

	// The dump has the defaults of this very build, and the imported files.
	dumpScript = `if [ -e "$2" ]; then "$1" --config "$2" config dump; else "$1" config default; fi`
)

// inheritedService keeps another tool's config.toml byte for byte while containerd has every setting of the inventory.
// Otherwise it changes those settings, and no others.
func inheritedService(h *host.Host, inv *inventory.Cluster, guard resource.Guard) engine.Action {
	program := h.Program(name)
	probes := []*host.Probe{
		h.Probe(host.Cat(program.Config)), h.Probe(host.Cat(askedPath)),
		h.Probe(remote.Script("containerd config dump", dumpScript, program.Executable, program.Config)),
	}
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		found, err := h.ReadAll(ctx, probes...)
		if err != nil {
			return nil, err
		}
		c, err := readInherited(found[0], found[1], found[2])
		if err != nil {
			return nil, fmt.Errorf("reading %s: %w", program.Config, err)
		}
		files, asked, err := c.render(inv, program.Config)
		if err != nil {
			return nil, diag.Refuse("%w", err)
		}
		if files.live, err = unlessSame(ctx, h, files.live); err != nil {
			return nil, err
		}
		record := resource.Quietly(resource.NewFiles(h, "", resource.File{Path: askedPath, Content: asked}))
		return engine.Sequence{serve(h, inv, files, guard), record}, nil
	})
}

// inheritedConfig is a host's configuration in version 2: as its file has it, and as containerd takes it.
type inheritedConfig struct {
	file, effective table
	untranslated    []string
	askedBefore     [][]string
}

func readInherited(file, record, dump string) (c inheritedConfig, err error) {
	if err = toml.Unmarshal([]byte(file), &c.file); err == nil {
		err = toml.Unmarshal([]byte(dump), &c.effective)
	}
	if err == nil {
		err = json.Unmarshal([]byte(cmp.Or(record, "null")), &c.askedBefore)
	}
	if len(c.file) == 0 {
		c.file = table{"version": 2}
	}
	c.file, c.untranslated = criconfig.ToVersion2(c.file)
	c.effective, _ = criconfig.ToVersion2(c.effective) // nothing that is asked for lies in the rest
	return c, err
}

// render returns no config.toml unless that must change, and the record of the settings that are asked for.
func (c inheritedConfig) render(inv *inventory.Cluster, path string) (files rendered, record string, err error) {
	cri := inv.Services.CRI
	asked, err := expand(cri.Config)
	if err != nil {
		return files, "", fmt.Errorf("services.cri.containerdConfig: %w", err)
	}
	asked, _ = criconfig.ToVersion2(asked) // enrichment has refused the rest
	delete(asked, "version")
	registry := descend(asked, "plugins", criPlugin, "registry")
	addLogins(registry, inv.Registry.Credentials)
	folder := cmp.Or(overlay.Get[string](registry, "config_path"),
		overlay.Get[string](c.effective, "plugins", criPlugin, "registry", "config_path"))
	if len(cri.Registries) > 0 {
		folder = cmp.Or(folder, "/etc/containerd/certs.d")
		registry["config_path"] = folder
	}

	cri.Config = table{`plugins."` + criPlugin + `".registry`: table{"config_path": folder}}
	cri.Config["grpc"] = table{"address": socketOf(c.effective)}
	if files, err = render(cri); err != nil {
		return files, "", err
	}
	files.config = resource.File{}
	if c.take(asked) {
		if version := fmt.Sprint(c.file["version"]); version != "2" || len(c.untranslated) > 0 {
			return files, "", fmt.Errorf("%s must change, and cannot be written as version 2 (%s); edit it on the host",
				path, cmp.Or(strings.Join(c.untranslated, ", "), "it has no version"))
		}
		files.config, err = tomlFile(path, c.file)
		files.config.Content = strings.TrimPrefix(files.config.Content, header) // other edits stay
	}
	names, _ := json.Marshal(settingsOf(asked))
	return files, string(names) + "\n", err
}

// take puts the settings in the file, drops those that are no longer asked for, and reports whether that is a change.
func (c inheritedConfig) take(asked table) (changed bool) {
	for _, path := range c.askedBefore {
		if overlay.Get[any](asked, path...) == nil && overlay.Get[any](c.file, path...) != nil {
			overlay.Set(c.file, nil, path...)
			changed = true
		}
	}
	for _, path := range settingsOf(asked) {
		want := overlay.Get[any](asked, path...)
		if !overlay.EqualValues(want, overlay.Get[any](c.effective, path...)) &&
			!overlay.EqualValues(want, overlay.Get[any](c.file, path...)) {
			overlay.Set(c.file, want, path...)
			changed = true
		}
	}
	return changed
}

// settingsOf returns the path of each value in a table.
func settingsOf(level table) (paths [][]string) {
	for _, key := range slices.Sorted(maps.Keys(level)) {
		below, isTable := level[key].(table)
		if !isTable {
			paths = append(paths, []string{key})
		}
		for _, path := range settingsOf(below) {
			paths = append(paths, append([]string{key}, path...))
		}
	}
	return paths
}

// unlessSame leaves out the files of another tool's that do already: any crictl.yaml, and a hosts.toml with the same
// mirrors and settings.
func unlessSame(ctx context.Context, h *host.Host, files []resource.File) (left []resource.File, err error) {
	for _, file := range files {
		text, err := h.ReadFile(ctx, file.Path)
		if err != nil {
			return nil, err
		}
		theirs := text != "" && !strings.HasPrefix(text, header)
		if !theirs || strings.HasSuffix(file.Path, ".toml") && !sameMirrors(file.Content, text) {
			left = append(left, file)
		}
	}
	return left, nil
}

func sameMirrors(wanted, live string) bool {
	var want, have table
	if toml.Unmarshal([]byte(wanted), &want) != nil || toml.Unmarshal([]byte(live), &have) != nil {
		return false
	}
	return slices.Equal(Mirrors(wanted), Mirrors(live)) &&
		!slices.ContainsFunc(settingsOf(want), func(path []string) bool {
			value := overlay.Get[any](have, path...)
			canDoAll := value == nil && path[len(path)-1] == "capabilities"
			return !canDoAll && !overlay.EqualValues(overlay.Get[any](want, path...), value)
		})
}
