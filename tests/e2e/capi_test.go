//go:build e2e

package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"
	"sigs.k8s.io/yaml"

	"installer/internal/capi"
	"installer/internal/engine"
	"installer/internal/overlay"
)

// TestClusterAPIAccepts gives what we export to a real API server that has Cluster API's own CRD. It needs no hosts.
func TestClusterAPIAccepts(t *testing.T) {
	skipIfShort(t)
	crds := sharedData(t, "crds")
	api := startAPIServer(t)
	text, err := os.ReadFile(filepath.Join(crds, "controlplane.cluster.x-k8s.io_kubeadmcontrolplanes.yaml"))
	if err == nil {
		text, err = yaml.YAMLToJSON(text)
	}
	if err == nil {
		err = api.Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").Body(text).Do(t.Context()).Error()
	}
	if err != nil {
		t.Fatal(err)
	}
	submit := func(ctx context.Context, plane overlay.Document) error {
		body, err := json.Marshal(plane)
		if err != nil {
			return err
		}
		return api.Post().AbsPath("/apis", overlay.Get[string](plane, "apiVersion"), "namespaces/default/kubeadmcontrolplanes").
			Param("fieldValidation", "Strict").Param("dryRun", "All").Body(body).Do(ctx).Error()
	}
	awaitAnswer(t, api, "/apis/controlplane.cluster.x-k8s.io/v1beta2/kubeadmcontrolplanes")

	for _, version := range []string{capi.V1beta1, capi.V1beta2} {
		for _, tag := range []string{"v1.29.4", "v1.31.4", "v1.33.4", "v1.34.3", "v1.37.2"} {
			for _, name := range []string{"plain", "ipv6", "rich", "extras"} {
				t.Run(version+"/"+tag+"/"+name, func(t *testing.T) {
					objects := exported(t, name, tag, version)
					if err := submit(t.Context(), objects[1]); err != nil {
						t.Error(err)
					}
					// A worker's template has the same type as a control plane's kubeadmConfigSpec.
					for _, o := range objects {
						if o["kind"] == "KubeadmConfigTemplate" {
							overlay.Set(objects[1], overlay.Get[any](o, "spec", "template", "spec"), "spec", "kubeadmConfigSpec")
							if err := submit(t.Context(), objects[1]); err != nil {
								t.Errorf("the workers' template: %v", err)
							}
						}
					}
				})
			}
		}
		t.Run(version+"/unknown field", func(t *testing.T) {
			plane := exported(t, "rich", "v1.34.3", version)[1]
			overlay.Set(plane, true, "spec", "kubeadmConfigSpec", "noSuchField")
			if err := submit(t.Context(), plane); !strings.Contains(fmt.Sprint(err), "noSuchField") {
				t.Errorf("this test would not notice an unknown field: %v", err)
			}
		})
	}
}

func exported(t *testing.T, name, tag, version string) []overlay.Document {
	t.Helper()
	template := capi.Reference{Group: "infrastructure.cluster.x-k8s.io", Version: "v1beta1", Kind: "Metal3MachineTemplate", Name: "planes"}
	result, err := capi.Export(inventoryAt(t, name, tag), capi.Options{API: version, ControlPlanes: template})
	if err != nil {
		t.Fatal(err)
	}
	return result.Objects
}

// startAPIServer runs the lab cache's etcd and kube-apiserver on loopback until the test ends.
func startAPIServer(t *testing.T) rest.Interface {
	parts, folder := filepath.Join(cmp.Or(os.Getenv("LAB_CACHE"), "/var/cache/installer-lab"), "parts"), t.TempDir()
	start := func(program string, args ...string) {
		var log strings.Builder
		cmd := exec.CommandContext(t.Context(), filepath.Join(parts, program), args...)
		cmd.Stdout, cmd.Stderr = &log, &log
		if err := cmd.Start(); err != nil {
			t.Fatalf("%v: run tests/lab/lab build 1.31.4", err)
		}
		t.Cleanup(func() {
			if _ = cmd.Wait(); t.Failed() { // the test's context has killed it
				t.Logf("the end of %s's log:\n%s", program, log.String()[max(0, log.Len()-2000):])
			}
		})
	}
	clients, peers, server := "http://"+freeLoopbackAddress(t), "http://"+freeLoopbackAddress(t), freeLoopbackAddress(t)
	start("etcd-3.5/etcd", "--data-dir", filepath.Join(folder, "etcd"), "--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default="+peers, "--unsafe-no-fsync")

	key, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		t.Fatal(err)
	}
	const token = "only-for-this-test"
	keyFile := writeTemporary(t, string(key))
	_, port, _ := net.SplitHostPort(server)
	start("k8s-1.31.4/bin/kube-apiserver", "--etcd-servers", clients, "--cert-dir", folder, "--secure-port", port,
		"--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none",
		"--token-auth-file", writeTemporary(t, token+",admin,1,system:masters\n"), "--service-cluster-ip-range", "10.96.0.0/24",
		"--service-account-issuer", "https://localhost", "--service-account-key-file", keyFile, "--service-account-signing-key-file", keyFile)

	client, err := kubernetes.NewForConfig(&rest.Config{
		Host: "https://" + server, BearerToken: token, TLSClientConfig: rest.TLSClientConfig{Insecure: true}, QPS: -1, WarningHandler: rest.NoWarnings{},
	})
	if err != nil {
		t.Fatal(err)
	}
	awaitAnswer(t, client.RESTClient(), "/api/v1/namespaces/default")
	return client.RESTClient()
}

func awaitAnswer(t *testing.T, api rest.Interface, path string) {
	t.Helper()
	err := engine.Await(t.Context(), path, 3*time.Minute, func(ctx context.Context) error { return api.Get().AbsPath(path).Do(ctx).Error() })
	if err != nil {
		t.Fatal(err)
	}
}

func freeLoopbackAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}
