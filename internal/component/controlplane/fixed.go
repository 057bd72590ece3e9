package controlplane

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"installer/internal/overlay"
)

// fixedFlag is a flag that a cluster is born with.
type fixedFlag struct {
	component, name string
	absent          string // what the component takes if the flag is not given
	// grows says that the flag may be repeated, and that more values do no harm while the first is among them.
	grows  bool
	reason string
}

func fixedFlags() []fixedFlag {
	const services = "every Service has an address in it"
	return []fixedFlag{
		{APIServer, "etcd-prefix", "/registry", false, "the API would find none of the cluster's objects"},
		{APIServer, "service-cluster-ip-range", "", false, services},
		{APIServer, "advertise-address", "", false, "the node's certificates and kubeconfigs carry it"},
		{APIServer, "service-account-issuer", "", true,
			"issued tokens carry it; keep the old one too, as a later item in a list"},
		{APIServer, "service-account-key-file", "", true, "issued tokens are signed with it"},
		{ControllerManager, "cluster-cidr", "", false, "each node's share of it is set for good when the node joins"},
		{ControllerManager, "service-cluster-ip-range", "", false, services},
		{Etcd, "data-dir", "", false, "etcd would start with no data"},
		{Etcd, "wal-dir", "", false, "etcd would start without its log"},
		{Etcd, "force-new-cluster", "false", false, "each member would become a cluster of its own"},
		{Etcd, "initial-advertise-peer-urls", "", false, "the other members know it by that address"},
	}
}

// FixedChanges returns a sentence for each setting that cannot change on a running cluster, and that the wanted
// manifests have otherwise than all of the known ones. It does not matter whether a field, a flag or a patch did that.
func FixedChanges(wanted map[string]Manifest, known ...map[string]Manifest) []string {
	var sentences []string
	compare := func(component, setting, reason string, value func(Manifest) string, keeps func(before Manifest) bool) {
		after := wanted[component]
		if known[0][component] == "" || after == "" || slices.ContainsFunc(known, func(before map[string]Manifest) bool {
			return value(before[component]) == value(after) || keeps != nil && keeps(before[component])
		}) {
			return
		}
		sentences = append(sentences, fmt.Sprintf("%s's %s cannot change from %q to %q on a running cluster: %s",
			component, setting, value(known[0][component]), value(after), reason))
	}
	for _, flag := range fixedFlags() {
		value := func(m Manifest) string { return cmp.Or(m.Flag(flag.name), flag.absent) }
		if !flag.grows {
			compare(flag.component, "--"+flag.name, flag.reason, value, nil)
			continue
		}
		all := func(m Manifest) string { return strings.Join(m.Values(flag.name), ",") }
		compare(flag.component, "--"+flag.name, flag.reason, all, func(before Manifest) bool {
			values := before.Values(flag.name)
			return len(values) == 0 || slices.Contains(wanted[flag.component].Values(flag.name), values[0])
		})
	}
	compare(Etcd, "data volume", "etcd would start with no data", Manifest.dataVolume, nil)
	if wanted[Etcd] != "" { // an external etcd's members may come and go
		servers := func(m Manifest) string { return m.Flag("etcd-servers") }
		const reason = "the cluster's data is in the etcd beside it"
		compare(APIServer, "--etcd-servers", reason, servers, func(before Manifest) bool {
			first, _, _ := strings.Cut(servers(before), ",")
			return slices.Contains(strings.Split(servers(wanted[APIServer]), ","), first) ||
				strings.Contains(servers(wanted[APIServer]), "//127.0.0.1:2379")
		})
	}
	return sentences
}

func (m Manifest) dataVolume() string {
	pod, _ := overlay.Parse(string(m)) // one that cannot be read has none
	for _, item := range overlay.Get[[]any](pod, "spec", "volumes") {
		if volume, _ := item.(overlay.Document); volume["name"] == "etcd-data" {
			return overlay.Get[string](volume, "hostPath", "path")
		}
	}
	return ""
}
