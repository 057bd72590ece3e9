package plugins

import (
	"slices"

	"installer/internal/inventory"
)

func metricsServerSteps(p *plugin) []step {
	settings, ours := p.set.inv.Plugins.MetricsServer, fields{}
	if hasSelfSignedKubelet(p.set.inv) {
		ours["args"] = []any{"--kubelet-insecure-tls"}
	}
	return []step{p.chart(settings.BuiltinRelease, "", ours, settings.Values)}
}

// hasSelfSignedKubelet reports whether any kubelet signs its own serving certificate, which is kubeadm's default.
func hasSelfSignedKubelet(inv *inventory.Cluster) bool {
	return slices.ContainsFunc(inv.Nodes, func(node inventory.Node) bool {
		return node.InKubernetes() && inv.KubeletSetting(node, "serverTLSBootstrap") != "true"
	})
}
