package plugins

import (
	"net/netip"
	"os/exec"
	"testing"

	"installer/internal/kube/object"
	"installer/internal/overlay"
)

const flannelSource = `
apiVersion: v1
kind: Namespace
metadata: {name: kube-flannel}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: kube-flannel-cfg}, data: {net-conf.json: '{}', cni-conf.json: '{"cniVersion": "1.0.0"}'}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: kube-flannel-ds}, spec: {template: {spec: {containers: [{command: [flanneld]}]}}}}
`

func TestFlannelSuitsTheDistributionsCNIPlugins(t *testing.T) {
	set := New(load(t, "plugins: {flannel: {install: true, source: "+sourceFile(t, flannelSource)+"}}"), Cluster{})
	wantText(t, "flannel", objectsOf(t, set), `cniVersion\": \"0.3.1`, "--iface=$(NODE_ADDRESS)", `"command":["flanneld"]`)
}

func TestADualStackFlannelGetsBothAddressesInEitherOrder(t *testing.T) {
	flannel := fields{"command": []any{"echo"}}
	giveNodeAddresses(flannel, true)
	wantText(t, "the container", string(object.Encode(flannel)), `"status.hostIPs"`)
	var words []string
	for _, word := range flannel["command"].([]any) {
		words = append(words, word.(string))
	}
	words = append(words, "--ip-masq")
	for addresses, want := range map[string]string{
		"192.0.2.1,fd01::1": "--ip-masq --iface=192.0.2.1 --public-ipv6=fd01::1\n",
		"fd01::1,192.0.2.1": "--ip-masq --iface=192.0.2.1 --public-ipv6=fd01::1\n",
		"fd01::1":           "--ip-masq --iface=fd01::1 --public-ipv6=fd01::1\n",
		"192.0.2.1":         "--ip-masq --iface=192.0.2.1 --public-ipv6=\n",
	} {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Env = append(cmd.Environ(), "NODE_ADDRESSES="+addresses)
		if got, err := cmd.Output(); string(got) != want || err != nil {
			t.Errorf("%s: got %q, %v", addresses, got, err)
		}
	}
}

func TestOnlyAFlannelThatWouldPanicHasNewInputs(t *testing.T) {
	for address, want := range map[string]bool{"192.0.2.1": false, "fd01::1": true} {
		inv := load(t, "plugins: {flannel: {install: true}}")
		inv.Nodes[0].InternalAddress = netip.MustParseAddr(address)
		overlay.Set(inv.Services.Kubeadm, "10.128.0.0/14,fd02::/48", "networking", "podSubnet")
		settings := inv.Plugins.Flannel
		before, err := customized(&settings.Builtin, nil, &settings, podSubnets(inv)).inputs(nil)
		must(t, err)
		now, err := New(inv, Cluster{}).plugins[0].steps[0].inputs(nil)
		must(t, err)
		if got := digestOf(now) != digestOf(before); got != want {
			t.Errorf("%s: new inputs: %v", address, got)
		}
	}
}
