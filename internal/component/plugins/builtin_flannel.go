package plugins

import (
	"maps"
	"slices"
	"strings"

	"installer/internal/inventory"
	"installer/internal/overlay"
)

const (
	// commonCNIVersion suits every distribution's CNI plugins. Those before 1.0 refuse a list of version 1.0.0.
	commonCNIVersion = "0.3.1"

	// bothAddresses splits the node's addresses, which a pod gets only as one text. Without a public IPv6 address,
	// a dual-stack flannel panics if its interface is named by one, and otherwise takes any of the interface's.
	bothAddresses = `IFS=,
for address in $NODE_ADDRESSES; do
	case $address in *:*) ipv6=$address ;; *) ipv4=$address ;; esac
done
exec "$@" --iface="${ipv4:-$ipv6}" --public-ipv6="$ipv6"`
)

func flannelSteps(p *plugin) []step {
	settings, pods := p.set.inv.Plugins.Flannel, podSubnets(p.set.inv)
	inputs, dualStack := []any{&settings, pods}, pods.IPv4 != "" && pods.IPv6 != ""
	// With IPv4 first, a flannel that has only one address works, so that alone is no reason to restart it.
	ipv6First := func(node inventory.Node) bool { return node.InKubernetes() && node.InternalAddress.Is6() }
	if dualStack && slices.ContainsFunc(p.set.inv.Nodes, ipv6First) {
		inputs = append(inputs, bothAddresses)
	}
	return []step{customized(&settings.Builtin, func(m *manifest) {
		setPodSecurity(m.find("Namespace", "kube-flannel"), privileged)
		config, daemons := m.find("ConfigMap", "kube-flannel-cfg"), m.find("DaemonSet", "kube-flannel-ds")
		m.editDocument(config, "net-conf.json", func(network fields) {
			network["Network"], network["EnableIPv4"], network["EnableIPv6"] = pods.IPv4, pods.IPv4 != "", pods.IPv6 != ""
			network["IPv6Network"], network["Backend"] = pods.IPv6, fields{"Type": settings.Backend}
			maps.DeleteFunc(network, func(_ string, value any) bool { return value == "" })
			if settings.MTU > 0 {
				overlay.Set(network, settings.MTU, "Backend", "MTU")
			}
		})
		if text := config.Text("data", "cni-conf.json"); text != "" && !strings.Contains(text, `"`+commonCNIVersion+`"`) {
			m.editDocument(config, "cni-conf.json", func(list fields) { list["cniVersion"] = commonCNIVersion })
		}
		giveNodeAddresses(m.override(daemons, settings.Workload), dualStack)
		restartWith(daemons, config)
	}, inputs...)}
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

func flannelPorts(p *plugin) (ports []Port) {
	backend, pods := p.set.inv.Plugins.Flannel.Backend, podSubnets(p.set.inv)
	if backend == "vxlan" {
		ports = append(ports, Port{"udp", 8472, "flannel's VXLAN", true})
	}
	if backend == "wireguard" && pods.IPv4 != "" {
		ports = append(ports, Port{"udp", 51820, "flannel's WireGuard", pods.IPv6 == ""})
	}
	if backend == "wireguard" && pods.IPv6 != "" {
		ports = append(ports, Port{"udp", 51821, "flannel's WireGuard over IPv6", pods.IPv4 == ""})
	}
	return ports
}
