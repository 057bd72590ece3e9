package enrichment

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/secret"
)

// base takes five lines, so what a test appends starts on line 6.
const base = `cluster_name: k8s.example.com
nodes:
  - {name: lb, internal_address: 10.0.0.1, address: 198.51.100.1, roles: [balancer]}
  - {name: cp, internal_address: 10.0.0.2, roles: [control-plane]}
  - {name: w, internal_address: 10.0.0.3, roles: [worker]}
`

func parse(text string) (*Loaded, error) {
	return Parse("/site/cluster.yaml", []byte(text), Options{Env: map[string]string{"PASS": "hunter2", "N": "50", "BRACES": "a{{b}}"}})
}

func load(t testing.TB, text string) *Loaded {
	t.Helper()
	loaded, err := parse(text)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return loaded
}

// valuesAt returns the scalars at or below a path as JSON, or "unset".
func valuesAt(loaded *Loaded, path string) string {
	explanation, err := loaded.Explain(path)
	if err != nil || len(explanation.Values) == 0 {
		return "unset"
	}
	var values []string
	for _, origin := range explanation.Values {
		text, _ := json.Marshal(origin.Value)
		values = append(values, string(text))
	}
	return strings.Join(values, " ")
}

// expect loads a file and compares pairs of a path and its values. The printed form must load to the same inventory.
func expect(t *testing.T, text string, pairs ...string) *Loaded {
	t.Helper()
	loaded := load(t, text)
	for pair := range slices.Chunk(pairs, 2) {
		if got := valuesAt(loaded, pair[0]); got != pair[1] {
			t.Errorf("%s\n%s is %s, want %s", strings.TrimPrefix(text, base), pair[0], got, pair[1])
		}
	}
	checkReloads(t, loaded)
	return loaded
}

func checkReloads(t testing.TB, loaded *Loaded) {
	t.Helper()
	want, _ := loaded.YAML()
	for _, encode := range []func() ([]byte, error){loaded.YAML, loaded.JSON} {
		text, err := encode()
		if err != nil {
			t.Fatal(err)
		}
		again := load(t, string(text))
		if got, _ := again.YAML(); string(got) != string(want) {
			t.Fatalf("the printed inventory\n%s\nloads as\n%s", want, got)
		}
	}
}

func TestTypedInventory(t *testing.T) {
	t.Setenv("HOME", "/home/op")
	cluster := expect(t, base+`node_defaults: {keyfile: ~/key, known_hosts: hosts, password: '{{ env.PASS }}'}
vrrp_ips: [10.0.0.250]
services:
  kubeadm: {kubernetesVersion: 1.30, networking: {podSubnet: 10.244.0.0/16}}
  kubeadm_patches:
    scheduler: [{nodes: [cp], patch: {secure-port: 10260}}]
    kubelet: [{groups: [worker], patch: {maxPods: '50', failSwapOn: no}}]
`).Cluster
	services := cluster.Services
	for i, pair := range [][2]any{
		{cluster.Version.String(), "v1.30.14"},
		{cluster.BareMinor, true},
		{cluster.Nodes[1].Keyfile, "/home/op/key"},
		{cluster.Nodes[1].KnownHosts, "/site/hosts"},
		{cluster.Nodes[1].Password, secret.Value("hunter2")},
		{cluster.Nodes[1].Username, ""},
		{cluster.Nodes[1].ConnectionPort, 0},
		{cluster.Nodes[0].ConnectTo, "198.51.100.1"},
		{cluster.ControlPlain.Internal.String(), "10.0.0.250"},
		{cluster.Rollout.DrainTimeout, 10 * time.Minute},
		{len(cluster.VIPs[0].Password), 8},
		{slices.Contains(cluster.Secrets, cluster.VIPs[0].Password) && slices.Contains(cluster.Secrets, "hunter2"), true},
		{cluster.SetByUser["services.kubeadm.networking.podSubnet"], true},
		{cluster.SetByUser["services.kubeadm.networking.serviceSubnet"], false},
		{services.CRI.Config["version"], 2},
		{services.Thirdparties["/usr/bin/kubelet"].Mode, os.FileMode(0o755)},
		{services.KubeadmPatches["scheduler"][0].Patch, map[string]any{"secure-port": "10260"}},
		{services.KubeadmPatches["kubelet"][0].Patch, map[string]any{"maxPods": 50, "failSwapOn": false}},
		{services.LoadBalancer.HAProxy.KeepConfigsUpdated, true},
	} {
		if !reflect.DeepEqual(pair[0], pair[1]) {
			t.Errorf("pair %d: got %#v, want %#v", i, pair[0], pair[1])
		}
	}
}

func TestScalarsMeanWhatWasTyped(t *testing.T) {
	expect(t, base+`node_defaults:
  labels: {a: 1.30, b: yes, c: 007, d: 2024-01-01, e: , f: null, g: 1e3}
plugins: {routed: {install: no}}
vrrp_ips: [{ip: 10.0.0.9, id: 0123456789, router_id: '07'}]
registry:
services:
  kubeadm: {apiServer: {extraArgs: {profiling: true, v: 010}}, scheduler: }
  kubeadm_kubelet: {memoryThrottlingFactor: 0.90, cpuCFSQuota: off, systemReserved: {cpu: 1}}
  etc_hosts: {2001:0:0:0:0:0:0:1: [six]}
  packages:
`,
		"nodes.cp.labels", `"1.30" "yes" "007" "2024-01-01" "" "null" "1e3"`, "nodes.lb.labels", "unset",
		"plugins.routed.install", "false", "vrrp_ips[0].id", `"0123456789"`, "vrrp_ips[0].router_id", "7",
		"services.kubeadm.apiServer.extraArgs.profiling", `"true"`, "services.kubeadm.apiServer.extraArgs.v", `"010"`,
		"services.kubeadm_kubelet.memoryThrottlingFactor", "0.9", "services.kubeadm_kubelet.cpuCFSQuota", "false",
		"services.kubeadm_kubelet.systemReserved", `"1"`, "services.etc_hosts.2001:0:0:0:0:0:0:1", `"six"`)
	for _, mode := range []string{"644", "0644", `"0644"`, "0o644"} {
		loaded := expect(t, base+"services: {thirdparties: {/opt/x: {source: 'http://a/x', mode: "+mode+"}}}")
		if got := loaded.Cluster.Services.Thirdparties["/opt/x"].Mode; got != 0o644 {
			t.Errorf("mode %s is %o", mode, got)
		}
	}
}

func TestRichFileMeansWhatWasTyped(t *testing.T) {
	text, err := os.ReadFile("testdata/rich.yaml")
	if err != nil {
		t.Fatal(err)
	}
	loaded := expect(t, string(text),
		"plugins.calico.node", `"1.10" "rack" "1.10"`, "plugins.calico.env", `"no" "0100"`, "files[0].permissions", `"0750"`,
		"hooks.pre_kubeadm", `"true" "greet"`, "rbac.pss.exemptions.namespaces", `"kube-system" "2024"`, "services.encryption_at_rest", "true")
	if got := fmt.Sprint(loaded.Warnings); !strings.Contains(got, "values.tag: warning: this is read as the number 1.3;") {
		t.Errorf("no warning of the chart's 1.30: %s", got)
	}
}

func TestVersionOverride(t *testing.T) {
	text := []byte(base + `services:
  kubeadm:
    kubernetesVersion: v1.32.3
    featureGates: {ControlPlaneKubeletLocalMode: false}
    apiServer: {extraArgs: {cloud-provider: external}}
  thirdparties: {/usr/bin/kubeadm: 'http://a/{{ services.kubeadm.kubernetesVersion }}/kubeadm'}
`)
	for version, want := range map[catalog.Version][2]string{{Minor: 30, Patch: 3}: {"{}", `"external"`}, {Minor: 33, Patch: 4}: {"false", "unset"}} {
		if _, err := Parse("c", text, Options{Version: &version}); !diag.IsRefusal(err) {
			t.Errorf("%s: want a refusal, got %v", version, err)
		}
		loaded, err := Parse("c", text, Options{Version: &version, Passing: true})
		if err != nil {
			t.Fatal(err)
		}
		got := [2]string{valuesAt(loaded, "services.kubeadm.featureGates"), valuesAt(loaded, "services.kubeadm.apiServer.extraArgs.cloud-provider")}
		if source := loaded.Cluster.Services.Thirdparties["/usr/bin/kubeadm"].Source; got != want || source != "http://a/"+version.String()+"/kubeadm" {
			t.Errorf("%s: got %v and %s, want %v", version, got, source, want)
		}
	}
}

func TestWhatAVersionRefusesDoesNotStopABackup(t *testing.T) {
	text := []byte(base + "services: {kubeadm_kubelet: {featureGates: {NodeSwap: false, NodeLogQuery: true}}}")
	loaded, err := Parse("c", text, Options{Rescue: true, Rebuild: true})
	if err != nil {
		t.Fatal(err)
	}
	left := valuesAt(loaded, "services.kubeadm_kubelet.featureGates")
	if len(loaded.Warnings) != 1 || left != "true" {
		t.Errorf("got the gates %s and the warnings %v", left, loaded.Warnings)
	}
}

func TestSecretsAreNotPrinted(t *testing.T) {
	loaded := expect(t, base+`values: {user: robot, pw: secret1, anchor: &p secret2, api_token: secret3, plain: visible}
node_defaults: {password: *p, sudo_password: 4444444}
vrrp_ips: [{ip: 10.0.0.9, password: secret5}]
downloads: {kubernetes: 'https://u:secret6@files.example.com'}
services:
  cri:
    containerdConfig:
      plugins."io.containerd.grpc.v1.cri".registry.configs."r".auth: {auth: '{{ (values.user ~ ":" ~ values.pw) | b64encode }}', password: secret7}
    containerdRegistriesConfig:
      r: {'host."https://r".header': {Authorization: [Basic secret8]}}
`, "values.plain", `"visible"`)
	text, _ := loaded.YAML()
	explained, _ := loaded.Explain("")
	printed := fmt.Sprint(string(text), explained)
	for _, hidden := range []string{"secret1", "secret2", "secret3", "4444444", "secret5", "secret6", "secret7", "secret8", "cm9ib3Q6c2VjcmV0MQ=="} {
		if strings.Contains(printed, hidden) {
			t.Errorf("%s is printed", hidden)
		}
	}
	if secrets := loaded.Cluster.Secrets; !slices.Contains(secrets, "secret6") || !slices.Contains(secrets, "secret7") || slices.Contains(secrets, "robot") {
		t.Errorf("the secrets to mask are wrong: %d of them", len(secrets))
	}
	for _, text := range []string{"node_defaults: {password: 'secret{{9'}", "node_defaults: password:secret9", "vrrp_ips: [{ip: 10.0.0.9, password: secret 9}]",
		"node_defaults: {password:secret9}"} {
		if _, err := parse(base + text); err == nil || strings.Contains(err.Error(), "secret9") || strings.Contains(err.Error(), "secret 9") ||
			strings.Contains(err.Error(), "{{9") {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestExamples(t *testing.T) {
	paths, _ := filepath.Glob("../examples/*.yaml")
	if len(paths) == 0 {
		t.Fatal("no examples")
	}
	for _, path := range paths {
		loaded, err := Load(path, Options{})
		if err != nil || len(loaded.Warnings) > 0 {
			t.Fatalf("%s: %v, %v", path, err, loaded)
		}
		checkReloads(t, loaded)
	}
}

func TestSetVersion(t *testing.T) {
	dir := t.TempDir()
	file, link, version := filepath.Join(dir, "real.yaml"), filepath.Join(dir, "link.yaml"), catalog.Version{Minor: 31, Patch: 4}
	if err := os.Symlink(file, link); err != nil {
		t.Fatal(err)
	}
	const keys = "services:\n  kubeadm:\n    kubernetesVersion: "
	for before, after := range map[string]string{keys + "'1.30' # pinned\n": keys + "'v1.31.4' # pinned\n", "": keys + "v1.31.4\n",
		keys + "'{{ env.V }}'\n": ""} {
		if err := os.WriteFile(file, []byte(base+before), 0o640); err != nil {
			t.Fatal(err)
		}
		err := SetVersion(link, version)
		if after == "" && errors.Is(err, ErrEditByHand) && strings.Contains(err.Error(), "env.V") {
			after, err = before, nil
		}
		got, _ := os.ReadFile(file)
		if info, _ := os.Stat(file); err != nil || string(got) != base+after || info.Mode() != 0o640 {
			t.Errorf("%q became %q with mode %v: %v", before, got, info.Mode(), err)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 2 || entries[0].Type() != os.ModeSymlink {
		t.Errorf("the folder holds %v", entries)
	}
}

func large(nodes int) string {
	var text strings.Builder
	text.WriteString("cluster_name: big.example.com\nvrrp_ips: [10.1.0.250]\nnode_defaults: {username: admin, labels: {cluster: '{{ cluster_name }}'}}\n")
	text.WriteString("services: {kubeadm: {networking: {podSubnet: 10.128.0.0/9}}}\nnodes:\n")
	for i := range nodes {
		role := []string{"balancer", "balancer", "control-plane", "control-plane", "control-plane", "worker"}[min(i, 5)]
		fmt.Fprintf(&text, "  - name: node-%d\n    internal_address: 10.0.%d.%d\n    roles: [%s]\n", i, i/250, i%250+1, role)
	}
	return text.String()
}

func TestWorkGrowsWithTheNodes(t *testing.T) {
	cost := func(nodes int) (allocations float64, printed int) {
		text := large(nodes)
		out, _ := load(t, text).YAML()
		return testing.AllocsPerRun(1, func() { load(t, text) }), len(out)
	}
	fewAllocations, fewBytes := cost(100)
	if allocations, bytes := cost(1000); allocations > 11*fewAllocations || bytes > 11*fewBytes {
		t.Errorf("ten times the nodes take %.0f allocations instead of %.0f, and print %d bytes instead of %d", allocations, fewAllocations, bytes, fewBytes)
	}
}

func BenchmarkValidate(b *testing.B) {
	for _, nodes := range []int{10, 500, 5000} {
		b.Run(fmt.Sprint(nodes), func(b *testing.B) {
			text := large(nodes)
			b.ReportAllocs()
			for b.Loop() {
				load(b, text)
			}
		})
	}
}
