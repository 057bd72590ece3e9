//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// manifest reads testdata/NAME.yaml, replacing each old text with the new one after it.
func (s *scenario) manifest(name string, oldNew ...string) string {
	data, err := os.ReadFile(filepath.Join("testdata", name+".yaml"))
	s.must(err)
	if !strings.Contains(s.read(inventoryFile), "mirror_registry") {
		oldNew = append(oldNew, "192.0.2.1:5000/busybox", "busybox")
	}
	return strings.NewReplacer(oldNew...).Replace(string(data))
}

func (s *scenario) create(manifest string) {
	s.Helper()
	// Validation would download the whole OpenAPI document; the server checks the objects anyway.
	_, err := s.tryKubectl(manifest, "apply", "--server-side", "--validate=false", "-f", "-")
	s.must(err)
}

func (s *scenario) remove(manifest string) {
	s.Helper()
	_, err := s.tryKubectl(manifest, "delete", "--ignore-not-found", "--timeout=2m", "-f", "-")
	s.must(err)
}

func (s *scenario) waitForDeployment(name string) {
	s.Helper()
	s.kubectl("rollout", "status", "deployment/"+name, "--timeout=3m")
}

// wantPodNetwork starts a pod on each of two nodes. One must resolve the other's Service, and reach it through that and directly.
func (s *scenario) wantPodNetwork(clientNode, serverNode string) {
	s.Helper()
	manifest := s.manifest("network", "CLIENT_NODE", clientNode, "SERVER_NODE", serverNode)
	s.remove(manifest) // from a run that failed here
	s.create(manifest)
	s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/client", "pod/server")
	serviceIP := s.kubectl("get", "service/server", "-o", "jsonpath={.spec.clusterIP}")
	podIP := s.kubectl("get", "pod/server", "-o", "jsonpath={.status.podIP}")
	s.wantFromClient("nslookup server.default.svc.cluster.local", serviceIP)
	s.wantFromClient("wget -qO- http://"+net.JoinHostPort(serviceIP, "80"), "served")
	s.wantFromClient("wget -qO- http://"+net.JoinHostPort(podIP, "8080"), "served")
	s.remove(manifest) // pods with no controller would stop a drain
}

// wantFromClient waits until a command in the client pod prints a text.
func (s *scenario) wantFromClient(command, want string) {
	s.Helper()
	s.eventually(time.Minute, command, func() error {
		out, err := s.tryKubectl("", append([]string{"exec", "client", "--", "timeout", "10"}, strings.Fields(command)...)...)
		if err == nil && !strings.Contains(out, want) {
			return fmt.Errorf("want %s in %q", want, out)
		}
		return err
	})
}

// makeKeepsakes creates objects and notes their identity and content in the working folder.
func (s *scenario) makeKeepsakes() {
	s.Helper()
	s.create(s.manifest("keepsakes"))
	s.waitForDeployment("keepsake")
	s.write("keepsakes.txt", s.keepsakes())
}

func (s *scenario) keepsakes() string {
	s.Helper()
	return s.kubectl("get", "configmap/keepsake", "secret/keepsake", "deployment/keepsake", "-o",
		`jsonpath={range .items[*]}{.kind} {.metadata.uid} {.data} {.spec.replicas} {.spec.template.spec.containers[*].command}{"\n"}{end}`)
}

func (s *scenario) wantKeepsakes() {
	s.Helper()
	s.wantSame("what was made at the start", s.keepsakes(), s.read("keepsakes.txt"))
	s.waitForDeployment("keepsake")
}

// makeLatecomer creates an object that a restore must take away.
func (s *scenario) makeLatecomer() {
	s.Helper()
	s.create("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: latecomer}\n")
}

func (s *scenario) wantLatecomer(want bool) {
	s.Helper()
	if exists := s.kubectl("get", "configmap/latecomer", "--ignore-not-found", "-o", "name") != ""; exists != want {
		s.Errorf("the object made after the backup exists: %t, want %t", exists, want)
	}
}
