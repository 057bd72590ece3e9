package system

import (
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/host"
	"installer/internal/host/hosttest"
)

func TestTheFirewallFollowsTheMetrics(t *testing.T) {
	const nodes = `cluster_name: k
nodes:
  - {name: lb, internal_address: 10.0.0.1, roles: [balancer]}
  - {name: cp, internal_address: 10.0.0.2, roles: [control-plane]}
`
	ports := func(services string, node int, facts host.Facts) string {
		loaded, err := enrichment.Parse("cluster.yaml", []byte(nodes+services), enrichment.Options{})
		hosttest.WantEqual(t, err, nil)
		h := host.New(loaded.Cluster.Nodes[node], nil)
		h.Facts = facts
		return strings.Join(allowListOf(h, loaded.Cluster, nil).ports, " ")
	}
	const on, nodePorts = "services: {metrics: true}", " 30000-32767/tcp 30000-32767/udp"
	debian := host.Facts{Family: host.Debian}
	hosttest.WantEqual(t, ports(on, 0, debian), "6443/tcp 8405/tcp")
	hosttest.WantEqual(t, ports(on, 0, host.Facts{Family: host.RHEL, OSVersion: "8.10"}), "6443/tcp")
	hosttest.WantEqual(t, ports(on, 1, debian), "6443/tcp 2381/tcp 10257/tcp 10259/tcp"+nodePorts)
	hosttest.WantEqual(t, ports("services: {kubeadm: {scheduler: {extraArgs: {bind-address: 0.0.0.0}}}}", 1, debian), "6443/tcp"+nodePorts)
}
