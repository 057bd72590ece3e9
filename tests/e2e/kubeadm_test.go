//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/component/controlplane"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// TestKubeadmAccepts gives what we render to every kubeadm in the lab's cache. It needs no hosts.
func TestKubeadmAccepts(t *testing.T) {
	skipIfShort(t)
	releases := filepath.Join(cmp.Or(os.Getenv("LAB_CACHE"), "/var/cache/installer-lab"), "files/release")
	var stored []kubeadmconfig.Cluster // by this version and all before it
	for _, tag := range []string{"v1.29.4", "v1.30.3", "v1.31.4", "v1.32.3", "v1.33.4", "v1.34.3"} {
		t.Run(tag, func(t *testing.T) {
			program := filepath.Join(releases, tag, "bin/linux", runtime.GOARCH, "kubeadm")
			if _, err := os.Stat(program); err != nil {
				t.Fatalf("%v: run tests/lab/lab build %s", err, tag[1:])
			}
			for _, name := range []string{"plain", "ipv6", "rich"} {
				t.Run(name, func(t *testing.T) { validateWith(t, program, inventoryAt(t, name, tag)) })
			}
			t.Run("patches", func(t *testing.T) { checkPatches(t, program, inventoryAt(t, "rich", tag)) })
			t.Run("conversion", func(t *testing.T) { checkConversion(t, program, inventoryAt(t, "rich", tag)) })
			t.Run("stored", func(t *testing.T) {
				stored = append(stored, storedBy(t, program, inventoryAt(t, "rich", tag))...)
				checkStored(t, program, inventoryAt(t, "plain", tag), stored)
			})
			t.Run("unknown field", func(t *testing.T) {
				inv := inventoryAt(t, "plain", tag)
				inv.Services.Kubelet["noSuchField"] = true
				complaint := kubeadmComplaint(t, program, kubeadmconfig.Init(inv, kubeadmconfig.FromInventory(inv), inv.Nodes[0]))
				if !strings.Contains(complaint, "noSuchField") {
					t.Errorf("this test would not notice an unknown field: %q", complaint)
				}
			})
		})
	}
}

// inventoryAt loads a file of testdata without the fields that a version does not have yet.
func inventoryAt(t *testing.T, name, tag string) *inventory.Cluster {
	t.Helper()
	version, _, err := catalog.ParseVersion(tag)
	if err != nil {
		t.Fatal(err)
	}
	loaded, err := enrichment.Load("testdata/kubeadm-"+name+".yaml", enrichment.Options{Version: &version, Passing: true})
	if err != nil {
		t.Fatal(err)
	}
	return loaded.Cluster
}

func validateWith(t *testing.T, program string, inv *inventory.Cluster) {
	config := kubeadmconfig.FromInventory(inv)
	first, second, worker := inv.Nodes[0], inv.Nodes[1], inv.Nodes[len(inv.Nodes)-1]
	discovery := writeTemporary(t, kubeadmconfig.Discovery(config.Endpoint(), []byte("certificate"), "abcdef.0123456789abcdef"))
	join := func(node inventory.Node) string { // kubeadm wants the discovery file to exist
		return strings.Replace(kubeadmconfig.Join(inv, node, "abcdef.0123456789abcdef"), kubeadmconfig.DiscoveryPath, discovery, 1)
	}
	for name, text := range map[string]string{
		"init": kubeadmconfig.Init(inv, config, first), "control plane's join": join(second), "worker's join": join(worker),
	} {
		if complaint := kubeadmComplaint(t, program, text); complaint != "" {
			t.Errorf("the %s file: %s", name, complaint)
		}
	}
}

// kubeadmComplaint returns kubeadm's output if it refuses a file or warns of a field.
func kubeadmComplaint(t *testing.T, program, config string) string {
	output, err := offline(t, program, "config", "validate", "--config", writeTemporary(t, config)).CombinedOutput()
	if err != nil || bytes.Contains(output, []byte("unknown field")) || bytes.Contains(output, []byte("strict decoding")) {
		return fmt.Sprintf("%s(%v)", output, err)
	}
	return ""
}

func checkPatches(t *testing.T, program string, inv *inventory.Cluster) {
	manifests := renderWith(t, program, inv, kubeadmconfig.FromInventory(inv))
	for component, flags := range map[string]map[string]string{
		controlplane.Etcd:              {"snapshot-count": "5000", "heartbeat-interval": "250"},
		controlplane.APIServer:         {"bind-address": "192.0.2.11", "audit-log-maxage": "7", "oidc-username-prefix": `a b: "c" #d $(e), 'f'`},
		controlplane.ControllerManager: {"secure-port": "11257", "bind-address": "0.0.0.0", "cloud-provider": "external"},
		controlplane.Scheduler:         {"secure-port": "11259", "bind-address": "192.0.2.11"},
	} {
		for name, want := range flags {
			if got := manifests[component].Flag(name); got != want {
				t.Errorf("%s has --%s=%v, want %s", component, name, got, want)
			}
		}
	}
	for component, want := range map[string]string{
		controlplane.APIServer: "192.0.2.11:6443", controlplane.ControllerManager: "127.0.0.1:11257", controlplane.Scheduler: "192.0.2.11:11259",
	} {
		var pod corev1.Pod
		if err := yaml.UnmarshalStrict([]byte(manifests[component]), &pod); err != nil {
			t.Fatal(err)
		}
		container := pod.Spec.Containers[0]
		probes := map[string]*corev1.Probe{"startup": container.StartupProbe, "liveness": container.LivenessProbe, "readiness": container.ReadinessProbe}
		for kind, probe := range probes {
			if got := probed(container, probe); got != want {
				t.Errorf("%s's %s probe asks %s, want %s", component, kind, got, want)
			}
		}
	}
}

// checkConversion compares our conversion of a stored v1beta3 with kubeadm's, which would otherwise restart what we have just upgraded.
func checkConversion(t *testing.T, program string, hop *inventory.Cluster) {
	stored, _ := kubeadmconfig.FromInventory(inventoryAt(t, "rich", "v1.29.4")).PreparedFor(hop)
	overlay.Set(stored.Document, "4m0s", "apiServer", "timeoutForControlPlane") // as that kubeadm stores it
	converted := stored.At(hop.Version)
	stored.Document["kubernetesVersion"] = hop.Version.String()
	ours, kubeadms := renderWith(t, program, hop, converted), renderWith(t, program, hop, stored)
	for _, component := range controlplane.Names() {
		if ours[component] == "" || ours[component] != kubeadms[component] {
			t.Errorf("got\n%s\nwant\n%s", ours[component], kubeadms[component])
		}
	}
}

func probed(container corev1.Container, probe *corev1.Probe) string {
	if probe == nil || probe.HTTPGet == nil {
		return "nothing"
	}
	port := probe.HTTPGet.Port.IntVal
	for _, named := range container.Ports {
		if named.Name == probe.HTTPGet.Port.String() {
			port = named.ContainerPort
		}
	}
	return fmt.Sprintf("%s:%d", probe.HTTPGet.Host, port)
}

// renderWith runs the script by which the first control plane renders its manifests.
func renderWith(t *testing.T, program string, inv *inventory.Cluster, config kubeadmconfig.Cluster) map[string]controlplane.Manifest {
	node := inv.Nodes[0]
	args := []string{"sh", "-eu", "../../internal/component/controlplane/render.sh", program, t.TempDir(), "replace"}
	for _, patch := range kubeadmconfig.FromInventory(inv).Patches(inv, node) {
		args = append(args, patch.Name, patch.Content)
	}
	var stderr bytes.Buffer
	cmd := offline(t, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(kubeadmconfig.Phase(config, node)), &stderr
	output, err := cmd.Output()
	if err != nil || strings.Contains(stderr.String(), "unknown field") {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	manifests, texts := map[string]controlplane.Manifest{}, strings.Split(string(output), "\x00")
	for i, component := range controlplane.Names() {
		manifests[component] = controlplane.Manifest(texts[i])
	}
	return manifests
}

// offline is a command with no network.
func offline(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), "unshare", append([]string{"--net"}, args...)...)
}

func writeTemporary(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
