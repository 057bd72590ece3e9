package doc

import (
	"encoding"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Value returns the node as nil, string, bool, int, float64, []any or map[string]any.
func (n *Node) Value() any {
	if n == nil {
		return nil
	}
	switch n.Kind {
	case String:
		return n.Text
	case Bool:
		value, _ := ParseBool(n.Text)
		return value
	case Int:
		value, _ := strconv.ParseInt(n.Text, 0, 0)
		return int(value)
	case Float:
		value, _ := strconv.ParseFloat(n.Text, 64)
		return value
	case List:
		items := make([]any, len(n.Items))
		for i, item := range n.Items {
			items[i] = item.Value()
		}
		return items
	case Map:
		fields := make(map[string]any, len(n.keys))
		for key, value := range n.fields {
			fields[key] = value.Value()
		}
		return fields
	}
	return nil
}

// New builds a tree from what Value returns, a []string, or a Node, which it copies. Every node gets the reason.
func New(value any, reason string) *Node {
	n := &Node{Reason: reason}
	switch value := value.(type) {
	case *Node:
		n.Kind, n.Text = value.Kind, value.Text
		for _, item := range value.Items {
			n.Append(New(item, reason))
		}
		for key, field := range value.Fields() {
			n.Set(key, New(field, reason))
		}
	case map[string]any:
		n.Kind = Map
		for _, key := range slices.Sorted(maps.Keys(value)) {
			n.Set(key, New(value[key], reason))
		}
	case []any:
		n.Kind = List
		for _, item := range value {
			n.Append(New(item, reason))
		}
	case []string:
		n.Kind = List
		for _, item := range value {
			n.Append(New(item, reason))
		}
	case string:
		n.Kind, n.Text = String, value
	case nil:
		n.Kind = Null
	default:
		n.Text = fmt.Sprint(value)
		n.Kind = Guess(n.Text)
	}
	return n
}

// Decode stores the tree in what target points to, finding struct fields by their json tags.
// A value that does not fit leaves its place zero: judging values is the schema's job.
func (n *Node) Decode(target any) { n.decode(reflect.ValueOf(target).Elem()) }

func (n *Node) decode(target reflect.Value) {
	if n == nil || n.Kind == Null {
		return
	}
	switch place := target.Addr().Interface().(type) {
	case *any:
		*place = n.Value()
	case *time.Duration:
		*place, _ = time.ParseDuration(n.Text)
	case *fs.FileMode:
		mode, _ := strconv.ParseUint(n.Text, 8, 32)
		*place = fs.FileMode(mode)
	case *string:
		*place = n.Text
	case *bool:
		*place, _ = n.Value().(bool)
	case *int:
		*place, _ = n.Value().(int)
	case encoding.TextUnmarshaler:
		_ = place.UnmarshalText([]byte(n.Text))
	default:
		n.decodeByKind(target)
	}
}

func (n *Node) decodeByKind(target reflect.Value) {
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		n.decode(target.Elem())
	case reflect.String:
		target.SetString(n.Text)
	case reflect.Slice:
		target.Set(reflect.MakeSlice(target.Type(), len(n.Items), len(n.Items)))
		for i, item := range n.Items {
			item.decode(target.Index(i))
		}
	case reflect.Map:
		target.Set(reflect.MakeMapWithSize(target.Type(), len(n.keys)))
		for key, field := range n.fields {
			value := reflect.New(target.Type().Elem()).Elem()
			field.decode(value)
			target.SetMapIndex(reflect.ValueOf(key), value)
		}
	case reflect.Struct:
		for i := range target.NumField() {
			field := target.Type().Field(i)
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); field.Anonymous {
				n.decode(target.Field(i))
			} else if name != "" && name != "-" {
				n.fields[name].decode(target.Field(i))
			}
		}
	}
}

// Fill merges a default, in any form that New takes, under a map's key. What is there wins:
// maps merge key by key, and a list takes the default's items only where it has a merge marker.
func (n *Node) Fill(key string, value any, reason string) {
	if !n.Is(Map) {
		return
	}
	present := n.Get(key)
	if present == nil {
		n.Set(key, New(value, reason))
	} else if present.Is(Map) || present.Merge {
		fallback := New(value, reason)
		for inner, field := range fallback.Fields() {
			present.Fill(inner, field, reason)
		}
		if present.Merge {
			for i, item := range fallback.Items {
				item.Parent, item.Index = present, present.MergeAt+i
			}
			present.Items = slices.Insert(present.Items, min(present.MergeAt, len(present.Items)), fallback.Items...)
			present.Merge = false
		}
	}
}
