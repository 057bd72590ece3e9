package enrichment

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"installer/internal/inventory"
	"installer/internal/secret"
)

// merged names its files /a/1.yaml, /b/2.yaml and so on.
func merged(options Options, texts ...string) (*Loaded, error) {
	var files []inventory.Source
	for i, text := range texts {
		files = append(files, inventory.Source{Name: fmt.Sprintf("/%c/%d.yaml", 'a'+i, i+1), Text: secret.Value(text)})
	}
	return Merge(files, options)
}

func TestFilesMergeInOrder(t *testing.T) {
	loaded, err := merged(Options{}, base+`node_defaults: {keyfile: key, labels: {a: 1, b: 2}}
hooks: {pre_kubeadm: [one], post_kubeadm: [one]}
rollout: {canary: 3}
values: {name: first}
services: {modprobe: {debian: [nfs, '<<': merge]}, kubeadm: {clusterName: '{{ values.name }}'}}
`, `node_defaults: {known_hosts: hosts, labels: {a: null, c: }}
hooks: {pre_kubeadm: [two], post_kubeadm: ['<<': merge, two]}
nodes: ['<<': merge, {name: w, username: own}, {name: w2, internal_address: 10.0.0.4, roles: [worker]}]
rollout: ~
services: {modprobe: {debian: [a, '<<': merge, z]}}
`, "values: {name: last}\nservices:\n")
	if err != nil {
		t.Fatal(err)
	}
	inv := loaded.Cluster
	var modules []string
	for _, module := range inv.Services.Modprobe["debian"] {
		modules = append(modules, module.Name)
	}
	explained, _ := loaded.Explain("nodes.w.username")
	same(t,
		[2]any{inv.Nodes[1].Labels, map[string]string{"b": "2", "c": ""}},
		[2]any{inv.Nodes[1].Keyfile + " " + inv.Nodes[1].KnownHosts, "/a/key /b/hosts"},
		[2]any{fmt.Sprint(inv.Hooks.Pre, inv.Hooks.Post), "[two] [one two]"},
		[2]any{fmt.Sprint(len(inv.Nodes), inv.Nodes[2].Username, inv.Nodes[2].InternalAddress, inv.Nodes[3].Name), "4own10.0.0.3w2"},
		[2]any{inv.Rollout.Canary, 1}, [2]any{inv.SetByUser["rollout.canary"], false},
		[2]any{strings.Join(modules, " "), "a nfs overlay br_netfilter nf_conntrack z"},
		[2]any{inv.Services.Kubeadm["clusterName"], "last"},
		[2]any{explained.Values, []Origin{{Path: "nodes[2].username", Value: "own", File: "/b/2.yaml", Line: 3, Column: 42}}},
		[2]any{loaded.Path, "/a/1.yaml"},
	)
}

func TestProblemsNameTheirFile(t *testing.T) {
	for overlay, want := range map[string]string{
		"rollout: {canary: x}": "/b/2.yaml:1:19: rollout.canary: expected a whole number",
		"a: [":                 "/b/2.yaml:1:",
		"# nothing":            "/b/2.yaml:1:1: the file is empty",
		"[a]":                  "/b/2.yaml:1:1: this is not an inventory",
		"nodes: ['<<': merge, {internal_address: 10.0.0.3, roles: [worker]}]": "already used by nodes[2].internal_address on line 5 of /a/1.yaml",
	} {
		if _, err := merged(Options{}, base, overlay); !strings.Contains(fmt.Sprint(err), want) || !strings.HasPrefix(err.Error(), "/b/2.yaml") {
			t.Errorf("%s gives %v, want %s", overlay, err, want)
		}
	}
	loaded, err := merged(Options{Rescue: true}, base+"hooks: {pre_kubeadm: [a]}", "hooks: {pre_kubeadm: ['<<': merge, '{{ 1 / 0 }}']}")
	if err != nil || !loaded.Cluster.Lacks("hooks") || !strings.Contains(fmt.Sprint(loaded.Warnings), "/b/2.yaml:1:36: hooks.pre_kubeadm[1]") {
		t.Errorf("a backup gets %v, %v", loaded, err)
	}
}

func TestTheHomeFileAndTheOneThatAnUpgradeWrites(t *testing.T) {
	const version, name = "services: {kubeadm: {kubernetesVersion: v1.36.1}}\n", "cluster_name: prod\n"
	for _, c := range []struct{ first, second, piped, home, written string }{
		{base, "{}", "{}", "first", "first"},
		{base, name, "{}", "second", "second"},
		{base + version, name, "{}", "second", "second"},
		{base + version, version, "{}", "first", "second"},
		{base, name, version, "second", ""},
		{base + version, "{}", name, "first", ""},
		{"{}", "{}", base, "first", ""},
	} {
		loaded, err := Merge([]inventory.Source{
			{Name: "first", Text: secret.Value(c.first)}, {Name: "second", Text: secret.Value(c.second)}, {Name: stdinName, Text: secret.Value(c.piped), Piped: true},
		}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		same(t, [2]any{loaded.Cluster.VersionFile, c.written}, [2]any{loaded.Path, c.home})
	}
}

func TestShortAndLongFormsMerge(t *testing.T) {
	loaded, err := merged(Options{}, base+`services:
  packages: {install: {include: [a], exclude: [x]}, upgrade: [openssl], associations: {debian: {haproxy: {package_name: one}}}}
  sysctl: {vm.swappiness: {value: 1, groups: [worker]}, vm.max_map_count: 7}
  etc_hosts: {192.0.2.9: one two}
pools: {gpu: {services: {packages: {remove: [r]}}}}
`, `services:
  packages: {install: ['<<': merge, htop], upgrade: {exclude: [b]}, associations: {debian: {haproxy: {package_name: ['<<': merge, two]}}}}
  sysctl: {vm.swappiness: 2, vm.max_map_count: {groups: [balancer]}}
  etc_hosts: {192.0.2.9: ['<<': merge, three]}
pools: {gpu: {services: {packages: {remove: {exclude: [s]}}}}}
`)
	if err != nil {
		t.Fatal(err)
	}
	packages, services := loaded.Cluster.Services.Packages, loaded.root.Get("services")
	sysctl := func(name string) string {
		return fmt.Sprint(services.Get("sysctl", name, "value").Strings(), services.Get("sysctl", name, "groups").Strings())
	}
	same(t,
		[2]any{fmt.Sprint(packages.Install, packages.Upgrade), "{[a htop] [x]} {[openssl] [b]}"},
		[2]any{fmt.Sprint(loaded.Cluster.Pools["gpu"].Services.Packages.Remove), "{[r] [s]}"},
		[2]any{sysctl("vm.swappiness") + sysctl("vm.max_map_count"), "[2] [worker][7] [balancer]"},
		[2]any{services.Get("etc_hosts", "192.0.2.9").Strings(), []string{"one", "two", "three"}},
		[2]any{services.Get("packages", "associations", "debian", "haproxy", "package_name").Strings(), []string{"one", "two"}},
	)
}

func TestASecretFileIsReadOnceForARun(t *testing.T) {
	folder, run := t.TempDir(), Options{SecretFiles: &SecretFiles{}}
	password := func(onDisk string, options Options) string {
		if err := os.WriteFile(folder+"/pw", []byte(onDisk), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := Parse(folder+"/cluster.yaml", []byte(base+`node_defaults: {password: "{{ file('pw') }}"}`), options)
		if err != nil {
			t.Fatal(err)
		}
		return loaded.Cluster.Nodes[0].Password.Reveal()
	}
	same(t, [2]any{password("before", run), "before"}, [2]any{password("rotated", run), "before"}, [2]any{password("rotated", Options{}), "rotated"})
}

func TestASecretFromAFile(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{"pw": "hunter2\r\n", "two": "swordfish\n\n"} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	overlaid := func(text string, options Options) (*Loaded, error) {
		return Merge([]inventory.Source{{Name: "/a/1.yaml", Text: base}, {Name: folder + "/2.yaml", Text: secret.Value(text)}}, options)
	}
	loaded, err := overlaid(`node_defaults: {password: "{{ file('pw') }}"}
values: {plain: "{{ file('two') }}", coded: "x {{ file('p' ~ 'w') | upper }}"}
hooks: {pre_kubeadm: ["login {{ values.plain }}"]}
`, Options{})
	if err != nil {
		t.Fatal(err)
	}
	inv := loaded.Cluster
	text, _ := loaded.YAML()
	explained, _ := loaded.Explain("")
	printed := strings.ToLower(fmt.Sprint(string(text), explained, inv.Sources))
	same(t, [2]any{inv.Nodes[0].Password.Reveal(), "hunter2"}, [2]any{inv.Hooks.Pre, []string{"login swordfish\n"}},
		[2]any{strings.Contains(printed, "hunter2") || strings.Contains(printed, "swordfish"), false},
		[2]any{slices.Contains(inv.Secrets, "HUNTER2") && slices.Contains(inv.Secrets, "swordfish\n"), true})
	for template, want := range map[string]string{
		"file('gone')": "2.yaml:1:27: node_defaults.password: the template cannot read its file: open " + folder + "/gone: no such file",
		"file('.')":    "is a directory", "file(1)": "the template fails", "file()": "the template fails",
	} {
		if _, err := overlaid(`node_defaults: {password: "{{ `+template+` }}"}`, Options{Rescue: true}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gives %v, want %s", template, err, want)
		}
	}
}
