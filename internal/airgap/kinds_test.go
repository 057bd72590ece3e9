package airgap

import (
	"fmt"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestOneNodeOfEachKindNeedsAllThatTheOthersDo(t *testing.T) {
	loaded, err := enrichment.Parse("c", []byte(`cluster_name: a
vrrp_ips: [{ip: 10.0.0.250, hosts: [lb3]}]
nodes:
- {name: lb1, internal_address: 10.0.0.1, roles: [balancer]}
- {name: lb2, internal_address: 10.0.0.2, roles: [balancer]}
- {name: lb3, internal_address: 10.0.0.3, roles: [balancer]}
- {name: cp1, internal_address: 10.0.0.4, roles: [control-plane]}
- {name: w1, internal_address: 10.0.0.5, roles: [worker]}
- {name: w2, internal_address: 10.0.0.6, roles: [worker], labels: {a: b}}
- {name: w3, internal_address: 10.0.0.7, roles: [worker]}
- {name: w4, internal_address: 10.0.0.8, roles: [worker]}
- {name: w5, internal_address: 10.0.0.9, roles: [worker], pool: gpu}
pools: {gpu: {services: {packages: {install: [driver]}}}}
services: {thirdparties: {/opt/tool.tar.gz: {source: 'https://mirror.invalid/tool.tar.gz', unpack: /opt/tool, nodes: [w3, w4]}}}
`), enrichment.Options{})
	if err != nil {
		t.Fatal(err)
	}
	inv := loaded.Cluster
	list := func(nodes []inventory.Node) (names string, listing Listing) {
		for _, node := range nodes {
			names += node.Name + " "
			listing.addNode(node, inv, []string{"amd64"}, false)
		}
		return strings.TrimSpace(names), listing
	}
	_, whole := list(inv.Nodes)
	names, short := list(oneOfEachKind(inv, inv.Nodes))
	hosttest.WantEqual(t, names, "lb1 lb3 cp1 w1 w3 w5")
	hosttest.WantEqual(t, fmt.Sprint(short), fmt.Sprint(whole))
	hosttest.WantText(t, fmt.Sprint(short), "keepalived", "tool.tar.gz", "driver")
}
