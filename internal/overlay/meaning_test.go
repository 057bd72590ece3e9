package overlay

import "testing"

func TestSameGoesByMeaning(t *testing.T) {
	defaults, _ := Parse("{mode: iptables, maxPods: 110, on: true, tries: {period: 30s}, resolvConf: /etc/resolv.conf, enforce: [pods]}")
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{`{mode: ""}`, "{mode: iptables}", true},
		{"{}", "{maxPods: 110, on: true, tries: {period: 0.5m}}", true},
		{"{tries: {period: 0s}, gates: {}, list: null}", "{}", true},
		{"{grace: 5m}", "{grace: 300s}", true},
		{`{mode: ""}`, "{mode: ipvs}", false},
		{"{}", "{on: false}", false},
		{"{}", "{gates: {Feature: false}}", false},
		{"{}", "{maxPerCore: 0}", false},
		{"{}", `{resolvConf: ""}`, false},
		{"{}", "{enforce: []}", false},
		{"{list: [a, b]}", "{list: [b, a]}", false},
		{"{maxPods: 111}", "{}", false},
	} {
		a, _ := Parse(c.a)
		b, _ := Parse(c.b)
		if Same(defaults, a, b) != c.same || Same(defaults, b, a) != c.same {
			t.Errorf("%s and %s: want same = %t", c.a, c.b, c.same)
		}
	}
}
