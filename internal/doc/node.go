// Package doc is a YAML document as a tree whose values remember their text and their place in the file.
package doc

import (
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"installer/internal/secret"
)

// Kind is a value's type, by its name in JSON Schema.
type Kind string

// The kinds.
const (
	Null   Kind = "null"
	String Kind = "string"
	Bool   Kind = "boolean"
	Int    Kind = "integer"
	Float  Kind = "number"
	List   Kind = "array"
	Map    Kind = "object"
)

// Position is a place in the file, counted from 1. It is zero for a value that is not in the file.
type Position struct {
	// File is empty until whoever read the file sets it.
	File         string
	Line, Column int
}

// SeenFrom names the line for a message about another place, with the file if that differs.
func (p Position) SeenFrom(other Position) string {
	if p.File == other.File {
		return fmt.Sprintf("line %d", p.Line)
	}
	return fmt.Sprintf("line %d of %s", p.Line, p.File)
}

// Node is one value. Its reading methods accept a nil node, which stands for an absent value.
type Node struct {
	Kind Kind
	// Text is a scalar as written, whatever its kind.
	Text  string
	Items []*Node

	At, KeyAt Position
	// Parent, Key and Index say where the value first stood. They stay when it is shared with another place.
	Parent *Node
	Key    string
	Index  int

	// Reason says why a value that is not in the file is there.
	Reason string
	// Template is the text that Text was rendered from.
	Template string
	// Secret says that Text must not be shown.
	Secret bool
	// Merge says that a list keeps its default items, before Items[MergeAt].
	Merge   bool
	MergeAt int
	// Short is the scalar that the user wrote in place of this map.
	Short *Node

	keys   []string
	fields map[string]*Node
}

// Is reports whether the value is present and of the kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// IsScalar reports whether the value is present and neither a list nor a map.
func (n *Node) IsScalar() bool { return n != nil && n.Kind != List && n.Kind != Map }

// Typed reports whether the value is present and stands in the file.
func (n *Node) Typed() bool { return n != nil && n.At.Line > 0 }

// String returns a scalar's text.
func (n *Node) String() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// Get follows map keys, and returns nil where one is absent.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n == nil {
			return nil
		}
		n = n.fields[key]
	}
	return n
}

// Select returns the values at paths such as nodes[].address, where [] stands for each item of a list, * for each
// value of a map, and a|b for two keys in turn. An absent key gives nil.
func (n *Node) Select(paths ...string) (found []*Node) {
	for _, path := range paths {
		step, rest, more := strings.Cut(path, ".")
		keys, isList := strings.CutSuffix(step, "[]")
		names := strings.Split(keys, "|")
		if keys == "*" {
			names = n.Keys()
		}
		for _, name := range names {
			values := []*Node{n.Get(name)}
			if isList {
				values = values[0].List()
			}
			for _, value := range values {
				if more {
					found = append(found, value.Select(rest)...)
				} else {
					found = append(found, value)
				}
			}
		}
	}
	return found
}

// List returns a list's items.
func (n *Node) List() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Item returns a list's item, or nil.
func (n *Node) Item(index int) *Node {
	if index < 0 || index >= len(n.List()) {
		return nil
	}
	return n.Items[index]
}

// Strings returns the text of a list's items, or of a scalar as a list of one.
func (n *Node) Strings() []string {
	if n.IsScalar() {
		return []string{n.Text}
	}
	var texts []string
	for _, item := range n.List() {
		texts = append(texts, item.Text)
	}
	return texts
}

// Keys returns a map's keys in order.
func (n *Node) Keys() []string {
	if n == nil {
		return nil
	}
	return slices.Clip(n.keys)
}

// Fields yields a map's keys and values in order.
func (n *Node) Fields() iter.Seq2[string, *Node] {
	return func(yield func(string, *Node) bool) {
		for _, key := range n.Keys() {
			if !yield(key, n.fields[key]) {
				return
			}
		}
	}
}

// Set puts a value under a map's key.
func (n *Node) Set(key string, value *Node) {
	if n.fields == nil {
		n.fields = map[string]*Node{}
	}
	if n.fields[key] == nil {
		n.keys = append(n.keys, key)
	}
	n.fields[key] = value
	if value.Parent == nil {
		value.Parent, value.Key = n, key
	}
}

// Append adds a value to a list.
func (n *Node) Append(value *Node) {
	if value.Parent == nil {
		value.Parent, value.Index = n, len(n.Items)
	}
	n.Items = append(n.Items, value)
}

// Delete removes keys from a map.
func (n *Node) Delete(keys ...string) {
	if n == nil || len(keys) == 0 {
		return
	}
	for _, key := range keys {
		delete(n.fields, key)
	}
	n.keys = slices.DeleteFunc(slices.Clone(n.keys), func(key string) bool { return n.fields[key] == nil })
}

// Copy returns a value that shares its children with n but can gain others.
func (n *Node) Copy() *Node {
	c := *n
	c.Items, c.keys, c.fields = slices.Clone(n.Items), slices.Clone(n.keys), maps.Clone(n.fields)
	return &c
}

// Walk visits the value and then everything in it.
func (n *Node) Walk(visit func(*Node)) {
	if n == nil {
		return
	}
	visit(n)
	for _, item := range n.Items {
		item.Walk(visit)
	}
	for _, key := range n.keys {
		n.fields[key].Walk(visit)
	}
}

// Path returns the way to where the value first stood, such as nodes[2].roles.
func (n *Node) Path() string {
	switch {
	case n.Parent == nil:
		return ""
	case n.Parent.Short == n:
		return n.Parent.Path()
	case n.Parent.Kind == List:
		return fmt.Sprintf("%s[%d]", n.Parent.Path(), n.Index)
	}
	return JoinPath(n.Parent.Path(), n.Key)
}

// JoinPath adds a key to a path.
func JoinPath(path, key string) string {
	if len(key) > 200 || strings.ContainsFunc(key, func(r rune) bool { return !strconv.IsPrint(r) }) {
		key = fmt.Sprintf("%.60q", key)
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

var (
	integerSyntax = regexp.MustCompile(`^[-+]?(0|[1-9](_?[0-9])*|0x[0-9a-fA-F]+|0o[0-7]+)$`)
	floatSyntax   = regexp.MustCompile(`^[-+]?((0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,2})?$`)
)

// ParseBool reads true, yes and on, or their opposites, in any case.
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, true
	case "false", "no", "off":
		return false, true
	}
	return false, false
}

// Guess returns the kind of an unquoted scalar that no schema describes. Dates and digits after a zero are text.
func Guess(text string) Kind {
	if slices.Contains([]string{"", "~", "null", "Null", "NULL"}, text) {
		return Null
	}
	if _, ok := ParseBool(text); ok {
		return Bool
	}
	if !strings.ContainsAny(text[:1], "+-.0123456789") {
		return String
	}
	if integerSyntax.MatchString(text) {
		if _, err := strconv.ParseInt(text, 0, 0); err == nil {
			return Int
		}
	}
	if len(text) < 40 && floatSyntax.MatchString(text) {
		return Float
	}
	return String
}

var urlPassword = regexp.MustCompile(`://[^/@:\s]*:([^/\s]+)@`)

// URLPassword returns the password in a scalar that holds a URL, or "".
func (n *Node) URLPassword() string {
	if match := urlPassword.FindStringSubmatch(n.Text); match != nil {
		return match[1]
	}
	return ""
}

// Shown returns a scalar's text with what is secret in it masked.
func (n *Node) Shown() string {
	if n.Secret {
		return secret.Value(n.Text).String()
	}
	if password := n.URLPassword(); password != "" {
		return strings.ReplaceAll(n.Text, ":"+password+"@", ":"+secret.Mask+"@")
	}
	return n.Text
}
