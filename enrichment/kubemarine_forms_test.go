package enrichment

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"installer/internal/inventory"
)

// wantWarnings compares the paths that have a warning, in the file's order.
func wantWarnings(t *testing.T, loaded *Loaded, paths ...string) {
	t.Helper()
	var got []string
	for _, warning := range loaded.Warnings {
		got = append(got, warning.Path)
	}
	if !slices.Equal(got, paths) {
		t.Errorf("got the warnings %v, want some at %q", loaded.Warnings, paths)
	}
}

func wantRefusal(t *testing.T, text string, parts ...string) {
	t.Helper()
	_, err := parse(text)
	for _, part := range parts {
		unwanted, negated := strings.CutPrefix(part, "!")
		if err == nil || strings.Contains(err.Error(), unwanted) == negated {
			t.Errorf("%s\ngot %v, want %q", strings.TrimPrefix(text, base), err, part)
		}
	}
}

func TestABlankSysctlIsOff(t *testing.T) {
	cluster := expect(t, base+`services: {sysctl: {net.ipv4.conf.all.route_localnet: '', vm.swappiness: ' '}}
patches: [{groups: [worker], services: {sysctl: {kernel.pid_max: ''}}}]
pools: {big: {services: {sysctl: {net.ipv4.ip_forward: ''}}}}`, "services.sysctl.vm.swappiness", "unset").Cluster
	for name, settings := range map[string]map[string]inventory.Sysctl{
		"net.ipv4.conf.all.route_localnet": cluster.Services.Sysctl,
		"kernel.pid_max":                   cluster.Patches[0].Services.Sysctl,
		"net.ipv4.ip_forward":              cluster.For(inventory.Node{Pool: "big"}).Services.Sysctl,
	} {
		if setting, found := settings[name]; !found || setting.Install {
			t.Errorf("%s is %+v, want it off", name, setting)
		}
	}
	wantRefusal(t, base+"services: {sysctl: {vm.swappiness: {groups: [worker]}}}", `the key "value" is missing`)
}

func TestASelectorOfRemovedNodesPicksNone(t *testing.T) {
	loaded := expect(t, base+`services:
  sysctl: {vm.swappiness: {value: 1, nodes: [gone]}}
  modprobe: {debian: [{modulename: nfs, nodes: [gone]}, '<<': merge]}
  kubeadm_patches: {kubelet: [{nodes: [gone], patch: {maxPods: 9}}]}
patches: [{nodes: [gone], services: {sysctl: {vm.swappiness: {value: 2, nodes: [gone]}}}}]
plugins:
  own:
    install: true
    installation:
      procedures: [{shell: {command: date, nodes: [gone]}}, {config: {source: a, destination_nodes: [gone]}}]
`)
	cluster := loaded.Cluster
	if got := fmt.Sprint(loaded.Warnings); len(loaded.Warnings) != 7 || strings.Count(got, `no node is named "gone"`) != 7 {
		t.Errorf("want a warning at each name, got %s", got)
	}
	own := cluster.Plugins.Enabled[len(cluster.Plugins.Enabled)-1]
	for i, selector := range []inventory.Selector{
		cluster.Services.Sysctl["vm.swappiness"].Selector, cluster.Services.Modprobe["debian"][0].Selector,
		cluster.Patches[0].Selector, cluster.Patches[0].Services.Sysctl["vm.swappiness"].Selector,
		own.Steps[0].Shell.Selector, {Groups: own.Steps[1].File.DestinationGroups, Nodes: own.Steps[1].File.DestinationNodes},
	} {
		if slices.ContainsFunc(cluster.Nodes, selector.Picks) {
			t.Errorf("selector %d, %+v, picks a node", i, selector)
		}
	}
	for _, node := range cluster.Nodes {
		if cluster.KubeletSetting(node, "maxPods") == "9" {
			t.Errorf("%s has the removed node's patch", node.Name)
		}
	}
	wantRefusal(t, base+"services: {thirdparties: {/opt/a: {source: 'http://a.test/a', nodes: [gone]}}}", "no node is named")
}

func TestAVIPPassesOverHostsThatAreNoBalancers(t *testing.T) {
	loaded := expect(t, base+"vrrp_ips: [{ip: 10.0.0.249, hosts: [gone]}, {ip: 10.0.0.250, hosts: [cp, lb]}]\n"+
		"public_cluster_ip: k.test",
		"control_plain.internal", `"10.0.0.250"`)
	wantWarnings(t, loaded, "vrrp_ips[0]", "vrrp_ips[0].hosts[0]", "vrrp_ips[1].hosts[0]")
	if got := fmt.Sprint(loaded.Cluster.VIPs[0].Hosts, loaded.Cluster.VIPs[1].Hosts); got != "[] [{lb 253 auto}]" {
		t.Errorf("the hosts are %s", got)
	}
	loaded = load(t, base+"vrrp_ips: [{ip: 10.0.0.250, hosts: [lb, '{{ env.PASS }}']}]\nnode_defaults: {password: '{{ env.PASS }}'}")
	if got := fmt.Sprint(loaded.Warnings); !strings.Contains(got, "no node is named") || strings.Contains(got, "hunter2") {
		t.Errorf("want a warning that quotes no secret, got %s", got)
	}
}

func TestSpaceAroundATemplatedName(t *testing.T) {
	block := func(name string) string { return fmt.Sprintf(`"{%% if true %%}\n  %s\n{%% endif %%}\n"`, name) }
	loaded := expect(t, base+`node_defaults: {password: ' {{ env.PASS }} '}
values: {text: ' {{ 1 }} '}
services:
  modprobe: {debian: [`+block("nfs")+`, '', ' xfs ', '<<': merge]}
  packages: {install: [' {{ "socat" }} ']}
  sysctl: {vm.swappiness: {value: `+block("1")+`, nodes: [`+block("cp")+`], groups: [`+block("worker")+`]}}
  kubeadm: {apiServer: {extraArgs: {event-ttl: `+block("2h")+`}}}`,
		"services.modprobe.debian[0].modulename", `"nfs"`, "services.modprobe.debian[1].modulename", `"xfs"`,
		"services.modprobe.debian[2].modulename", `"overlay"`, "services.packages.install.include", `"socat"`,
		"services.sysctl.vm.swappiness.nodes", `"cp"`, "services.sysctl.vm.swappiness.groups", `"worker"`,
		"services.kubeadm.apiServer.extraArgs.event-ttl", `"2h"`, "values.text", `" 1 "`)
	if loaded.Cluster.Nodes[0].Password != " hunter2 " {
		t.Error("a secret was trimmed")
	}
}

func TestARemovalThatOnlyExcludesRemovesNothing(t *testing.T) {
	for _, choice := range []string{"{exclude: [curl]}", "{exclude: [curl], include: ['*']}"} {
		loaded := expect(t, base+"services: {packages: {remove: "+choice+"}}", "services.packages.remove.include", "unset")
		wantWarnings(t, loaded, "services.packages.remove")
	}
	wantRefusal(t, base+"services: {packages: {remove: ['*']}}", "the whole system")
}

func TestASectionWithoutInstall(t *testing.T) {
	for plugins, want := range map[string][]string{
		"{kubernetes-dashboard: {hostname: a.test}}":                 {"plugins.kubernetes-dashboard"},
		"{flannel: {install: true}, calico: {mtu: 1400}}":            {"plugins.calico"},
		"{calico: {mtu: 1400}}":                                      nil,
		"{kubernetes-dashboard: {install: false, hostname: a.test}}": nil,
	} {
		wantWarnings(t, load(t, base+"plugins: "+plugins), want...)
	}
}

func TestTheRangeOfPIDMax(t *testing.T) {
	for _, place := range []string{
		"services: {sysctl: {kernel.pid_max: %s}}", "pools: {a: {services: {sysctl: {kernel/pid_max: {value: %s}}}}}",
		"patches: [{groups: [worker], services: {sysctl: {kernel.pid_max: %s}}}]",
	} {
		for _, value := range []string{"301", "4194304"} {
			load(t, base+fmt.Sprintf(place, value))
		}
		for _, value := range []string{"300", "4194305", "4M"} {
			text := base + fmt.Sprintf(place, value)
			wantRefusal(t, text, "from 301 to 4194304, not "+value)
			if _, err := Parse("cluster.yaml", []byte(text), Options{Rescue: true}); err != nil {
				t.Errorf("a backup is held up: %v", err)
			}
		}
	}
	loaded := expect(t, base+"services: {kubeadm_kubelet: {podPidsLimit: 40000}}",
		"services.sysctl.kernel.pid_max.value", `"4194304"`)
	wantWarnings(t, loaded, "services.kubeadm_kubelet.podPidsLimit")
}

func TestALoopbackInternalAddress(t *testing.T) {
	for _, address := range []string{"127.0.0.1", "127.8.0.9", "'::1'"} {
		text := "cluster_name: k\nnodes: [{internal_address: " + address + ", roles: [control-plane]}]"
		wantRefusal(t, text, "nodes[0].internal_address", "loopback", "connect_to")
		if _, err := Parse("cluster.yaml", []byte(text), Options{Rescue: true}); err != nil {
			t.Errorf("a backup is held up: %v", err)
		}
	}
	load(t, changed("name: cp,", "name: cp, connect_to: 127.0.0.1,"))
}

func TestGoTemplatesGetAHint(t *testing.T) {
	step := func(body string) string {
		return base + "plugins: {own: {install: true, installation: {procedures: [" + body + "]}}}"
	}
	for _, text := range []string{"{{ .Labels.job }}", "{{ pod }}", `{{- include "a" . }}`, "{{ $x }}"} {
		wantRefusal(t, step("{helm: {chart_path: c, values: {a: [{b: '"+text+"'}]}}}"), "{% raw %}", "values_file")
		wantRefusal(t, base+"plugins: {cilium: {install: true, values: {a: '"+text+"'}}}", "{% raw %}")
	}
	wantRefusal(t, step("{shell: 'echo {{ pod }}'}"), "not set", "!raw")
	wantRefusal(t, step("{shell: 'echo {{ 1 + }}'}"), "malformed", "!raw")
	wantRefusal(t, step("{helm: {chart_path: c, values: {a: '{{ env.UNSET }}'}}}"), "UNSET", "!raw")
	expect(t, step("{helm: {chart_path: c, values: {a: '{% raw %}{{ .A }}{% endraw %}'}}}"),
		"plugins.own.installation.procedures[0].helm.values.a", `"{{ .A }}"`)
}

func TestValidateLooksForLocalFiles(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "there.yaml"), []byte("a: b\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	read := func(text, file string, options Options) (*Loaded, error) {
		return Parse(filepath.Join(folder, "cluster.yaml"), []byte(base+strings.ReplaceAll(text, "FILE", file)), options)
	}
	step := func(body string) string {
		return "plugins: {own: {install: true, installation: {procedures: [" + body + "]}}}"
	}
	for _, text := range []string{
		"files: [{path: /opt/a, source: FILE}]", "services: {loadbalancer: {keepalived: {config_file: FILE}}}",
		"services: {packages: {package_manager: {repositories: FILE}}}",
		"pools: {a: {services: {packages: {package_manager: {repositories: FILE}}}}}",
		"plugins: {calico: {source: FILE}}", "plugins: {calico: {apiserver: {enabled: true, source: FILE}}}",
		"plugins: {nginx-ingress-controller: {install: true, controller: {ssl: {default-certificate: " +
			"{paths: {cert: FILE, key: there.yaml}}}}}}",
		step("{manifest: 'FILE*'}"), step("{template: FILE}"), step("{config: FILE}"),
		step("{helm: {chart_path: FILE}}"), step("{helm: {chart_path: ., values_file: FILE}}"),
	} {
		_, err := read(text, "absent.yaml", Options{LocalFiles: true})
		if got := fmt.Sprint(err); strings.Count(got, "does not exist") != 1 || !strings.Contains(got, "absent.yaml") {
			t.Errorf("%s: got %v", text, err)
		}
		if _, err := read(text, "there.yaml", Options{LocalFiles: true}); err != nil {
			t.Errorf("%s: %v", text, err)
		}
		for _, options := range []Options{{}, {LocalFiles: true, Rescue: true}} {
			if _, err := read(text, "absent.yaml", options); err != nil {
				t.Errorf("%s holds up a command that may not need it: %v", text, err)
			}
		}
	}
	if _, err := read("files: [{path: /opt/a, source: .}]", "", Options{LocalFiles: true}); !strings.Contains(fmt.Sprint(err), "folder") {
		t.Errorf("a folder: got %v", err)
	}
	loaded, err := read("node_defaults: {keyfile: FILE, known_hosts: FILE}\nplugins: {flannel: {install: false, source: FILE}}",
		"absent", Options{LocalFiles: true})
	if err != nil {
		t.Fatal(err)
	}
	wantWarnings(t, loaded, "node_defaults.keyfile")
}

func TestPodSecurityOfNamespaces(t *testing.T) {
	pss := func(keys string) string { return base + "rbac: {pss: {" + keys + "}}" }
	loaded := expect(t, pss(`namespaces_defaults: {warn: restricted}, namespaces: [a, '{{ "b" }}', 7, {c: {audit: baseline}}, {d: }]`))
	if got := fmt.Sprint(loaded.Cluster.RBAC.PodSecurity.Namespaces); got !=
		"[map[a:map[]] map[b:map[]] map[7:map[]] map[c:map[audit:baseline]] map[d:map[]]]" {
		t.Errorf("the namespaces are %s", got)
	}
	wantWarnings(t, loaded)
	wantWarnings(t, load(t, pss("namespaces: [a]")), "rbac.pss.namespaces[0].a")
	wantWarnings(t, load(t, pss("namespaces: [{kube-system: {warn: baseline}}]")), "rbac.pss.namespaces[0].kube-system")
	wantWarnings(t, load(t, pss("namespaces_defaults: {warn: baseline}")), "rbac.pss.namespaces_defaults")
	wantRefusal(t, pss("namespaces: [Shop]"), "a namespace's name")
	wantRefusal(t, pss("namespaces: [a, {a: {warn: baseline}}]"), "in the list already")
	wantRefusal(t, pss("namespaces: [{a: {enforce: basline}}]"), `"baseline"`)
	wantRefusal(t, pss("namespaces: [{a: , enforce: baseline}]"), "namespaces[0].enforce")
}

func TestAFinalizedPluginKeepsOnlyTheUsersSteps(t *testing.T) {
	loaded := expect(t, base+`plugins:
  calico:
    installation:
      procedures:
        - shell: before
        - python: {module: plugins/builtin.py, method: apply_yaml}
        - expect: {pods: [calico-node]}
        - thirdparty: /usr/bin/calicoctl
        - template: {source: templates/plugins/calico-ippool.yaml.j2}
        - python: {module: plugins/calico.py, method: renew_apiserver_certificate}
        - expect: {pods: [mine]}
        - template: templates/plugins/mine.yaml.j2
`)
	var kinds []string
	for _, step := range loaded.Cluster.Plugins.Enabled[0].Steps {
		kinds = append(kinds, step.Kind)
	}
	if got := strings.Join(kinds, " "); got != "shell builtin expect template" {
		t.Errorf("the steps are %s", got)
	}
	wantWarnings(t, loaded)
}
