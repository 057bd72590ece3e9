// Package quoting_test takes awkward texts from an inventory to the commands and files of a host.
// Each must be refused at its line, or arrive as text.
package quoting_test

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/diag"
	"installer/internal/inventory"
	"installer/schema"
)

// awkward returns each piece that means something to sh, systemd, YAML or CoreDNS alone, then seeded mixtures of them.
func awkward(mixtures int) []string {
	pieces := []string{
		"a", "1", " ", "\t", "\n", "\r", "\x00", "\x7f", "\u0085", "\u00a0", "\u2028", "é", "'", `"`, `\`, "#", ";", "&", "|", "*", "?", "%n", "$HOME",
		"$(touch $ROOT/escaped)", "`touch escaped`", ">escaped", "{", "}", "[a]", "=", ": ", "-", "--", "..", "\n---\n", "yes", "<<", "~",
	}
	random := rand.New(rand.NewPCG(1, 2))
	texts := append([]string{}, pieces...)
	for len(texts) < len(pieces)+mixtures {
		var text string
		for range 2 + random.IntN(4) {
			text += pieces[random.IntN(len(pieces))]
		}
		if !schema.IsTemplate(text) {
			texts = append(texts, text)
		}
	}
	return texts
}

const base = `cluster_name: k8s.example.com
nodes: [{name: w1, internal_address: 192.0.2.11, roles: [control-plane, worker]}, {name: lb, internal_address: 192.0.2.10, roles: [balancer]}]
`

// load puts a text in the place of each § of a setting, inside double quotes. It returns nil if the inventory is refused.
func load(t *testing.T, setting, text string) *inventory.Cluster {
	t.Helper()
	quoted, _ := json.Marshal(text) // text always has a JSON form
	escaped := strings.NewReplacer("\x7f", `\x7f`, "\u0085", `\x85`).Replace(string(quoted[1 : len(quoted)-1]))
	loaded, err := enrichment.Parse("/site/cluster.yaml", []byte(base+strings.ReplaceAll(setting, "§", escaped)), enrichment.Options{})
	if err == nil {
		return loaded.Cluster
	}
	if problems, located := errors.AsType[diag.List](err); !located || problems[0].Line < 1 || text == "a" {
		t.Fatalf("%s with %q: %v", setting, text, err)
	}
	return nil
}

// accepted calls check with each awkward text that a setting takes. It must take the plain one.
func accepted(t *testing.T, setting string, mixtures int, check func(inv *inventory.Cluster, text string)) {
	t.Helper()
	for _, text := range awkward(mixtures) {
		if inv := load(t, setting, text); inv != nil {
			check(inv, text)
		}
	}
}
