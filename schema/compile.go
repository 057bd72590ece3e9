package schema

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"installer/internal/doc"
)

// compilations holds the validators by their schemas' text, since a run loads much the same file several times.
var compilations sync.Map

// compiledFor returns a validator that judges one value as the rule does, but for the generated fields in it.
func (r Rule) compiledFor(value *doc.Node) *jsonschema.Schema {
	text, err := r.bearingOn([]*doc.Node{value}).MarshalJSON()
	compile, _ := compilations.LoadOrStore(string(text), sync.OnceValue(func() *jsonschema.Schema {
		const address = "embedded:///" + FileName
		compiler := jsonschema.NewCompiler()
		compiler.Draft = jsonschema.Draft7
		if err := errors.Join(err, compiler.AddResource(address, bytes.NewReader(text))); err != nil {
			panic("the embedded schema is malformed: " + err.Error())
		}
		return compiler.MustCompile(address)
	}))
	return compile.(func() *jsonschema.Schema)()
}

// bearingOn leaves out the rules of keys that none of the values has. Compiling those took longer than all the rest.
func (r Rule) bearingOn(values []*doc.Node) *doc.Node {
	out := &doc.Node{Kind: doc.Map}
	for keyword, part := range r.node.Fields() {
		switch {
		case isAnnotation(keyword):
		case keyword == "properties":
			out.Set(keyword, propertiesIn(values, part))
		case (keyword == "items" || keyword == "additionalProperties") && part.Is(doc.Map):
			out.Set(keyword, Rule{part}.bearingOn(children(values)))
		default:
			out.Set(keyword, part)
		}
	}
	return out
}

func isAnnotation(keyword string) bool {
	return strings.HasPrefix(keyword, "x-") || slices.Contains([]string{"description", "default", "examples"}, keyword)
}

func propertiesIn(values []*doc.Node, properties *doc.Node) *doc.Node {
	byKey := map[string][]*doc.Node{}
	for _, value := range values {
		for key, field := range value.Fields() {
			byKey[key] = append(byKey[key], field)
		}
	}
	out := &doc.Node{Kind: doc.Map}
	for key, property := range properties.Fields() {
		if rule := (Rule{property}); byKey[key] != nil && !rule.generatedField() {
			out.Set(key, rule.bearingOn(byKey[key]))
		}
	}
	return out
}

func children(values []*doc.Node) (all []*doc.Node) {
	for _, value := range values {
		all = append(all, value.Items...)
		for _, field := range value.Fields() {
			all = append(all, field)
		}
	}
	return all
}
