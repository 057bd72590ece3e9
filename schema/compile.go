package schema

import (
	"bytes"
	"errors"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"installer/internal/doc"
)

// compilations holds the validators by their rules' nodes.
var compilations sync.Map

// compiled returns the rule's validator. It leaves out the generated fields, of which a file uses few.
func (r Rule) compiled() *jsonschema.Schema {
	compile, _ := compilations.LoadOrStore(r.node, sync.OnceValue(func() *jsonschema.Schema {
		const address = "embedded:///" + FileName
		text, err := withoutGeneratedFields(r.node).MarshalJSON()
		compiler := jsonschema.NewCompiler()
		compiler.Draft = jsonschema.Draft7
		if err = errors.Join(err, compiler.AddResource(address, bytes.NewReader(text))); err != nil {
			panic("the embedded schema is malformed: " + err.Error())
		}
		return compiler.MustCompile(address)
	}))
	return compile.(func() *jsonschema.Schema)()
}

func withoutGeneratedFields(n *doc.Node) *doc.Node {
	if !n.Is(doc.Map) {
		return n
	}
	out := &doc.Node{Kind: doc.Map}
	for key, value := range n.Fields() {
		if !(Rule{value}).generatedField() {
			out.Set(key, withoutGeneratedFields(value))
		}
	}
	return out
}
