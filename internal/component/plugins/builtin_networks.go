package plugins

import (
	"maps"
	"net"
	"slices"
	"strconv"

	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

func (p *plugin) flannel(settings inventory.Flannel) step {
	pods := podSubnets(p.set.inv)
	return tailored(&settings.Builtin, func(m *manifest) {
		secure(m.find("Namespace", "kube-flannel"), privileged)
		config, daemons := m.find("ConfigMap", "kube-flannel-cfg"), m.find("DaemonSet", "kube-flannel-ds")
		m.editDocument(config, "net-conf.json", func(network fields) {
			network["Network"], network["EnableIPv4"], network["EnableIPv6"] = pods.IPv4, pods.IPv4 != "", pods.IPv6 != ""
			network["IPv6Network"], network["Backend"] = pods.IPv6, fields{"Type": settings.Backend}
			maps.DeleteFunc(network, func(_ string, value any) bool { return value == "" })
			if settings.MTU > 0 {
				overlay.Set(network, settings.MTU, "Backend", "MTU")
			}
		})
		// Given an address instead of an interface, flannel announces that one, and never a VIP.
		container := m.shape(daemons, settings.Workload)
		setEnv(container, fields{"NODE_ADDRESS": fields{"fieldRef": fields{"fieldPath": "status.hostIP"}}})
		setFlags(container, "--iface=$(NODE_ADDRESS)")
		restartWith(daemons, config)
	}, &settings, pods)
}

// restartWith makes a workload's pods start anew when a ConfigMap changes that they read only once.
func restartWith(workload, configMap object) {
	workload.set(digestOf(configMap["data"])[:16], "spec", "template", "metadata", "annotations", "installer/configuration")
}

// ciliumValues has Cilium take each node's range, like its address, from the Node.
func ciliumValues(inv *inventory.Cluster) fields {
	pods := podSubnets(inv)
	nodes := slices.DeleteFunc(slices.Clone(inv.Nodes), func(node inventory.Node) bool { return !node.InKubernetes() })
	values := fields{
		"ipam": fields{"mode": "kubernetes"}, "ipv4": fields{"enabled": pods.IPv4 != ""}, "ipv6": fields{"enabled": pods.IPv6 != ""},
		"operator": fields{"replicas": min(len(nodes), 2), "rollOutPods": true}, "rollOutCiliumPods": true,
	}
	if pods.IPv4 == "" {
		values["underlayProtocol"] = "ipv6"
	}
	if kubeadmconfig.SkipsAddon(inv, "kube-proxy") {
		host, port, err := net.SplitHostPort(overlay.Get[string](inv.Services.Kubeadm, "controlPlaneEndpoint"))
		if err != nil {
			host, port = overlay.Get[string](inv.Services.Kubeadm, "controlPlaneEndpoint"), strconv.Itoa(kubeadmconfig.APIPort)
		}
		values["kubeProxyReplacement"], values["k8sServiceHost"], values["k8sServicePort"] = true, host, port
	} else { // beside kube-proxy, Cilium itself does not open a pod's host ports, which the ingress controllers listen on
		values["cni"] = fields{"chainingMode": "portmap"}
	}
	return values
}
