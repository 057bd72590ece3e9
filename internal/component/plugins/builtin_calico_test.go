package plugins

import (
	"fmt"
	"strings"
	"testing"

	"installer/internal/kube/object"
)

const calicoSource = `
{apiVersion: v1, kind: ConfigMap, metadata: {name: calico-config}, data: {calico_backend: bird, cni_network_config: '{}'}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: calico-node}
spec: {template: {spec: {containers: [{
  image: 'quay.io/calico/node:v3.32.1', env: [{name: CLUSTER_TYPE, value: 'k8s,bgp'}],
  livenessProbe: {exec: {command: [calico-node, -felix-live, -bird-live]}},
  readinessProbe: {exec: {command: [calico-node, -felix-ready, -bird-ready]}}}]}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: calico-kube-controllers}, spec: {template: {spec: {containers: [{}]}}}}
`

func calicoPool(name, ipip, vxlan string) object.Object {
	return object.New(calicoCRDs, "IPPool", "", name, fields{"spec": fields{"ipipMode": ipip, "vxlanMode": vxlan}})
}

// earlierCalico is a cluster that a release with IP-in-IP as its default has made.
func earlierCalico() answers {
	config := fields{"data": fields{"veth_mtu": "1430", "calico_backend": "bird"}}
	return answers{
		recordsName:     recordsOf("calico", record{Network: true, Version: "v3.30.7"}),
		"calico-config": string(object.Encode(object.New("v1", "ConfigMap", "", "calico-config", config))),
		"ippools":       listOf(calicoPool(poolName("ipv4"), "CrossSubnet", "Never")),
	}
}

func TestANewCalicoHasBIRDOnlyForBGP(t *testing.T) {
	source := sourceFile(t, calicoSource)
	with := []string{`"calico_backend":"bird"`, "-bird-live", "-bird-ready", `"k8s,bgp"`}
	without := []string{`"calico_backend":"vxlan"`, "!-bird", "-felix-live", "-felix-ready", `"CLUSTER_TYPE","value":"k8s"`}
	for keys, wants := range map[string][]string{
		"":                                       append(without, `"vxlanMode":"Always"`, `"ipipMode":"Never"`, `"veth_mtu":"0"`, internalAddress),
		"crossSubnet: true":                      append(without, `"vxlanMode":"CrossSubnet"`),
		"defaultAsNumber: 64512":                 without,
		"mode: ipip":                             append(with, `"ipipMode":"Always"`),
		"mode: none":                             with,
		"fullmesh: false":                        with,
		"announceServices: true":                 with,
		"defaultAsNumber: 65001":                 with,
		"env: {CALICO_NETWORKING_BACKEND: bird}": with,
		"env: {CALICO_IPV4POOL_IPIP: Always}":    append(with, `"ipipMode":"Always"`, `"vxlanMode":"Never"`),
		"globalBgpPeers: [{ip: 192.0.2.9, as: 65000}]": append(with, `"vxlanMode":"Always"`),
	} {
		got := objectsOf(t, New(load(t, "plugins: {calico: {source: "+source+", "+keys+"}}"), Cluster{}))
		wantText(t, keys, got, wants...)
		if strings.Index(got, `"IPPool"`) > strings.Index(got, `"DaemonSet"`) {
			t.Errorf("%s: the agents start before their pool is there", keys)
		}
	}
}

func TestCalicoNodeIsNotGivenAPoolThatItMustNotMake(t *testing.T) {
	env := (&calicoConfig{Pods: subnets{IPv6: "fd02::/48"}}).env()
	wantText(t, "the agent", string(object.Encode(agentEnv(env))), `"NO_DEFAULT_POOLS":"true"`, "!POOL_CIDR")
	wantText(t, "the pools", string(object.Encode(env)), "fd02::/48")
}

func TestARunningCalicoKeepsWhatTheFileDoesNotSet(t *testing.T) {
	peer := object.New(calicoCRDs, "BGPPeer", "", "router", nil)
	ownPeer := owned{Ref: object.Ref{Group: "crd.projectcalico.org", Version: "v1", Resource: "bgppeers", Kind: "BGPPeer", Name: "router"}}
	for _, test := range []struct {
		name, keys string
		changed    answers
		want       string
	}{
		{"as it was", "", nil, "ipip true 1430 [ipip 179/tcp]"},
		{"taken over", "", answers{recordsName: recordsOf("other", record{})}, "ipip true 1430 [ipip 179/tcp]"},
		{"one key", "mtu: 0", nil, "ipip true 0 [ipip 179/tcp]"},
		{"moved", "mode: vxlan, crossSubnet: false", nil, "vxlan false 1430 [4789/udp]"},
		{"VXLAN with BIRD", "", answers{"ippools": listOf(calicoPool(poolName("ipv4"), "Never", "Always"))}, "vxlan false 1430 [4789/udp 179/tcp]"},
		{"VXLAN with BIRD, by the file", "mode: vxlan", answers{
			"ippools": listOf(calicoPool(poolName("ipv4"), "Never", "CrossSubnet")),
		}, "vxlan true 1430 [4789/udp 179/tcp]"},
		{"told to drop BIRD", "env: {CALICO_NETWORKING_BACKEND: vxlan}", answers{
			"ippools": listOf(calicoPool(poolName("ipv4"), "Never", "Always")),
		}, "vxlan false 1430 [4789/udp]"},
		{"no default pool", "", answers{"ippools": listOf(calicoPool("rack", "Always", "Never"))}, "ipip false 1430 [ipip 179/tcp]"},
		{"a peer of the user's", "mode: vxlan", answers{"bgppeers": listOf(peer)}, "vxlan true 1430 [4789/udp 179/tcp]"},
		{"a peer that leaves the file", "mode: vxlan", answers{
			"bgppeers": listOf(peer), recordsName: recordsOf("calico", record{Objects: []owned{ownPeer}}),
		}, "vxlan true 1430 [4789/udp]"},
		{"a pool of the user's", "mode: vxlan", answers{
			"ippools": listOf(calicoPool("rack", "Always", "Never"), calicoPool(poolName("ipv4"), "Always", "Never")),
		}, "vxlan false 1430 [4789/udp 179/tcp]"},
		{"edited by hand", "", answers{recordsName: recordsOf("calico", record{Routing: &calicoRouting{Mode: "vxlan"}})}, "vxlan false 0 [4789/udp]"},
		{"cut off before its pool", "", answers{"ippools": listOf()}, "vxlan false 0 [4789/udp]"},
	} {
		cluster, keys := earlierCalico(), "plugins: {calico: {"+test.keys+"}}"
		for name, body := range test.changed {
			cluster[name] = body
		}
		set := New(load(t, keys), serve(t, cluster))
		must(t, set.Read(t.Context()))
		set.records["calico"] = &record{Version: "v3.30.7"}
		for _, s := range []*Set{set, set.Following(load(t, keys+"\nservices: {kubeadm: {kubernetesVersion: 1.34}}"))} {
			routing := s.plugins[0].routing
			if got := fmt.Sprintf("%s %v %d %v", routing.Mode, routing.CrossSubnet, routing.MTU, s.Ports()); got != test.want {
				t.Errorf("%s: got %s, want %s", test.name, got, test.want)
			}
		}
	}
}

func TestAnEarlierReleasesCalicoShowsNoDrift(t *testing.T) {
	const recorded = "c8bcc08cc21d1e54ffa27444b3dc845a6025b5790c67e1eeafd79b7afeefbe44"
	set := New(load(t, "plugins: {calico: {version: v3.30.7}}"), serve(t, earlierCalico()))
	must(t, set.Read(t.Context()))
	set.records["calico"].Inputs = recorded
	must(t, set.Prepare(t.Context())) // with other inputs it would need its source
	if changes, err := set.Installs()[0].Action.Check(t.Context()); len(changes) > 0 || err != nil {
		t.Errorf("got %v, %v", changes, err)
	}
}

func TestPorts(t *testing.T) {
	for section, want := range map[string]string{
		"calico: {typha: {enabled: true}}":                          "[4789/udp 5473/tcp]",
		"calico: {env: {FELIX_VXLANPORT: 4790}}":                    "[4790/udp]",
		"calico: {mode: none}":                                      "[179/tcp]",
		"calico: {install: false}":                                  "[]",
		"routed: {install: true}":                                   "[]",
		"flannel: {install: true}":                                  "[8472/udp]",
		"flannel: {install: true, backend: host-gw}":                "[]",
		"flannel: {install: true, backend: wireguard}":              "[51820/udp]",
		"cilium: {install: true}":                                   "[8472/udp 4240/tcp]",
		"cilium: {install: true, values: {tunnelProtocol: geneve}}": "[6081/udp 4240/tcp]",
		"cilium: {install: true, values: {routingMode: native}}":    "[4240/tcp]",
	} {
		if got := fmt.Sprint(New(load(t, "plugins: {"+section+"}"), Cluster{}).Ports()); got != want {
			t.Errorf("%s: got %s, want %s", section, got, want)
		}
	}
}
