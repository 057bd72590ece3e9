package plugins

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/remote"
)

const (
	routed       = "routed"
	otherNetwork = "another pod network"
	cniFolder    = "/etc/cni/net.d"
)

// SettleNetwork keeps a running cluster on its pod network. Without a Ready node, no network has worked yet,
// and any may take its place. member is a host to look at.
func (s *Set) SettleNetwork(ctx context.Context, member *host.Host, nodes []*corev1.Node) error {
	wanted, ours := network(s.inv).Name, ""
	for name, r := range s.records {
		if r.Network && (ours == "" || name != wanted) {
			ours = name
		}
	}
	if !slices.ContainsFunc(nodes, kube.Ready) || wanted == ours {
		return nil
	}
	if wanted == "" {
		s.abandoned = ours
		return nil
	}
	running, evidence := cmp.Or(ours, reportedNetwork(nodes)), ""
	if running == "" && wanted != routed {
		listing, err := member.Query(ctx, remote.Script("pod network", `[ ! -d "$1" ] || ls -- "$1"`, cniFolder))
		if err != nil {
			return err
		}
		running, evidence = configuredNetwork(listing), ", going by "+cniFolder+" on "+member.Name
		if running == routed && member.Facts.State.Inherited {
			running = otherNetwork // somebody else keeps its routes
		}
	}
	switch chosen := s.inv.SetByUser["plugins."+wanted]; {
	case running == "" || running == wanted && chosen:
		s.takingOver = running != ""
		return nil
	case !chosen && ours == "" && running != routed:
		s.foreign, s.plugins = running, slices.DeleteFunc(s.plugins, func(p *plugin) bool { return p.Network })
		return nil
	case running == otherNetwork:
		return diag.Refuse("the cluster runs %s%s, and a running cluster cannot move to %s; "+
			"set plugins.%[3]s.install to false", running, evidence, wanted)
	}
	return diag.Refuse("the cluster's pod network is %s%s, and a running cluster cannot move to %s; "+
		"choose it with plugins.%[1]s.install: true", running, evidence, wanted)
}

// reportedNetwork goes by the condition that a network's agent sets on its Node.
func reportedNetwork(nodes []*corev1.Node) string {
	for _, node := range nodes {
		for _, c := range node.Status.Conditions {
			for name, plugin := range builtins() {
				if plugin.upReason != "" && plugin.upReason == c.Reason {
					return name
				}
			}
		}
	}
	return ""
}

// configuredNetwork names the network of the file that the runtime uses, which is the first.
func configuredNetwork(listing string) string {
	for file := range strings.FieldsSeq(listing) {
		if !slices.Contains([]string{".conflist", ".conf", ".json"}, path.Ext(file)) {
			continue
		}
		for _, name := range append(slices.Sorted(maps.Keys(builtins())), routed) {
			if entry, _ := catalog.BuiltinPlugin(name); entry.Network && strings.Contains(file, name) {
				return name
			}
		}
		return otherNetwork
	}
	return ""
}

func network(inv *inventory.Cluster) inventory.Plugin {
	if i := slices.IndexFunc(inv.Plugins.Enabled, func(p inventory.Plugin) bool { return p.Network }); i >= 0 {
		return inv.Plugins.Enabled[i]
	}
	return inventory.Plugin{}
}

// Readiness returns how long the pod network may take to make a node Ready, or else why nothing should wait for that.
func (s *Set) Readiness() (timeout time.Duration, unawaited string) {
	switch chosen := network(s.inv); {
	case s.foreign == otherNetwork:
		return 0, "the cluster's own pod network is left alone: new nodes become Ready once it reaches them"
	case chosen.Name == "":
		return 0, "no built-in pod network was chosen: the nodes become Ready once yours runs"
	case !chosen.Wait:
		return 0, chosen.Name + " is not waited for: the nodes become Ready once its pods run"
	default:
		return chosen.Timeout, ""
	}
}
