package enrichment

import (
	"testing"

	"installer/internal/doc"
)

func TestFalseIsNeverTakenForAbsent(t *testing.T) {
	text, _ := load(t, busy).YAML()
	root, _ := doc.Parse(text)
	tried := map[string]bool{}
	root.Walk(func(n *doc.Node) {
		if !n.Is(doc.Bool) || n.Text != "true" || tried[n.Key] {
			return
		}
		n.Text = "false"
		changed, _ := root.YAML()
		n.Text = "true"
		if loaded, err := parse(string(changed)); err == nil { // one that contradicts another is refused, not overruled
			if tried[n.Key] = true; valuesAt(loaded, n.Path()) != "false" {
				t.Errorf("%s is %s", n.Path(), valuesAt(loaded, n.Path()))
			}
		}
	})
	if !tried["install"] || !tried["keep_configs_updated"] {
		t.Errorf("tried only %v", tried)
	}
}

func TestVIPsShareNoDefaults(t *testing.T) {
	expect(t, base+"vrrp_ips: [{ip: 10.0.0.8, interface: eth1}, {ip: 10.0.0.9, interface: eth2}]",
		"vrrp_ips[0].hosts[0].interface", `"eth1"`, "vrrp_ips[1].hosts[0].interface", `"eth2"`)
}
