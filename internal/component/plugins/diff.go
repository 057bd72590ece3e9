package plugins

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"installer/internal/kube/object"
	"installer/internal/secret"
)

// maxFields keeps the new version of a large CRD from filling a plan.
const maxFields = 40

// difference returns the fields in which two states of an object differ, one on a line. A Secret's values are masked.
func difference(before, after object.Object) (was, will string) {
	old, wanted := flatten(before), flatten(after)
	paths := sets.List(sets.KeySet(old).Union(sets.KeySet(wanted)))
	paths = slices.DeleteFunc(paths, func(path string) bool { return old[path] == wanted[path] })
	line := func(path, value, state string) string {
		if value == "" {
			return ""
		} else if after.Kind() == "Secret" && strings.HasPrefix(path, "data.") {
			value = secret.Mask + " (" + state + ")"
		}
		return path + ": " + value + "\n"
	}
	for _, path := range paths[:min(len(paths), maxFields)] {
		was, will = was+line(path, old[path], "old"), will+line(path, wanted[path], "new")
	}
	if len(paths) > maxFields {
		will += fmt.Sprintf("and %d more fields\n", len(paths)-maxFields)
	}
	return was, will
}

func flatten(o object.Object) map[string]string {
	flat := map[string]string{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch path {
		case ".status", ".metadata.managedFields", ".metadata.resourceVersion", ".metadata.generation",
			".metadata.annotations.deprecated.daemonset.template.generation",
			".metadata.annotations.kubectl.kubernetes.io/last-applied-configuration":
			return
		}
		if inner, isMap := value.(fields); isMap && len(inner) > 0 {
			for key, field := range inner {
				walk(path+"."+key, field)
			}
		} else if list, isList := value.([]any); isList && len(list) > 0 {
			for i, label := range labels(list) {
				walk(path+"["+label+"]", list[i])
			}
		} else if text, _ := value.(string); strings.Contains(text, "\n") {
			flat[path[1:]] = "|\n  " + strings.ReplaceAll(text, "\n", "\n  ")
		} else {
			flat[path[1:]] = string(object.Encode(value))
		}
	}
	walk("", fields(o))
	return flat
}

// labels tells a list's items apart by name where they have one, so that a new item does not shift the others.
func labels(list []any) []string {
	names := make([]string, len(list))
	for i, item := range list {
		named, _ := item.(fields)
		name, _ := named["name"].(string)
		if name == "" || slices.Contains(names, name) {
			name = fmt.Sprint(i)
		}
		names[i] = name
	}
	return names
}
