package enrichment

import (
	"strings"
	"testing"

	"installer/internal/doc"
)

// Stages and checks run before the file is known to be valid, so each must bear any value in any place.
func TestAnyValueInAnyPlace(t *testing.T) {
	root := load(t, busy+"  kubeadm_patches: {apiServer: [{nodes: [cp], patch: {v: 2}}]}\ngateway_nodes: [{name: g, address: g}]\n").root
	root.Get("services", "modprobe").Delete("ubuntu26.04", "rhel8", "rhel9", "rhel10")
	text, _ := root.YAML()
	root, _ = doc.Parse(text)
	turn := 0
	root.Walk(func(n *doc.Node) {
		saved, values := *n, []any{nil, "x", []any{nil}, map[string]any{"x": []any{}}, "{{ nodes }}"}
		if turn++; n.IsScalar() || n.Key == "groups" || n.Parent != nil && n.Parent.Key == "sysctl" {
			values = values[turn%len(values):][:1] // these repeat, so they take turns
		}
		for _, value := range values {
			*n = *doc.New(value, "")
			text, _ := root.MarshalJSON()
			*n = saved
			if list := problems(strings.ReplaceAll(string(text), "\n", " ")); len(list) > 0 && list[0].Line < 1 {
				t.Errorf("%v at %s: %v", value, n.Path(), list)
			}
		}
	})
}
