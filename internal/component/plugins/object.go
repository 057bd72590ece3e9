package plugins

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"

	"installer/internal/overlay"
)

// fields is a part of an object.
type fields = map[string]any

// object is a Kubernetes object.
type object fields

const kindCRD = "CustomResourceDefinition"

func newObject(apiVersion, kind, namespace, name string, rest fields) object {
	o := object(overlay.Copy(rest))
	o["apiVersion"], o["kind"] = apiVersion, kind
	o.set(name, "metadata", "name")
	if namespace != "" {
		o.set(namespace, "metadata", "namespace")
	}
	return o
}

func (o object) text(path ...string) string    { return overlay.Get[string](o, path...) }
func (o object) set(value any, path ...string) { overlay.Set(o, value, path...) }
func (o object) kind() string                  { return o.text("kind") }
func (o object) name() string                  { return o.text("metadata", "name") }

func (o object) meta() metav1.Object { return &unstructured.Unstructured{Object: o} }

// pod returns a workload's pod spec.
func (o object) pod() fields { return overlay.Get[fields](o, "spec", "template", "spec") }

// holdsData reports whether deleting an object of this kind can destroy what users have stored.
func holdsData(kind string) bool {
	return slices.Contains([]string{
		kindCRD, "Namespace", "PersistentVolume", "PersistentVolumeClaim", "VolumeSnapshot", "VolumeSnapshotContent",
	}, kind)
}

// builtIn reports whether Kubernetes itself serves a group's kinds.
func builtIn(group string) bool { return scheme.Scheme.IsGroupRegistered(group) }

// parse reads YAML or JSON documents, and unpacks lists.
func parse(data []byte) ([]object, error) {
	var objects []object
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096)
	for number := 1; ; number++ {
		var document object
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
		found := []fields{document}
		if _, hasItems := document["items"]; hasItems && strings.HasSuffix(document.kind(), "List") {
			found = items(document, "items")
		}
		for _, item := range found {
			if o := object(item); len(o) > 0 && (o.text("apiVersion") == "" || o.kind() == "" || o.name() == "") {
				return nil, fmt.Errorf("document %d: an object needs apiVersion, kind and metadata.name", number)
			} else if len(o) > 0 {
				objects = append(objects, o.withoutStringData())
			}
		}
	}
}

// withoutStringData moves a Secret's text to data. The server does that too, but would then not count it as ours.
func (o object) withoutStringData() object {
	for key, value := range overlay.Get[fields](o, "stringData") {
		if text, isText := value.(string); isText && o.kind() == "Secret" {
			o.set(base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
			o.set(nil, "stringData", key)
		}
	}
	if len(overlay.Get[fields](o, "stringData")) == 0 {
		delete(o, "stringData")
	}
	return o
}

// items returns the maps in a list. Changing one changes the list.
func items(holder fields, key string) []fields {
	var found []fields
	for _, item := range overlay.Get[[]any](holder, key) {
		if item, isMap := item.(fields); isMap {
			found = append(found, item)
		}
	}
	return found
}

// put adds an item to a list, in place of the one with the same name.
func put(holder fields, key string, item fields) {
	list := overlay.Get[[]any](holder, key)
	if i := slices.IndexFunc(items(holder, key), func(other fields) bool { return other["name"] == item["name"] }); i >= 0 {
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
	return slices.Concat(items(pod, "initContainers"), items(pod, "containers"))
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
