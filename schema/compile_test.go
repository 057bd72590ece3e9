package schema

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"installer/internal/doc"
)

func TestOnlyTheRulesOfKeysInUseAreCompiled(t *testing.T) {
	root, _ := doc.Parse([]byte(`cluster_name: a
nodes:
- {internal_address: 10.0.0.1, roles: [worker]}
- {internal_address: 10.0.0.2, connection_port: many}
pools: {a: {}, b: {taints: 1}}
unheard: 1`))
	keys := func(s *jsonschema.Schema) string {
		return strings.Join(slices.Sorted(maps.Keys(s.Properties)), " ")
	}
	compiled := Root().compiledFor(root)
	got := keys(compiled) + "; " + keys(compiled.Properties["nodes"].Items.(*jsonschema.Schema))
	if want := "cluster_name nodes pools; connection_port internal_address roles"; got != want {
		t.Errorf("compiled %s, want %s", got, want)
	}
	var paths []string
	for _, problem := range Validate(root) {
		paths = append(paths, problem.Node.Path())
	}
	slices.Sort(paths)
	if got, want := strings.Join(paths, " "), "nodes[1] nodes[1].connection_port pools.b.taints unheard"; got != want {
		t.Errorf("found problems at %s, want %s", got, want)
	}
}

// A run compiles only a part of the rules, so it would not notice a malformed one elsewhere.
func TestAllRulesCompile(t *testing.T) {
	text, err := Root().node.MarshalJSON()
	if err == nil {
		_, err = jsonschema.CompileString("embedded:///all.json", string(text))
	}
	if err != nil {
		t.Fatal(err)
	}
	eachRule(Root(), func(rule Rule) {
		for _, property := range rule.node.Get("properties").Fields() {
			if !property.Is(doc.Map) {
				t.Errorf("bearingOn takes only a map as the rule of a key, unlike %s", property.Path())
			}
		}
	})
}
