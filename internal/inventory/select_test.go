package inventory

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"installer/internal/diag"
)

func TestSelect(t *testing.T) {
	c := &Cluster{Nodes: []Node{
		{Name: "cp1", Roles: []Role{ControlPlane}}, {Name: "w1", Roles: []Role{Worker}, Pool: "gpu"},
		{Name: "w2", Roles: []Role{Worker}, Pool: "db"}, {Name: "db", Roles: []Role{Worker}},
	}}
	for selector, want := range map[string]string{
		"w1": "w1", "w*": "w1 w2", "gpu, control-plane": "cp1 w1", "worker": "db w1 w2", "w1,w1": "w1", "[d]b": "db",
	} {
		selection, err := c.Select(selector)
		if got := strings.Join(slices.Sorted(maps.Keys(selection)), " "); err != nil || got != want {
			t.Errorf("%q gives %q, %v; want %q", selector, got, err, want)
		}
	}
	for selector, want := range map[string]string{
		"": "matches no", "w1,": "matches no", "w1,wroker": "worker", "balancer": "matches no", "w[": "not a valid", "db": "[d]b",
	} {
		if _, err := c.Select(selector); !diag.IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want a refusal with %q", selector, err, want)
		}
	}
}
