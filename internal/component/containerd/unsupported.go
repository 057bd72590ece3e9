package containerd

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/overlay"
)

const imagesPlugin = "io.containerd.cri.v1.images"

// unsupportedSettings returns the settings that a containerd would ignore or fail on, with no secret value.
func unsupportedSettings(config table, containerd catalog.Containerd) (found []Obstacle) {
	const edit = " in services.cri.containerdConfig; on a running cluster, then run `installer apply`"
	plugins, _ := config["plugins"].(table)
	images, _ := plugins[imagesPlugin].(table)
	cri, _ := plugins["io.containerd.grpc.v1.cri"].(table)
	if cri == nil {
		cri, _ = plugins["cri"].(table)
	}
	for _, gone := range containerd.Lacks() {
		visit(cri, "", strings.Split(gone.Key, "."), func(key string, value any) {
			if text, _ := value.(string); slices.Contains(gone.Values, text) {
				key += " = " + text
			} else if len(gone.Values) > 0 || !isSet(value) {
				return
			}
			found = append(found, Obstacle{
				fmt.Sprintf("containerd %s no longer has the CRI setting %s", containerd, key),
				"use " + gone.Instead + ", and remove it" + edit,
			})
		})
	}

	// containerd falls back to local pulls by itself for these.
	registry, _ := cri["registry"].(table)
	local := isSet(registry["configs"]) || isSet(registry["mirrors"]) || isSet(registry["auths"])
	if !containerd.PullsByTransfer() || images["use_local_image_pull"] == true || local {
		return found
	}
	const pullLocally = `set plugins."` + imagesPlugin + `": {use_local_image_pull: true}` + edit
	snapshotter := overlay.Get[string](cri, "containerd", "snapshotter")
	if snapshotter != "" && snapshotter != "overlayfs" && !isSet(plugins["io.containerd.transfer.v1.local"]) {
		const message = "containerd %s does not pull images for the snapshotter %s by default"
		found = append(found, Obstacle{fmt.Sprintf(message, containerd, snapshotter), pullLocally})
	}
	if strings.Contains(overlay.Get[string](registry, "config_path"), ":") {
		const message = "containerd %s takes registry.config_path for one folder by default"
		found = append(found, Obstacle{fmt.Sprintf(message, containerd), pullLocally})
	}
	return found
}

// visit calls found for each value at a path, in which "*" is any name.
func visit(value any, key string, path []string, found func(key string, value any)) {
	if len(path) == 0 {
		found(key[1:], value)
		return
	}
	level, _ := value.(table)
	for _, part := range slices.Sorted(maps.Keys(level)) {
		if path[0] == "*" || path[0] == part {
			visit(level[part], key+"."+part, path[1:], found)
		}
	}
}

// isSet is false for the empty values that `containerd config default` writes.
func isSet(value any) bool {
	if level, nested := value.(table); nested {
		return slices.ContainsFunc(slices.Collect(maps.Values(level)), isSet)
	}
	return !slices.Contains([]string{"", "<nil>", "false", "0", "[]"}, fmt.Sprint(value))
}
