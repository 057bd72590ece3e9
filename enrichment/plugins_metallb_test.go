package enrichment

import (
	"fmt"
	"strings"
	"testing"
)

func TestMetalLBsAddresses(t *testing.T) {
	const head = `cluster_name: k8s.test
nodes:
  - {name: a, internal_address: 192.0.2.1, roles: [control-plane, worker]}
  - {name: b, internal_address: 192.0.2.2, roles: [balancer]}
vrrp_ips: [192.0.2.100]
`
	const ipvs = "\nservices: {kubeadm_kube-proxy: {mode: ipvs"
	const both = "\nservices: {kubeadm: {networking: {podSubnet: '10.128.0.0/14,fd02::/48', serviceSubnet: '172.30.0.0/16,fd03::/112'}}}"
	for _, test := range []struct{ addresses, more, want string }{
		{"[192.0.2.200 - 192.0.2.220, 192.0.2.224/28, 192.0.2.3, 192.0.2.101-192.0.2.199]", "", ""},
		{"[192.0.2.3, 'fd01::10-fd01::20', 'fd01::100/120']", both, ""},
		{"[]", "", ""},
		{"null", "", `"addresses" is missing`},
		{"[192.0.2.200-220]", "", "expected a range"},
		{"['fe80::1%eth0']", "", "expected a range"},
		{"[192.0.2.220-192.0.2.200]", "", "the lower address goes first"},
		{"['192.0.2.200-fd01::1']", "", "one IP family"},
		{"[192.0.2.200/28]", "", "starts at 192.0.2.192"},
		{"[224.0.0.0/24]", "", "a host cannot have"},
		{"[192.0.2.224/28, 192.0.2.239-192.0.2.250]", "", "overlaps 192.0.2.224-192.0.2.239"},
		{"[192.0.2.0/31]", "", "holds 192.0.2.1, which is nodes[0].internal_address"},
		{"[192.0.2.90-192.0.2.100]", "", "holds 192.0.2.100, which is vrrp_ips[0]"},
		{"[10.131.255.255-10.132.0.9]", "", "overlaps podSubnet 10.128.0.0/14"},
		{"[172.0.0.0/8]", "", "overlaps serviceSubnet"},
		{"['fd03::ffff']", both, "overlaps serviceSubnet fd03::/112"},
		{"['fd01::100/120']", "", "warning: serviceSubnet has no subnet of this IP family"},
		{"[192.0.2.3]", ipvs + "}}", "strictARP"},
		{"[192.0.2.3]", ipvs + ", ipvs: {strictARP: true}}}", ""},
	} {
		var got []string
		for _, problem := range problems(head + "plugins: {metallb: {install: true, addresses: " + test.addresses + "}}" + test.more) {
			if text := fmt.Sprint(problem); strings.Contains(text, "plugins.metallb") {
				got = append(got, text)
			}
		}
		if len(got) != min(len(test.want), 1) || !strings.Contains(fmt.Sprint(got), test.want) {
			t.Errorf("%s: got %q, want %q", test.addresses, got, test.want)
		}
	}
}

func TestAnOwnPluginNamedMetalLBStaysTheUsers(t *testing.T) {
	const own = "metallb: {install: true, addresses: a, pool: {size: 3}, installation: {procedures: [%s]}}"
	loaded, err := withPlugins(fmt.Sprintf(own, "{manifest: m.yaml}"))
	if err != nil {
		t.Fatal(err)
	}
	p := loaded.Cluster.Plugins.Enabled[1]
	if got := fmt.Sprintln(p.Version == "", p.Priority, p.RewriteImages, p.Steps[0].Manifest.Source); got != "true 100 false /site/m.yaml\n" ||
		strings.Contains(fmt.Sprint(loaded.Warnings), "metallb") {
		t.Error(got, loaded.Warnings)
	}
	for steps, want := range map[string]string{"{shel: a}": `did you mean "shell"`, "{'<<': merge}, {shell: a}": "plugins.metallb.pool"} {
		if _, err := withPlugins(fmt.Sprintf(own, steps)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v", steps, err)
		}
	}
}
