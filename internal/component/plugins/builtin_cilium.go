package plugins

import (
	"net"
	"slices"
	"strconv"

	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

func ciliumSteps(p *plugin) []step {
	settings := p.set.inv.Plugins.Cilium
	return []step{p.chart(settings.BuiltinRelease, privileged, ciliumValues(p.set.inv), settings.Values)}
}

// ciliumValues has Cilium take each node's range, like its address, from the Node.
func ciliumValues(inv *inventory.Cluster) fields {
	pods := podSubnets(inv)
	nodes := slices.DeleteFunc(slices.Clone(inv.Nodes), func(node inventory.Node) bool { return !node.InKubernetes() })
	values := fields{
		"ipam": fields{"mode": "kubernetes"},
		"ipv4": fields{"enabled": pods.IPv4 != ""}, "ipv6": fields{"enabled": pods.IPv6 != ""},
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

func ciliumPorts(p *plugin) (ports []Port) {
	values := p.set.inv.Plugins.Cilium.Values
	if overlay.Get[string](values, "routingMode") != "native" {
		usual := 8472
		if overlay.Get[string](values, "tunnelProtocol") == "geneve" {
			usual = 6081
		}
		ports = []Port{{"udp", portOr(values["tunnelPort"], usual), "Cilium's tunnel", values["encryption"] == nil}}
	}
	if values["healthChecking"] != false {
		ports = append(ports, Port{"tcp", 4240, "Cilium's health checks", false})
	}
	return ports
}
