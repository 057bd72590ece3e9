// Package object manages Kubernetes objects of any kind: it applies them, tells which are ours, prunes them without
// touching users' data, and waits for them.
package object

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"installer/internal/overlay"
)

// KindCRD is the kind of a CustomResourceDefinition.
const KindCRD = "CustomResourceDefinition"

// Object is a Kubernetes object. Nil is one that does not exist.
type Object map[string]any

// New returns an object with a copy of rest as its other fields.
func New(apiVersion, kind, namespace, name string, rest map[string]any) Object {
	o := Object(overlay.Copy(rest))
	o["apiVersion"], o["kind"] = apiVersion, kind
	o.Set(name, "metadata", "name")
	if namespace != "" {
		o.Set(namespace, "metadata", "namespace")
	}
	return o
}

// Text returns the string at a path, or nothing.
func (o Object) Text(path ...string) string { return overlay.Get[string](o, path...) }

// Set stores a value at a path. Nil deletes the field.
func (o Object) Set(value any, path ...string) { overlay.Set(o, value, path...) }

// Kind returns the object's kind.
func (o Object) Kind() string { return o.Text("kind") }

// Name returns the object's name.
func (o Object) Name() string { return o.Text("metadata", "name") }

// Annotation returns the value of one, or nothing.
func (o Object) Annotation(key string) string { return o.Text("metadata", "annotations", key) }

// Annotate sets an annotation. Nil removes it.
func (o Object) Annotate(key string, value any) { o.Set(value, "metadata", "annotations", key) }

// AnnotatePods sets an annotation in a workload's template, which replaces its pods if the value is new.
func (o Object) AnnotatePods(key, value string) Object {
	if o != nil {
		o.Set(value, "spec", "template", "metadata", "annotations", key)
	}
	return o
}

// Meta returns a view that reads and changes the object's metadata.
func (o Object) Meta() *unstructured.Unstructured { return &unstructured.Unstructured{Object: o} }

// Parse reads YAML or JSON documents, and unpacks lists.
func Parse(data []byte) ([]Object, error) {
	var objects []Object
	decoder := utilyaml.NewYAMLOrJSONDecoder(bytes.NewReader(data), 4096)
	for number := 1; ; number++ {
		var document Object
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, fmt.Errorf("document %d: %w", number, err)
		}
		found := []overlay.Document{document}
		if _, hasItems := document["items"]; hasItems && strings.HasSuffix(document.Kind(), "List") {
			found = Items(document, "items")
		}
		for _, item := range found {
			if o := Object(item); len(o) > 0 && (o.Text("apiVersion") == "" || o.Kind() == "" || o.Name() == "") {
				return nil, fmt.Errorf("document %d: an object needs apiVersion, kind and metadata.name", number)
			} else if len(o) > 0 {
				objects = append(objects, o.withoutStringData())
			}
		}
	}
}

// withoutStringData moves a Secret's text to data. The server does that too, but would then not count it as ours.
func (o Object) withoutStringData() Object {
	for key, value := range overlay.Get[overlay.Document](o, "stringData") {
		if text, isText := value.(string); isText && o.Kind() == "Secret" {
			o.Set(base64.StdEncoding.EncodeToString([]byte(text)), "data", key)
			o.Set(nil, "stringData", key)
		}
	}
	if len(overlay.Get[overlay.Document](o, "stringData")) == 0 {
		delete(o, "stringData")
	}
	return o
}

// Items returns the maps in a list. Changing one changes the list.
func Items(holder overlay.Document, key string) []overlay.Document {
	var found []overlay.Document
	for _, item := range overlay.Get[[]any](holder, key) {
		if item, isMap := item.(overlay.Document); isMap {
			found = append(found, item)
		}
	}
	return found
}

// Covers reports whether a value has all that is wanted. It may have more fields, such as the server's defaults.
func Covers(value, wanted any) bool {
	switch wanted := wanted.(type) {
	case nil:
		return true
	case map[string]any:
		fields, _ := value.(map[string]any)
		for key, field := range wanted {
			if !Covers(fields[key], field) {
				return false
			}
		}
		return true
	case []any:
		items, _ := value.([]any)
		return slices.EqualFunc(items, wanted, Covers)
	}
	return value == wanted
}

// Encode returns a value as JSON, with sorted keys.
func Encode(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // values hold only what YAML or the API gave us
	}
	return data
}
