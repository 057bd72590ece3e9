package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"installer/internal/bundle"
	"installer/internal/host/hosttest"
)

const mirroredInventory = `
cluster_name: k8s.example.com
nodes: [{name: cp1, internal_address: 192.0.2.1, connect_to: 127.0.0.1, connection_port: 1, username: root, password: sesame, roles: [control-plane, worker]}]
registry: {endpoints: ["http://MIRROR"], mirror_registry: MIRROR}
downloads: {kubernetes: "http://me:hunter2@MIRROR/release", containerd: "http://MIRROR/containerd", runc: "http://MIRROR/runc"}
plugins:
  routed: {install: true}
  own: {install: true, installation: {procedures: [{manifest: {source: "http://MIRROR/own.yaml", sha256: "DIGEST"}}]}}
services:
  kubeadm: {kubernetesVersion: v1.30.3}
  thirdparties: {/usr/bin/crictl.tar.gz: {source: "http://MIRROR/crictl"}}
`

func ownManifest(mirror string) string {
	return "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec: {containers: [{name: a, image: '" + mirror + "/own:1'}]}\n"
}

// withMirror moves to a folder with an inventory whose host is down, and whose mirror has every file and no image.
func withMirror(t *testing.T) (address string) {
	t.Chdir(t.TempDir())
	for _, variable := range []string{"HOME", "DOCKER_CONFIG"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("SSH_AUTH_SOCK", "")
	images := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file, isChecksum := strings.CutSuffix(strings.TrimSuffix(r.URL.Path, "sum"), ".sha256")
		switch {
		case isChecksum && strings.HasSuffix(file, "/runc"):
			fmt.Fprintln(w, hosttest.SHA256(file+".amd64"), " runc.amd64")
		case strings.HasPrefix(file, "/v2/"):
			images.ServeHTTP(w, r)
		case strings.HasSuffix(file, ".txt"):
			fmt.Fprintln(w, map[string]string{"/release/stable-1.31.txt": "v1.31.4", "/release/stable-1.32.txt": "v1.32.3"}[file])
		case file == "/own.yaml":
			fmt.Fprint(w, ownManifest(r.Host))
		case isChecksum:
			fmt.Fprint(w, hosttest.SHA256(file))
		default:
			fmt.Fprint(w, file)
		}
	}))
	t.Cleanup(server.Close)
	address = server.Listener.Addr().String()
	text := strings.NewReplacer("MIRROR", address, "DIGEST", hosttest.SHA256(ownManifest(address))).Replace(mirroredInventory)
	hosttest.WantEqual(t, os.WriteFile("cluster.yaml", []byte(text), 0o600), nil)
	return address
}

func resultOf(t *testing.T, commandLine string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if code := run(strings.Fields("installer "+commandLine), &stdout, &stderr); code != 0 {
		t.Fatalf("%s: exit code %d\n%s", commandLine, code, &stderr)
	}
	return stdout.String()
}

func TestBundleListCoversEveryHop(t *testing.T) {
	address := withMirror(t)
	hosttest.WantText(t, resultOf(t, "bundle list --to 1.32 --arch arm64"), "!hunter2", "!amd64", address+"/own.yaml", address+"/own:1", "conntrack-tools",
		"v1.30.3/bin/linux/arm64/kubeadm", "v1.31.4/bin/linux/arm64/kubelet", "v1.32.3/bin/linux/arm64/kubectl",
		"/etcd:3.5.12-0", "/etcd:3.5.15-0", "/etcd:3.5.16-0", "/coredns/coredns:v1.11.1", "/pause:3.10", "/kube-proxy:v1.31.4")
	hosttest.WantText(t, resultOf(t, "bundle list -o json --from v1.31.5"), `"version": 1`, "/kube-proxy:v1.31.5", "neighbouring patch", "!v1.30.3")
}

func TestBundleHoldsWhatIsListed(t *testing.T) {
	address := withMirror(t)
	const create = "bundle create --to 1.31 --no-packages --output b.tar"
	wantExit(t, "bundle create --output b.tar", 1, "cp1", "--reference-host", "--no-packages")
	wantExit(t, create, 1, "pulling "+address+"/etcd:3.5.12-0", "pulling "+address+"/own:1")
	left, _ := os.ReadDir(".")
	hosttest.WantText(t, fmt.Sprint(left), "!b.tar")

	image, _ := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "amd64"})
	listed := map[string][]string{}
	for line := range strings.Lines(resultOf(t, "bundle list --to 1.31")) {
		fields := strings.Fields(line)
		listed[fields[0]] = append(listed[fields[0]], fields[1])
	}
	for _, text := range listed["image"] {
		reference, _ := name.ParseReference(text)
		hosttest.WantEqual(t, remote.Write(reference, image), nil)
	}
	hosttest.WantText(t, resultOf(t, create), "v1.30.3 v1.31.4", fmt.Sprintf("10 files, %d images and no packages", len(listed["image"])))
	archive, err := bundle.Open("b.tar")
	hosttest.WantEqual(t, err, nil)
	defer archive.Close()
	runtime := slices.DeleteFunc(listed["fallback"], func(url string) bool { return strings.Contains(url, "cni-plugins") })
	hosttest.WantText(t, fmt.Sprint(runtime), address+"/containerd/v2.", address+"/runc/v1.")
	for _, url := range append(listed["binary"], runtime...) {
		content, _ := archive.ReadFile(url)
		hosttest.WantEqual(t, "http://"+address+string(content), url)
	}

	hosttest.WantEqual(t, os.Truncate("b.tar", 5000), nil)
	for commandLine, want := range map[string]string{
		"install --bundle b.tar":                            "b.tar is truncated",
		"upgrade --yes --bundle cluster.yaml":               "is not a bundle",
		"plan --bundle absent":                              "cannot read the bundle",
		"bundle create":                                     "--output",
		"bundle create --no-packages --output cluster.yaml": "is not replaced",
		"bundle list --to 1.29":                             "cannot be downgraded",
		"bundle list --from latest":                         "--from",
		"bundle list --arch x86":                            "amd64 or arm64",
		"check --report cluster.yaml":                       "is not replaced",
	} {
		wantExit(t, commandLine, 2, want)
	}
}

func TestReportIsWrittenWithEveryHostDown(t *testing.T) {
	withMirror(t)
	hosttest.WantEqual(t, run(strings.Fields("installer check --report r.tar.gz"), io.Discard, io.Discard), 1)
	packed, err := os.ReadFile("r.tar.gz")
	hosttest.WantEqual(t, err, nil)
	compressed, _ := gzip.NewReader(bytes.NewReader(packed))
	content, _ := io.ReadAll(compressed)
	hosttest.WantText(t, string(content), "report/status.json", "report/check.json", "cluster_name: k8s.example.com", `"cp1: `, "!hunter2")
}
