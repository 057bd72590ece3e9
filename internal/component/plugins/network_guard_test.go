package plugins

import (
	"fmt"
	"strings"
	"testing"

	"installer/internal/diag"
	"installer/internal/kube/object"
)

func TestAPoolInUseKeepsItsRangeAndBlocks(t *testing.T) {
	m := &manifest{}
	addPools(m, fields{"CALICO_IPV4POOL_CIDR": "10.1.0.0/16"})
	for _, test := range []struct {
		name, cidr string
		size       int64
		want       string
	}{
		{"default-ipv4-ippool", "10.1.0.0/16", 26, "<nil>"},
		{"default-ipv4-ippool", "10.1.0.0/16", 24, "env.CALICO_IPV4POOL_BLOCK_SIZE to 24"},
		{"default-ipv4-ippool", "192.168.0.0/16", 26, "cannot become 10.1.0.0/16"},
		{"rack-1", "10.1.4.0/24", 26, "would overlap the cluster's IPPool rack-1"},
		{"rack-1", "10.2.4.0/24", 28, "<nil>"},
	} {
		live := object.Object{"metadata": fields{"name": test.name}, "spec": fields{"cidr": test.cidr, "blockSize": test.size}}
		if got := fmt.Sprint(poolClash(m.objects[0], live)); !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestARunningAgentIsNeitherDoubledNorDowngraded(t *testing.T) {
	agent := func(tag string) object.Object {
		if tag == "" {
			return nil
		}
		o := object.Object{}
		o.Set([]any{fields{"image": "r:5/calico/node:" + tag}}, "spec", "template", "spec", "containers")
		return o
	}
	for _, test := range []struct{ keys, running, want string }{
		{"mtu: 1400", "", "an operator"},
		{"mtu: 1400", "v3.31.2@sha256:0", "runs v3.31.2, which is later than v3.30.7"},
		{"version: v3.30.7", "v3.31.2", "<nil>"},
		{"mtu: 1400", "v3.29.1", "<nil>"},
		{"mtu: 1400", "master", "<nil>"},
	} {
		set := New(load(t, "plugins: {calico: {"+test.keys+"}}"), Cluster{})
		set.takingOver = true
		if got := fmt.Sprint(set.plugins[0].agentClash(agent("v3.30.7"), agent(test.running))); !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func agentAt(image string) object.Object {
	daemons := object.New("apps/v1", "DaemonSet", "", "calico-node", nil)
	daemons.Set([]any{fields{"image": image}}, "spec", "template", "spec", "containers")
	return daemons
}

func TestPoliciesDoNotLapseWithAnotherCalico(t *testing.T) {
	for _, test := range []struct{ running, wanted, resource, want string }{
		{"v3.30.7", "v3.32.1", "adminnetworkpolicies", "v3.32.1 would stop enforcing the cluster's AdminNetworkPolicy objects (deny); set version to v3.30.7"},
		{"v3.31.7", "v3.32.1", "baselineadminnetworkpolicies", "BaselineAdminNetworkPolicy objects (deny)"},
		{"v3.29.7", "v3.28.5", "adminnetworkpolicies", "v3.28.5 would stop"},
		{"v3.32.1", "v3.31.7", "clusternetworkpolicies", "ClusterNetworkPolicy objects"},
		{"v3.30.7", "v3.32.1", "", ""},
		{"v3.29.7", "v3.31.7", "adminnetworkpolicies", ""},
		{"v3.28.5", "v3.32.1", "adminnetworkpolicies", ""},
		{"v3.32.0", "v3.32.1", "adminnetworkpolicies", ""},
	} {
		source := sourceFile(t, strings.Replace(calicoSource, "v3.32.1", test.wanted, 1))
		set := New(load(t, "plugins: {calico: {version: "+test.wanted+", source: "+source+"}}"), serve(t, answers{
			"api": `{"versions": []}`, "apis": `{"groups": [{"name": "apps", "versions": [{"groupVersion": "apps/v1", "version": "v1"}]}]}`,
			"v1":          `{"resources": [{"name": "daemonsets", "kind": "DaemonSet", "namespaced": true}]}`,
			"daemonsets":  listOf(agentAt("calico/node:" + test.running)),
			test.resource: listOf(object.New("policy.networking.k8s.io/v1alpha1", "Policy", "", "deny", nil)),
		}))
		must(t, set.Read(t.Context()))
		must(t, set.Prepare(t.Context()))
		err := set.GuardNetwork(t.Context())
		if test.want == "" && err != nil || test.want != "" && (!diag.IsRefusal(err) || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
