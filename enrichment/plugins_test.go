package enrichment

import (
	"fmt"
	"strings"
	"testing"
)

func withPlugins(section string) (*Loaded, error) {
	const head = "cluster_name: k8s.test\nnodes: [{name: a, internal_address: 192.0.2.1, roles: [control-plane, worker]}]\nplugins:\n  "
	return Parse("/site/cluster.yaml", []byte(head+section), Options{})
}

func TestPluginSlips(t *testing.T) {
	steps := func(text string) string { return "own: {install: true, installation: {procedures: [" + text + "]}}" }
	for section, want := range map[string]string{
		"metrics-server: {install: true, values: {args: [--v=2]}}":          "add --kubelet-insecure-tls",
		"calico: {mode: ipip, env: {CALICO_NETWORKING_BACKEND: vxlan}}":     "this turns BGP off",
		"calcio: {install: true}":                                           `did you mean "calico"`,
		"calico: {install: true}\n  flannel: {install: true}":               "calico is already the pod network",
		"calico: {installation: {procedures: [{shell: a}]}}":                "warning: these steps replace calico's own",
		"calico: {installation: {procedures: [{'<<': merge}, {shel: a}]}}":  `did you mean "shell"`,
		steps("{manifest: 'https://example.com/a.yaml'}"):                   "needs its sha256",
		steps("{helm: {chart_path: a, repository: 'https://example.com'}}"): `"version" is missing`,
		steps("{python: {module: a.py, method: b}}"):                        "warning: python steps are not supported",
		steps("{thirdparty: /usr/bin/absent}"):                              "services.thirdparties has no /usr/bin/absent",
		"own: {installation: {procedures: [{shell: a}]}}":                   "warning: it is not installed without install: true",
	} {
		loaded, err := withPlugins(section)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(loaded.Warnings)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngot %s", section, got)
		}
	}
}

func TestPluginsLoadAgainFromTheirPrintedForm(t *testing.T) {
	first, err := withPlugins(`calico: {installation: {procedures: [{shell: 'echo {{ plugins.calico.mtu }}'}, {'<<': merge},
    {expect: {pods: [a], deployments: {list: [b]}}}]}}
  a: {install: true, installation: {procedures: [{template: t.j2}, {helm: {chart_path: c, values: {password: hunter2}}}]}}
  kubernetes-dashboard: {install: true}`)
	if err != nil {
		t.Fatal(err)
	}
	text, _ := first.YAML()
	second, err := Parse("/site/cluster.yaml", text, Options{})
	if err != nil || strings.Contains(string(text), "hunter2") {
		t.Fatalf("%v\n%s", err, text)
	}
	for _, loaded := range []*Loaded{first, second} {
		enabled := loaded.Cluster.Plugins.Enabled
		calico := enabled[0].Steps
		got := fmt.Sprintln(enabled[1].Name, calico[0].Shell.Commands, calico[1].Kind, calico[2].Expect["pods"].List[0].Name, enabled[2].Steps[0].File.Source)
		if got != "kubernetes-dashboard [echo 0] builtin a /site/t.j2\n" {
			t.Error(got)
		}
	}
}

func TestARetiredAddonNamesItsSuccessor(t *testing.T) {
	for plugin, want := range map[string]string{
		"nginx-ingress-controller: {install: true}":       "plugins.envoy-gateway",
		"kubernetes-dashboard: {install: true}":           "Headlamp",
		"envoy-gateway: {install: true, version: 2.2.0}":  "a later release",
		"envoy-gateway: {install: true, version: v1.9.0}": "",
		"kubernetes-dashboard: {install: false}":          "",
	} {
		warnings := fmt.Sprint(load(t, base+"plugins: {"+plugin+"}").Warnings)
		if strings.Contains(warnings, "no fixes") != (want != "") || !strings.Contains(warnings, want) {
			t.Errorf("%s: got %s, want %q", plugin, warnings, want)
		}
	}
}

func TestMetricsServerWarnsOfAPoolsSelfSignedKubelet(t *testing.T) {
	for setting, want := range map[string]bool{"false": true, "true": false} {
		loaded, err := merged(Options{}, base, `plugins: {metrics-server: {install: true, values: {args: [--v=2]}}}
services: {kubeadm_kubelet: {serverTLSBootstrap: true}}
nodes: ['<<': merge, {name: w, pool: gpu}]
pools: {gpu: {services: {kubeadm_kubelet: {serverTLSBootstrap: `+setting+`}}}}`)
		if err != nil {
			t.Fatal(err)
		}
		same(t, [2]any{strings.Contains(fmt.Sprint(loaded.Warnings), "the kubelet of w signs its own"), want})
	}
}
