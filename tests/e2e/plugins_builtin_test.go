//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// TestBuiltinPluginsAgainstAPI follows upstream's manifests through changes, on an API server with no nodes.
func TestBuiltinPluginsAgainstAPI(t *testing.T) {
	const (
		pool   = "apis/crd.projectcalico.org/v1/ippools/default-ipv4-ippool"
		config = "api/v1/namespaces/kube-system/configmaps/calico-config"
		agents = "apis/apps/v1/namespaces/kube-system/daemonsets/calico-node"
		lb     = "apis/metallb.io/v1beta1/namespaces/metallb-system/"
	)
	sources := sharedData(t, "plugins")
	a := bareAPI{t, startBareAPI(t)}
	calico := func(keys string) string {
		return "  calico: {version: v3.28.5, source: " + sources + "/calico-v3.28.5.yaml, " + keys + "}\n"
	}
	a.converge(calico("mode: ipip, crossSubnet: true, mtu: 1430"))
	if plan := a.converge(calico("")); plan != "" {
		t.Errorf("without the keys, the running Calico changes:\n%s", plan)
	}
	a.want(pool, `"ipipMode":"CrossSubnet"`)
	a.want(agents, "-bird-ready")

	a.converge(calico("mode: vxlan, crossSubnet: false, mtu: 0"), `data.calico_backend: "vxlan"`)
	a.want(pool, `"ipipMode":"Never"`, `"vxlanMode":"Always"`)
	a.want(agents, `"-felix-live"]`, `"-felix-ready"]`)
	a.edit(config, `{"data": {"veth_mtu": "9"}}`)
	a.converge(calico(""), `data.veth_mtu: "9"`)
	a.want(config, `"veth_mtu":"0"`, `"calico_backend":"vxlan"`)

	// No pod would answer for the webhook, which is the manifest's last object.
	manifest, err := os.ReadFile(sources + "/metallb-native.yaml")
	a.must(err)
	text, _, _ := strings.Cut(string(manifest), "apiVersion: admissionregistration.k8s.io/v1\n")
	source := filepath.Join(t.TempDir(), "metallb.yaml")
	a.must(os.WriteFile(source, []byte(text), 0o600))
	metalLB := func(addresses string) string {
		return calico("") + "  metallb: {install: true, source: " + source + ", addresses: [" + addresses + "]}\n"
	}
	a.converge(metalLB("192.0.2.200-192.0.2.220"), "IPAddressPool metallb-system/installer create")
	a.want(lb+"l2advertisements/installer", `"ipAddressPools":["installer"]`, "DoesNotExist")
	a.want("apis/apps/v1/namespaces/metallb-system/daemonsets/speaker", "mirror.test:5000/metallb/speaker", "--ignore-exclude-lb")
	a.converge(metalLB("192.0.2.224/28"), "192.0.2.224-192.0.2.239")
	a.converge(calico(""), "plugin metallb remove")
	a.want(lb+"ipaddresspools/installer", `"NotFound"`)
	a.want("apis/apps/v1/namespaces/metallb-system/deployments/controller", `"NotFound"`)
}
