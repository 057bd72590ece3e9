// Package schema describes cluster.yaml: its keys, their types and their fixed defaults.
package schema

import (
	"cmp"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"installer/internal/catalog"
	"installer/internal/doc"
)

// FileName is the name of the schema's file beside an inventory.
const FileName = "cluster.schema.json"

//go:embed rules/*.yaml
var sources embed.FS

const firstSource = "rules/cluster.yaml"

// Rule is the part of the schema that describes one value. The zero Rule allows anything.
type Rule struct{ node *doc.Node }

// Root returns the rule of a whole inventory.
func Root() Rule { return Rule{rules()} }

var rules = sync.OnceValue(func() *doc.Node {
	root, problems := doc.Parse(source())
	if len(problems) > 0 {
		panic("the embedded schema is malformed: " + problems.Error())
	}
	root.Delete("x-shared")
	root.Delete("x-components")
	graft(root)
	addUpstream(root)
	addCatalog(Rule{root}.Key("services"))
	root.Walk(func(n *doc.Node) {
		if n.Get("x-v1beta4") != nil {
			description := n.Get("description")
			description.Text += fmt.Sprintf(" From Kubernetes %s.", catalog.FirstV1beta4())
		}
	})
	return root
})

// source joins the files, the one that holds the anchors first.
func source() []byte {
	text, _ := sources.ReadFile(firstSource) // embedded files cannot fail
	names, _ := fs.Glob(sources, "rules/*.yaml")
	for _, name := range names {
		if name != firstSource {
			more, _ := sources.ReadFile(name)
			text = append(text, more...)
		}
	}
	return text
}

// graft moves each rule whose key is a path, such as /services/cri, to that place.
func graft(root *doc.Node) {
	for _, path := range root.Keys() {
		if !strings.HasPrefix(path, "/") {
			continue
		}
		keys, rule, parent := strings.Split(path[1:], "/"), root.Get(path), root
		root.Delete(path)
		for _, key := range keys[:len(keys)-1] {
			parent = parent.Get("properties", key)
		}
		parent.Get("properties").Set(keys[len(keys)-1], rule)
	}
}

// addCatalog adds what depends on the known versions: the default version, the gates and the phases.
func addCatalog(services Rule) {
	var versions, phases []string
	gates := services.Key("kubeadm").Key("featureGates").node.Get("properties")
	for _, minor := range catalog.Minors() {
		release := catalog.Of(minor)
		versions = append(versions, release.Newest.String())
		for _, names := range release.Phases {
			phases = append(phases, names...)
		}
		for _, gate := range catalog.Gates(minor) {
			gates.Set(gate.Name, gateRule(gate))
		}
	}
	slices.Reverse(versions)
	version := services.Key("kubeadm").Key("kubernetesVersion").node
	version.Set("x-default", doc.New(catalog.Default().String(), ""))
	version.Set("examples", doc.New(versions, ""))
	slices.Sort(phases)
	services.Key("kubeadm_flags").Key("skipPhases").Item().node.Set("enum", doc.New(slices.Compact(phases), ""))
}

func gateRule(gate catalog.Gate) *doc.Node {
	first, last := catalog.GateSpan(gate.Name)
	description := fmt.Sprintf("%s Kubernetes %s to %s.", gate.Description, first, last)
	rule := map[string]any{"type": "boolean", "description": description}
	if catalog.DefaultGates(first)[gate.Name] {
		rule["x-default"] = "true on those versions"
	}
	return doc.New(rule, "")
}

// Key returns the rule of a map's value.
func (r Rule) Key(key string) Rule {
	if property := r.node.Get("properties", key); property != nil {
		return Rule{property}
	}
	if other := r.node.Get("additionalProperties"); other.Is(doc.Map) {
		return Rule{other}
	}
	return Rule{}
}

// Item returns the rule of a list's items.
func (r Rule) Item() Rule { return Rule{r.node.Get("items")} }

// Keys returns the keys of a map that the schema names.
func (r Rule) Keys() []string {
	return append(r.node.Get("properties").Keys(), r.node.Get("x-keys").Strings()...)
}

// Kind returns the value's type, or "" for any. Of several types, it is the first.
func (r Rule) Kind() doc.Kind {
	return doc.Kind(cmp.Or(r.node.Get("type").Item(0).String(), r.text("type")))
}

// NeedsV1beta4 reports whether only kubeadm's v1beta4 has the field.
func (r Rule) NeedsV1beta4() bool { return r.has("x-v1beta4") }

// Description gives the meaning and the default, or "" for a value that the schema does not describe.
func (r Rule) Description() string {
	if value := r.defaultText(); value != "" {
		return fmt.Sprintf("%s Default: %s.", r.text("description"), value)
	}
	return r.text("description")
}

func (r Rule) defaultText() string {
	if value := r.node.Get("default"); value != nil && !value.Is(doc.Map) {
		return strings.Join(value.Strings(), ", ")
	}
	return r.text("x-default")
}

func (r Rule) text(keyword string) string { return r.node.Get(keyword).String() }

func (r Rule) has(keyword string) bool { return r.node.Get(keyword) != nil }

func (r Rule) closed() bool { return r.node.Get("additionalProperties").Is(doc.Bool) }
