package kubeadmconfig_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const oneHost = "cluster_name: k8s.example.com\nnodes: [{name: cp1, internal_address: 192.0.2.11, roles: [control-plane]}]\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// load enriches an inventory for a version, as an upgrade does for each hop.
func load(t *testing.T, tag, text string) *inventory.Cluster {
	t.Helper()
	version, _, err := catalog.ParseVersion(tag)
	must(t, err)
	loaded, err := enrichment.Parse("cluster.yaml", []byte(text), enrichment.Options{Version: &version, Passing: true})
	must(t, err)
	return loaded.Cluster
}

func parse(t *testing.T, text string) kubeadmconfig.Cluster {
	t.Helper()
	cluster, err := kubeadmconfig.ParseCluster(text)
	must(t, err)
	return cluster
}

func golden(t *testing.T, name, got string) {
	t.Helper()
	path := "testdata/" + name + ".golden"
	if *update {
		must(t, os.WriteFile(path, []byte(got), 0o644))
	}
	want, err := os.ReadFile(path)
	must(t, err)
	if got != string(want) {
		t.Errorf("%s differs; got:\n%s", path, got)
	}
}

func rendered(inv *inventory.Cluster) string {
	var text strings.Builder
	add := func(name, content string) { fmt.Fprintf(&text, "-- %s --\n%s", name, content) }
	add("init on cp1", kubeadmconfig.Init(inv, kubeadmconfig.FromInventory(inv), inv.Nodes[0]))
	for _, node := range inv.Nodes[1:] {
		add("join on "+node.Name, kubeadmconfig.Join(inv, node, "abcdef.0123456789abcdef"))
	}
	for _, node := range inv.Nodes[:2] {
		for _, patch := range kubeadmconfig.FromInventory(inv).Patches(inv, node) {
			add(patch.Name+" on "+node.Name, patch.Content)
		}
	}
	add("kubelet patch on w1", overlay.Text(kubeadmconfig.KubeletPatch(inv, inv.Nodes[2], true)))
	return text.String()
}

func TestRenderedFiles(t *testing.T) {
	text, err := os.ReadFile("testdata/cluster.yaml")
	must(t, err)
	for _, tag := range []string{"v1.30.3", "v1.31.4", "v1.35.2", "v1.36.2", "v1.37.2"} {
		golden(t, tag, rendered(load(t, tag, string(text))))
	}
	golden(t, "v1.34.3-ipv6", rendered(load(t, "v1.34.3", strings.ReplaceAll(string(text), "192.0.2.", "2001:db8::"))))
}

func TestRepeatedFlagsSurviveARoundTrip(t *testing.T) {
	const stored = `apiServer:
  extraArgs:
  - name: profiling
    value: "false"
  - name: service-account-issuer
    value: https://z.example.com
  - name: service-account-issuer
    value: https://a.example.com
  - name: service-account-issuer
    value: https://m.example.com
apiVersion: kubeadm.k8s.io/v1beta4
etcd:
  local:
    extraArgs:
    - name: log-outputs
      value: ""
kind: ClusterConfiguration
scheduler: {}
`
	hosttest.WantEqual(t, parse(t, stored).Text(), stored)
}

func TestUsersTextStaysText(t *testing.T) {
	for _, value := range []string{"no", "010", "1e3", "null", "a: b #c", `"x" 'y' \z`, "%s $(id) `id`", "é, --flag=1"} {
		for _, tag := range []string{"v1.30.3", "v1.31.4"} {
			inv := load(t, tag, oneHost+fmt.Sprintf(`services:
  kubeadm: {apiServer: {extraArgs: {external-hostname: %q}}}
  kubeadm_patches: {apiServer: [{patch: {api-audiences: %[1]q}}]}`, value))
			documents := strings.Split(kubeadmconfig.Init(inv, kubeadmconfig.FromInventory(inv), inv.Nodes[0]), "\n---\n")
			hosttest.WantEqual(t, len(documents), 4)
			hosttest.WantEqual(t, parse(t, documents[1]).Flags(kubeadmconfig.Components()[1])["external-hostname"], any(value))

			patch, err := overlay.Parse("operations:\n" + kubeadmconfig.FromInventory(inv).Patches(inv, inv.Nodes[0])[0].Content)
			must(t, err)
			operation, _ := overlay.Get[[]any](patch, "operations")[0].(overlay.Document)
			hosttest.WantEqual(t, operation["value"], any("--api-audiences="+value))
		}
	}
}

func TestProbesMoveOnlyWhenTheyMust(t *testing.T) {
	for flags, want := range map[string]string{
		`{}`:                         "",
		`{bind-address: 0.0.0.0}`:    "",
		`{secure-port: "10259"}`:     "",
		`{secure-port: "1"}`:         "127.0.0.1 1",
		`{bind-address: 192.0.2.11}`: "192.0.2.11 10259",
		`{bind-address: "2001:db8::1", secure-port: "2"}`: "2001:db8::1 2",
	} {
		document, err := overlay.Parse(flags)
		must(t, err)
		got := ""
		for _, item := range overlay.Get[[]any](kubeadmconfig.MovedProbes(kubeadmconfig.Components()[3], document), "spec", "containers") {
			container, _ := item.(overlay.Document)
			request := overlay.Get[overlay.Document](container, "livenessProbe", "httpGet")
			got = fmt.Sprint(request["host"], " ", request["port"])
		}
		hosttest.WantEqual(t, got, want)
	}
}

func TestEndpointHasAPort(t *testing.T) {
	for stored, want := range map[string]string{
		"": "", "api": "api:6443", "api:8443": "api:8443", "2001:db8::1": "[2001:db8::1]:6443", "[2001:db8::1]:443": "[2001:db8::1]:443",
	} {
		hosttest.WantEqual(t, kubeadmconfig.Cluster{Document: overlay.Document{"controlPlaneEndpoint": stored}}.Endpoint(), want)
	}
}

func TestAllIgnoredChecksStandAlone(t *testing.T) {
	inv := load(t, "v1.34.3", oneHost+"services: {kubeadm_flags: {ignorePreflightErrors: 'Mem, All'}}")
	hosttest.WantEqual(t, fmt.Sprint(kubeadmconfig.IgnoredChecks(inv, inv.Nodes[0])), "[all]")
}

func TestOnlyANodeThatAllowsCgroupV1SkipsTheCheckOfItsSystem(t *testing.T) {
	const allowed = oneHost + "services: {kubeadm_patches: {kubelet: [{groups: [control-plane], patch: {failCgroupV1: false}}]}}"
	inv := load(t, "v1.35.12", allowed)
	hosttest.WantText(t, fmt.Sprint(kubeadmconfig.IgnoredChecks(inv, inv.Nodes[0])), "SystemVerification")
	hosttest.WantText(t, fmt.Sprint(kubeadmconfig.IgnoredChecks(inv, inventory.Node{Name: "other"})), "!SystemVerification")
	hosttest.WantText(t, fmt.Sprint(kubeadmconfig.IgnoredChecks(load(t, "v1.34.3", allowed), inv.Nodes[0])), "!SystemVerification")
}

func TestHealthTimeout(t *testing.T) {
	hosttest.WantEqual(t, kubeadmconfig.HealthTimeout(load(t, "v1.34.3", oneHost)), 4*time.Minute)
	hosttest.WantEqual(t, kubeadmconfig.HealthTimeout(load(t, "v1.34.3", oneHost+"services: {kubeadm: {apiServer: {timeoutForControlPlane: 90s}}}")),
		90*time.Second)
}

func TestAnEtcdFolderOfTheUsersChoiceNeedNotBeEmpty(t *testing.T) {
	inv := load(t, "v1.34.3", oneHost+"services: {kubeadm: {etcd: {local: {dataDir: /srv/etcd}}}}")
	hosttest.WantText(t, fmt.Sprint(kubeadmconfig.IgnoredChecks(inv, inv.Nodes[0])), "DirAvailable--srv-etcd")
}
