// Package overlay lays the inventory's settings over a document that another program also writes.
package overlay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"time"

	"sigs.k8s.io/yaml"
)

// Document is a YAML or JSON mapping.
type Document = map[string]any

// Parse reads a mapping. Empty text is an empty one.
func Parse(text string) (Document, error) {
	var document Document
	err := yaml.Unmarshal([]byte(text), &document)
	if document == nil {
		document = Document{}
	}
	return document, err
}

// unescaped matches what JSON writes as it is, and a YAML parser refuses or takes for a line end.
var unescaped = regexp.MustCompile(`[\x7f-\x9f\x{fffe}\x{ffff}]`)

// Text writes a value as YAML with sorted keys.
func Text(value any) string {
	text, err := json.Marshal(value)
	if err == nil {
		escape := func(char []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(char)[0]) }
		text, err = yaml.JSONToYAML(unescaped.ReplaceAllFunc(text, escape))
	}
	if err != nil {
		panic(err) // documents hold only what YAML gave us
	}
	return string(text)
}

// Copy returns a deep copy with JSON's types, so that equal values compare equal.
func Copy(document Document) Document {
	text, err := json.Marshal(document)
	copied := Document{}
	if err == nil && document != nil {
		err = json.Unmarshal(text, &copied)
	}
	if err != nil {
		panic(err) // documents hold only what YAML gave us
	}
	return copied
}

// Get returns the value at a path, or the zero value if there is none of that type.
func Get[T any](document Document, path ...string) T {
	var value any = document
	for _, key := range path {
		parent, _ := value.(Document)
		value = parent[key]
	}
	typed, _ := value.(T)
	return typed
}

// Set stores a value at a path, creating its parents. A nil value deletes the key.
func Set(document Document, value any, path ...string) {
	key := path[0]
	child, exists := document[key].(Document)
	switch {
	case len(path) == 1 && value == nil:
		delete(document, key)
	case len(path) == 1:
		document[key] = value
	case exists:
		Set(child, value, path[1:]...)
	case value != nil:
		document[key] = Document{}
		Set(document, value, path...)
	}
}

// Merge returns live with wanted laid over it, less the keys that we had set (previous) and no longer want.
// Keys that were never ours stay, and so does live's spelling of an equal value.
func Merge(live, previous, wanted Document) Document {
	return merge(Copy(live), Copy(previous), Copy(wanted))
}

// MergeOver is Merge where a key that we no longer want returns to its value in defaults, if it has one there.
func MergeOver(defaults, live, previous, wanted Document) Document {
	return Merge(live, previous, Merge(within(defaults, previous), nil, wanted))
}

// within returns the part of a document whose keys another one has.
func within(document, other Document) Document {
	part := Document{}
	for key, value := range document {
		child, isMap := value.(Document)
		if isMap {
			part[key] = within(child, Get[Document](other, key))
		} else if _, found := other[key]; found {
			part[key] = value
		}
	}
	return part
}

func merge(live, previous, wanted Document) Document {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(previous)), maps.Keys(wanted))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		want, isWanted := wanted[key]
		have, isLive := live[key]
		wantMap, wantsMap := want.(Document)
		previousMap, wasMap := previous[key].(Document)
		switch {
		case wantsMap || !isWanted && wasMap:
			haveMap, _ := have.(Document)
			emptyBefore := isLive && len(haveMap) == 0
			if haveMap == nil {
				haveMap = Document{}
			}
			if merged := merge(haveMap, previousMap, wantMap); len(merged) > 0 {
				live[key] = merged
			} else if !emptyBefore {
				delete(live, key)
			}
		case !isWanted:
			delete(live, key)
		case !isLive && isZero(want) && reflect.DeepEqual(previous[key], want):
			// kubeadm was given this zero and left it out, as it does with most.
		case !isLive || !equivalent(have, want):
			live[key] = want
		}
	}
	return live
}

// equivalent allows for what a trip through kubeadm's Go types does: "5m" becomes "5m0s", and zero fields go.
func equivalent(a, b any) bool {
	switch a := a.(type) {
	case string:
		text, _ := b.(string)
		first, errA := time.ParseDuration(a)
		second, errB := time.ParseDuration(text)
		return b == a || errA == nil && errB == nil && first == second
	case []any:
		list, ok := b.([]any)
		return ok && slices.EqualFunc(a, list, equivalent)
	case Document:
		other, ok := b.(Document)
		return ok && covers(a, other) && covers(other, a)
	default:
		return reflect.DeepEqual(a, b)
	}
}

func covers(a, b Document) bool {
	for key, value := range a {
		if other, ok := b[key]; ok && !equivalent(value, other) || !ok && !isZero(value) {
			return false
		}
	}
	return true
}

func isZero(value any) bool {
	list, isList := value.([]any)
	return value == nil || isList && len(list) == 0 || reflect.ValueOf(value).IsZero()
}
