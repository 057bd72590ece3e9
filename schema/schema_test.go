package schema

import (
	"encoding"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"installer/internal/doc"
	"installer/internal/inventory"
)

func TestEveryKeyIsDescribed(t *testing.T) {
	rules().Walk(func(n *doc.Node) {
		rule := Rule{n}
		if rule.has("pattern") && !rule.has("patternErrorMessage") {
			t.Errorf("%s does not say what its pattern expects", n.Path())
		}
		if n.Parent == nil || n.Parent.Key != "properties" {
			return
		}
		if !strings.HasSuffix(rule.text("description"), ".") || rule.Kind() == "" {
			t.Errorf("%s needs a type and a description that ends in a full stop", n.Path())
		}
		// A comma in an unquoted description would start a keyword of its own.
		if i := slices.IndexFunc(n.Keys(), func(key string) bool { return n.Get(key).Is(doc.Null) }); i >= 0 {
			t.Errorf("%s has the stray keyword %q", n.Path(), n.Keys()[i])
		}
	})
}

func TestSchemaAndTypesAgree(t *testing.T) {
	// Stages turn these keys into others.
	folded := []string{"values", "node_defaults", "registry", "services.etc_hosts_generated", "services.thirdparties.*.group", "services.thirdparties.*.node"}
	// The installer runs no sudo on a gateway.
	unset := []string{"gateway_nodes[].sudo_password"}
	var compare func(path string, rule Rule, typ reflect.Type)
	compare = func(path string, rule Rule, typ reflect.Type) {
		if typ.Kind() == reflect.Pointer {
			typ = typ.Elem()
		}
		if typ.Kind() == reflect.Interface {
			return
		}
		if want := kindOf(typ); rule.Kind() != want {
			t.Errorf("%s is %s in Go and %q in the schema", path, want, rule.Kind())
			return
		}
		switch {
		case rule.Kind() == doc.List:
			compare(path+"[]", rule.Item(), typ.Elem())
		case typ.Kind() == reflect.Map && rule.closed():
			for _, key := range rule.Keys() {
				compare(doc.JoinPath(path, key), rule.Key(key), typ.Elem())
			}
		case typ.Kind() == reflect.Map:
			compare(path+".*", rule.Key("*"), typ.Elem())
		case rule.Kind() == doc.Map:
			var tags []string
			for _, field := range reflect.VisibleFields(typ) {
				tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if !field.Anonymous && field.IsExported() && tag != "-" && !slices.Contains(unset, doc.JoinPath(path, tag)) {
					tags = append(tags, tag)
					compare(doc.JoinPath(path, tag), rule.Key(tag), field.Type)
				}
			}
			for _, key := range rule.Keys() {
				if !slices.Contains(tags, key) && !slices.Contains(folded, doc.JoinPath(path, key)) {
					t.Errorf("%s is in the schema but not in Go", doc.JoinPath(path, key))
				}
			}
			if !rule.closed() && path != "plugins" { // its other keys are the user's plugins
				t.Errorf("%s is a struct, but the schema takes any key", path)
			}
		}
	}
	compare("", Root(), reflect.TypeFor[inventory.Cluster]())
}

func kindOf(typ reflect.Type) doc.Kind {
	if typ == reflect.TypeFor[time.Duration]() || typ == reflect.TypeFor[fs.FileMode]() ||
		reflect.PointerTo(typ).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return doc.String
	}
	return map[reflect.Kind]doc.Kind{
		reflect.String: doc.String, reflect.Bool: doc.Bool, reflect.Int: doc.Int, reflect.Slice: doc.List, reflect.Map: doc.Map, reflect.Struct: doc.Map,
	}[typ.Kind()]
}

func TestEditorsSchema(t *testing.T) {
	text, err := JSON()
	if err != nil || strings.Contains(string(text), `"$ref"`) {
		t.Fatalf("want one file with no references, got error %v", err)
	}
	published := jsonschema.MustCompileString("embedded:///published.json", string(text))
	const head = "cluster_name: a\nnodes: [{internal_address: 10.0.0.1, roles: [control-plane]}]\n"
	for text, valid := range map[string]bool{
		head + "services:\n": true,
		head + "vrrp_ips: [10.0.0.9, {ip: 10.0.0.8, router_id: '8'}]":                                                true,
		head + "plugins: {routed: {install: '{{ values.x }}'}}":                                                      true,
		head + "services: {kubeadm: {kubernetesVersion: 1.30, featureGates: {ControlPlaneKubeletLocalMode: false}}}": true,
		head + "services: {sysctl: {vm.swappiness: 1, kernel.panic: {install: false}}}":                              true,
		head + "services: {kubeadm: {featureGates: {Unheard: true}}}":                                                false,
		head + "plugins: {routed: {install: maybe}}":                                                                 false,
		head + "node: []": false,
		strings.Replace(head, "control-plane", "wroker", 1):     false,
		strings.Replace(head, "internal_address", "address", 1): false,
	} {
		root, _ := doc.Parse([]byte(text))
		if err := published.Validate(root.Value()); (err == nil) != valid {
			t.Errorf("%s\nwant valid=%v, got %v", text, valid, err)
		}
	}
	root, _ := doc.Parse([]byte(head + "services: {modprobe: {debian: [a]}, kubeadm_kubelet: {tlsCipherSuites: [a]}}"))
	for _, list := range []*doc.Node{root.Get("services", "modprobe", "debian"), root.Get("services", "kubeadm_kubelet", "tlsCipherSuites")} {
		list.Append(doc.New(map[string]any{"<<": "merge"}, ""))
	}
	if err := published.Validate(root.Value()); err != nil {
		t.Errorf("merge markers: %v", err)
	}
}
