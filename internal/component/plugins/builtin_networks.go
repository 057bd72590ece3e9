package plugins

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

const (
	// commonCNIVersion is one that every distribution's CNI plugins speak. Those before 1.0 refuse a list of version 1.0.0.
	commonCNIVersion = "0.3.1"

	// bothAddresses splits the node's addresses, which a pod gets only as one text. Without a public IPv6 address,
	// a dual-stack flannel panics if its interface is named by one, and otherwise takes any of the interface's.
	bothAddresses = `IFS=,
for address in $NODE_ADDRESSES; do
	case $address in *:*) ipv6=$address ;; *) ipv4=$address ;; esac
done
exec "$@" --iface="${ipv4:-$ipv6}" --public-ipv6="$ipv6"`
)

func (p *plugin) flannel(settings inventory.Flannel) step {
	pods := podSubnets(p.set.inv)
	inputs, dualStack := []any{&settings, pods}, pods.IPv4 != "" && pods.IPv6 != ""
	// With IPv4 first, a flannel that has only one address works, so that alone is no reason to restart it.
	if dualStack && slices.ContainsFunc(p.set.inv.Nodes, func(node inventory.Node) bool { return node.InKubernetes() && node.InternalAddress.Is6() }) {
		inputs = append(inputs, bothAddresses)
	}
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
		if text := config.text("data", "cni-conf.json"); text != "" && !strings.Contains(text, strconv.Quote(commonCNIVersion)) {
			m.editDocument(config, "cni-conf.json", func(list fields) { list["cniVersion"] = commonCNIVersion })
		}
		giveNodeAddresses(m.shape(daemons, settings.Workload), dualStack)
		restartWith(daemons, config)
	}, inputs...)
}

// giveNodeAddresses names addresses instead of an interface, so that flannel announces those, and never a VIP.
func giveNodeAddresses(flannel fields, dualStack bool) {
	if !dualStack {
		setEnv(flannel, fields{"NODE_ADDRESS": fields{"fieldRef": fields{"fieldPath": "status.hostIP"}}})
		setFlags(flannel, "--iface=$(NODE_ADDRESS)")
		return
	}
	setEnv(flannel, fields{"NODE_ADDRESSES": fields{"fieldRef": fields{"fieldPath": "status.hostIPs"}}})
	command := overlay.Get[[]any](flannel, "command")
	if len(command) == 0 {
		command = []any{"/opt/bin/flanneld"}
	}
	flannel["command"] = append([]any{"/bin/sh", "-c", bothAddresses, "flannel"}, command...)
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
