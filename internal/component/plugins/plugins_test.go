package plugins

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	ociremote "github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	corev1 "k8s.io/api/core/v1"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube/object"
	"installer/internal/remote"
)

func load(t *testing.T, keys string) *inventory.Cluster {
	t.Helper()
	const head = "cluster_name: k8s.test\nnodes: [{name: a, internal_address: 192.0.2.1, roles: [control-plane, worker]}]\n"
	loaded, err := enrichment.Parse(filepath.Join(t.TempDir(), "cluster.yaml"), []byte(head+keys), enrichment.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Cluster
}

func own(steps string) string {
	return "plugins: {routed: {install: true}, own: {install: true, installation: {registry: r.test, procedures: [" + steps + "]}}}"
}

func zippedChart() []byte {
	var archive bytes.Buffer
	files := zip.NewWriter(&archive)
	for path, text := range map[string]string{
		"x/c/Chart.yaml":         "{apiVersion: v2, name: c, version: 1.0.0}",
		"x/c/templates/pod.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{image: 'quay.io/a/b:{{ .Values.tag }}'}]}}",
		"x/c/templates/hook.yaml": "{apiVersion: v1, kind: Pod, metadata: {name: h, annotations: {helm.sh/hook: pre-install}}, " +
			"spec: {containers: [{image: busybox}]}}",
	} {
		file, _ := files.Create(path)
		_, _ = file.Write([]byte(text))
	}
	_ = files.Close()
	return archive.Bytes()
}

func TestChartsAreFetchedVerifiedAndCached(t *testing.T) {
	chart, mux := zippedChart(), http.NewServeMux()
	mux.Handle("/v2/", registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	mux.HandleFunc("/repo/c.zip", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(chart) })
	mux.HandleFunc("/repo/index.yaml", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = fmt.Fprintf(w, "entries: {c: [{version: 1.0.0, urls: [c.zip], digest: %s}, {version: 2.0.0, urls: [c.zip], digest: abc}]}", digest(chart))
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	address := server.Listener.Addr().String()
	image, _ := mutate.AppendLayers(empty.Image, static.NewLayer(chart, chartLayer))
	tag, _ := name.ParseReference(address + "/charts/c:1.0.0")
	if err := ociremote.Write(tag, image); err != nil {
		t.Fatal(err)
	}
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	cache := t.TempDir()
	try := func(source, fault string) {
		t.Helper()
		inv := load(t, own("{helm: {values: {tag: v1}, "+source+"}}"))
		images, err := Images(t.Context(), inv, Download(inv, cache))
		want := []Image{{"busybox", "r.test/library/busybox"}, {"quay.io/a/b:v1", "r.test/a/b:v1"}}
		if fault == "" && !slices.Equal(images, want) || !strings.Contains(fmt.Sprint(err), fault) || strings.Contains(fmt.Sprint(err), "hunter2") {
			t.Errorf("%s: got %v, %v", source, images, err)
		}
	}
	repository := "chart_path: c, repository: 'http://u:hunter2@" + address + "/repo', version: "
	good := []string{
		repository + "1.0.0", "chart_path: 'oci://" + address + "/charts/c', version: 1.0.0",
		"chart_path: '" + server.URL + "/repo/c.zip', sha256: " + digest(chart),
	}
	try(repository+"2.0.0", "its SHA-256 is")
	try(repository+"3.0.0", "lacks this version")
	try("chart_path: '"+server.URL+"/repo/c.zip?t=hunter2', sha256: "+digest(nil), "its SHA-256 is")
	for range 2 {
		for _, source := range good {
			try(source, "")
		}
		server.Close()
	}
}

func TestRelocate(t *testing.T) {
	for image, want := range map[string]string{
		"calico/node:v1": "r:5/calico/node:v1", "localhost/a": "r:5/a", "h:1/a@sha256:0": "r:5/a@sha256:0", "a:1.0": "r:5/library/a:1.0", "r:5/a": "r:5/a",
	} {
		if got := relocate(image, "r:5"); got != want {
			t.Errorf("%s: got %s, want %s", image, got, want)
		}
	}
}

func TestCalicoFollowsTheFamilies(t *testing.T) {
	for pods, wants := range map[subnets][]string{
		{IPv4: "10.1.0.0/16"}:                    {`"IP6":"none"`, `"IP_AUTODETECTION_METHOD":"kubernetes-internal-ip"`, `"CALICO_IPV4POOL_VXLAN":"CrossSubnet"`},
		{IPv6: "fd02::/48"}:                      {`"IP":"none"`, `"CALICO_ROUTER_ID":"hash"`, `"cidr":"fd02::/48"`},
		{IPv4: "10.1.0.0/16", IPv6: "fd02::/48"}: {`"cidr":"10.1.0.0/16"`, `"cidr":"fd02::/48"`, `"IP6_AUTODETECTION_METHOD":"kubernetes-internal-ip"`},
	} {
		env, m := (&calicoConfig{Calico: inventory.Calico{Mode: "vxlan", CrossSubnet: true}, Pods: pods}).env(), &manifest{}
		addPools(m, env)
		for _, want := range wants {
			if got := string(object.Encode([]any{env, m.objects})); !strings.Contains(got, want) {
				t.Errorf("%v: no %s in %s", pods, want, got)
			}
		}
	}
}

type listing struct {
	remote.Conn
	files string
}

func (l listing) Run(context.Context, remote.Cmd) ([]byte, error) { return []byte(l.files), nil }

func TestARunningClusterKeepsItsNetwork(t *testing.T) {
	const flannel = "plugins: {flannel: {install: true}}"
	for _, test := range []struct {
		keys, recorded, files, want string
		ready                       corev1.ConditionStatus
	}{
		{"", "", "10-calico.conflist", "0 to install, 0 to remove", "True"},
		{"", "", "10-weave.conflist", "0 to install, 0 to remove", "True"},
		{"", "", "", "1 to install, 0 to remove", "False"},
		{"", "calico", "", "1 to install, 0 to remove", "True"},
		{"plugins: {calico: {mtu: 1400}}", "", "10-calico.conflist", "1 to install, 0 to remove", "True"},
		{"", "", "10-routed.conflist", "choose it with plugins.routed.install", "True"},
		{"", "flannel", "", "cannot move to calico", "True"},
		{flannel, "", "10-weave.conflist", "set plugins.flannel.install to false", "True"},
		{flannel, "calico", "", "cannot move to flannel", "True"},
		{flannel, "calico", "", "1 to install, 1 to remove", "False"},
		{"plugins: {calico: {install: false}}", "calico", "", "1 to remove calico", "True"},
	} {
		set := New(load(t, test.keys), Cluster{})
		if test.recorded != "" {
			set.records[test.recorded] = &record{Network: true}
		}
		node := &corev1.Node{Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: test.ready}}}}
		err := set.SettleNetwork(t.Context(), host.New(inventory.Node{}, listing{files: test.files}), []*corev1.Node{node})
		got := fmt.Sprintf("%d to install, %d to remove %s", len(set.Installs()), len(set.Removals()), set.abandoned)
		if diag.IsRefusal(err) {
			got = err.Error()
		}
		if !strings.Contains(got, test.want) {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestOnlyAnUntypedVersionFollowsKubernetes(t *testing.T) {
	for keys, want := range map[string]string{"": "[0 1 0]", "plugins: {calico: {version: v3.30.3}}": "[0 0 0]"} {
		set := New(load(t, keys), Cluster{})
		set.records["calico"] = &record{Version: "v3.29.7"}
		var moved []int
		for _, minor := range []string{"1.30", "1.31", "1.32"} {
			moved = append(moved, len(set.Following(load(t, keys+"\nservices: {kubeadm: {kubernetesVersion: "+minor+"}}")).Installs()))
		}
		if fmt.Sprint(moved) != want {
			t.Errorf("%q: got %v, want %s", keys, moved, want)
		}
	}
}

func TestCommandsKeepTheirTextAndPassVariables(t *testing.T) {
	run := func(steps string) (string, error) {
		command := shellStep{Shell: load(t, own(steps)).Plugins.Enabled[1].Steps[0].Shell}.command("",
			map[string]string{"SAVED": "it's\n$(x)"})
		command = asJob(command, "own")
		cmd := exec.Command(command.Args[0], command.Args[1:]...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()}
		for variable, value := range command.Env {
			cmd.Env = append(cmd.Env, variable+"="+value)
		}
		output, err := cmd.Output()
		return string(output), err
	}
	got, err := run(`{shell: {command: ['echo noise # a comment', 'A="$SAVED $N"'], in_vars: [{name: SAVED}, {name: N, value: 010}], out_vars: [{name: A}]}}`)
	if got != "it's\n$(x) 010\x00" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := run("{shell: {command: [false, true]}}"); err == nil {
		t.Error("a failed command must end the step")
	}
}

func TestCommandsAreJobsThatShareNoResult(t *testing.T) {
	job := func(command, inputs string) string {
		p := New(load(t, own("{manifest: {content: "+inputs+"}}")), Cluster{}).plugins[0]
		name, err := p.job()
		cmd := asJob(shellStep{Shell: inventory.Shell{Commands: []string{command}}}.command("", nil), name)
		if err != nil || !strings.HasPrefix(cmd.Job, "plugin-own@") || strings.Contains(fmt.Sprint(cmd.Args), command) {
			t.Errorf("job %q runs %q", cmd.Job, cmd.Args)
		}
		return fmt.Sprint(cmd.Job, cmd.Args)
	}
	if first := job("echo 1", "a"); first != job("echo 1", "a") || first == job("echo 2", "a") || first == job("echo 1", "b") {
		t.Error("a job must be found again by its commands and inputs, and by no others")
	}
}

func TestWhatCannotRunIsRefusedBeforehand(t *testing.T) {
	for keys, want := range map[string]string{
		own("{ansible: a.yml}"):                           "plugins.own: ansible steps are not supported",
		own("{template: absent.j2}"):                      "no such file",
		own("{manifest: {content: 'kind: Pod'}}"):         "needs apiVersion",
		own("{helm: {chart_path: absent}}"):               "no such file",
		"plugins: {calico: {version: v3.1.0}}":            "no digest is pinned",
		"plugins: {calico: {source: " + os.DevNull + "}}": "has no DaemonSet calico-node",
	} {
		inv := load(t, keys)
		err := RefuseUnsupported(inv)
		if err == nil {
			err = New(inv, Cluster{}).Prepare(t.Context())
		}
		if !diag.IsRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", keys, err)
		}
	}
}

func TestCiliumOpensHostPorts(t *testing.T) {
	for keys, want := range map[string]string{
		"": `"chainingMode":"portmap"`, "services: {kubeadm_flags: {skipPhases: [addon/kube-proxy]}}": `"kubeProxyReplacement":true`,
	} {
		inv := load(t, "plugins: {cilium: {install: true}}\n"+keys)
		if got := string(object.Encode(ciliumValues(inv))); !strings.Contains(got, want) || !inv.Plugins.NeedReferenceCNI() {
			t.Errorf("%q: no %s, or no portmap plugin, with %s", keys, want, got)
		}
	}
}

func TestAnUnreachableSourceNamesTheWaysOut(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	server.Close()
	inv := load(t, "plugins: {calico: {source: '"+server.URL+"/calico.yaml'}}")
	if _, err := Images(t.Context(), inv, Download(inv, t.TempDir())); !strings.Contains(fmt.Sprint(err), "a mirror or a local file") {
		t.Error(err)
	}
}

func TestEveryBuiltinIsInTheCatalogAndHasSteps(t *testing.T) {
	for name := range builtins() {
		entry, listed := catalog.BuiltinPlugin(name)
		p := newPlugin(New(load(t, ""), Cluster{}), inventory.Plugin{Name: name, Steps: load(t, "").Plugins.Enabled[0].Steps})
		if !listed || len(p.steps) == 0 || entry.Network && builtins()[name].ports == nil {
			t.Errorf("%s: in the catalog: %t, %d steps, and a pod network must list its ports", name, listed, len(p.steps))
		}
	}
}

func TestAPluginIsDoneOnlyIfTheClusterHasItsRecord(t *testing.T) {
	for stored, want := range map[string]string{"digest": "<nil>", "": "does not show the run as finished"} {
		set := New(load(t, own("{expect: {}}")), serve(t, answers{recordsName: recordsOf("own", record{Inputs: stored})}))
		action := set.Installs()[0].Action
		must(t, engine.Converge(t.Context(), action))
		changes, err := action.Check(t.Context())
		wantText(t, stored, fmt.Sprint(changes, err), "[] ", want)
	}
}
