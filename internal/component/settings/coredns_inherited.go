package settings

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/sets"

	"installer/internal/corefile"
	"installer/internal/inventory"
)

// runsAs reports whether another tool's CoreDNS has all that the inventory asks for, in whatever spelling.
func (d *dns) runsAs(inv *inventory.Cluster, wanted dnsState) bool {
	for name, text := range wanted.Files {
		live, same := d.files[name], false
		switch name {
		case corefileKey:
			_, live, _ = cutBlocks(live, wanted.zones())
			same = corefile.Same(withoutOurHabits(inv, live), withoutOurHabits(inv, text))
		case hostsKey:
			same = hostEntries(live).IsSuperset(hostEntries(text))
		default:
			same = live == text
		}
		if !same {
			return false
		}
	}
	next, err := applyPatches(d.deployment, wanted.Patches[1:]) // the first is only our own mark and mount
	return err == nil && equality.Semantic.DeepEqual(next, d.deployment)
}

// withoutOurHabits removes from a Corefile what our default one has beyond KubeMarine's.
func withoutOurHabits(inv *inventory.Cluster, text string) string {
	if !inv.SetByUser["services.coredns.configmap.Corefile..:53.health"] {
		text = strings.ReplaceAll(text, "lameduck 5s", "")
	}
	return strings.ReplaceAll(text, strings.ReplaceAll(inv.Name, ".", `\.`), inv.Name)
}

func hostEntries(file string) sets.Set[[2]string] {
	entries := sets.New[[2]string]()
	for line := range strings.Lines(file) {
		fields := strings.Fields(line)
		for _, name := range fields {
			entries.Insert([2]string{fields[0], name})
		}
	}
	return entries
}
