package plugins

import (
	"slices"
	"strings"

	"installer/internal/kube/object"
	"installer/internal/overlay"
)

// fields is a part of an object.
type fields = map[string]any

// owned is an object in a plugin's record.
type owned = object.Owned

// put adds an item to a list, in place of the one with the same name.
func put(holder fields, key string, item fields) {
	list := overlay.Get[[]any](holder, key)
	sameName := func(other fields) bool { return other["name"] == item["name"] }
	if i := slices.IndexFunc(object.Items(holder, key), sameName); i >= 0 {
		list[i] = item
	} else {
		holder[key] = append(list, item)
	}
}

func extend[T any](holder fields, key string, more ...T) {
	for _, item := range more {
		holder[key] = append(overlay.Get[[]any](holder, key), item)
	}
}

func containers(pod fields) []fields {
	return slices.Concat(object.Items(pod, "initContainers"), object.Items(pod, "containers"))
}

// eachContainer finds containers wherever they are, so also in custom resources.
func eachContainer(value any, visit func(container fields)) {
	switch value := value.(type) {
	case fields:
		for _, container := range containers(value) {
			visit(container)
		}
		for _, inner := range value {
			eachContainer(inner, visit)
		}
	case []any:
		for _, inner := range value {
			eachContainer(inner, visit)
		}
	}
}

// relocate returns an image's name in a registry: the same path, without the host.
func relocate(image, registry string) string {
	if registry == "" || strings.HasPrefix(image, registry+"/") {
		return image
	}
	host, path, hasSlash := strings.Cut(image, "/")
	if !hasSlash {
		path = "library/" + image
	} else if !strings.ContainsAny(host, ".:") && host != "localhost" {
		path = image
	}
	return registry + "/" + path
}

func podSpec(workload object.Object) fields {
	return overlay.Get[fields](workload, "spec", "template", "spec")
}
