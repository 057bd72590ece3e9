package enrichment

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// nodeLocal has two control planes. prefix is an address without its last part, and more ends in services.
func nodeLocal(prefix, settings, more string) string {
	return fmt.Sprintf(`cluster_name: k8s.example.com
nodes:
- {name: a, internal_address: "%[1]s1", roles: [control-plane, worker]}
- {name: b, internal_address: "%[1]s2", roles: [control-plane, worker]}
services:
  loadbalancer: {mode: node-local, %s}
%s`, prefix, settings, more)
}

func TestNodeLocalNamesLoopbackOnlyOnTheHosts(t *testing.T) {
	for prefix, loopback := range map[string]string{"192.0.2.": "127.0.0.1", "2001:db8::": "::1"} {
		loaded := expect(t, nodeLocal(prefix, "", ""),
			"services.kubeadm.controlPlaneEndpoint", `"k8s.example.com:6444"`,
			"control_plain.internal", `"`+prefix+`1"`, "public_cluster_ip", `"`+prefix+`1"`)
		if names := loaded.Cluster.Services.EtcHosts; !slices.Contains(names[loopback], "k8s.example.com") {
			t.Errorf("the hosts' names are %v", names)
		}
		if len(loaded.Warnings) > 0 {
			t.Errorf("got the warnings %v", loaded.Warnings)
		}
	}
}

func TestNodeLocalRefusesWaysPastTheNodesHAProxy(t *testing.T) {
	for _, c := range []struct{ settings, more, want string }{
		{"", "  kubeadm: {controlPlaneEndpoint: 'api.example.com:6443'}", "put an address for clients outside in public_cluster_ip"},
		{"", "  etc_hosts: {192.0.2.9: [k8s.example.com]}", "stands for 127.0.0.1 on every node"},
		{"haproxy: {config: global}", "", "needs balancers that have no other role"},
		{"haproxy: {keep_configs_updated: false}", "", "needs balancers that have no other role"},
		{"target_ports: {http: 6444}", "", "that of each node's haproxy"},
	} {
		if got := problems(nodeLocal("192.0.2.", c.settings, c.more)); len(got) != 1 || !strings.Contains(got[0].Message, c.want) {
			t.Errorf("%s%s: got %v, want %q", c.settings, c.more, got, c.want)
		}
	}
}
