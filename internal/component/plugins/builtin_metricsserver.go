package plugins

import "installer/internal/overlay"

func metricsServerSteps(p *plugin) []step {
	settings, ours := p.set.inv.Plugins.MetricsServer, fields{}
	// Unless told otherwise, kubeadm's kubelets sign their own serving certificates.
	if !overlay.Get[bool](p.set.inv.Services.Kubelet, "serverTLSBootstrap") {
		ours["args"] = []any{"--kubelet-insecure-tls"}
	}
	return []step{p.chart(settings.BuiltinRelease, "", ours, settings.Values)}
}
