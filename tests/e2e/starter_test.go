//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

const (
	defaultVersion = "1.37.3"
	calicoVersion  = "v3.28.5"
)

// TestStarter does what a newcomer does first. Everything comes from the upstream sites, by their real names.
func TestStarter(t *testing.T) {
	s := newScenario(t, defaultVersion, "node-1", "node-2", "node-3")
	s.step("init", fillInStarter)
	s.step("install", func(s *scenario) {
		summary := s.installer("install").output()
		s.must(s.nodesReady(defaultVersion))
		s.wantText("the summary", summary, "https://"+s.address("node-1")+":6443", "kubeconfig", "get nodes")
		requests, err := os.ReadFile(filepath.Join(s.labDir(), "sites.log"))
		s.must(err)
		s.wantText("the sites' log", string(requests), "https://cdn.dl.k8s.io/release/v"+defaultVersion, "/containerd-static-2.",
			"https://registry.k8s.io/v2/kube-apiserver/", "https://registry-1.docker.io/v2/calico/node/")
	})
	s.step("calico", func(s *scenario) {
		s.wantHealthy(defaultVersion)
		s.wantSame("the Calico pods that are Ready", s.kubectl("get", "-n", "kube-system", "daemonset/calico-node", "-o", "jsonpath={.status.numberReady}"), "3")
		s.wantSame("the pool's encapsulation", s.kubectl("get", "ippools", "-o", "jsonpath={.items[*].spec['vxlanMode','ipipMode']}"), "Always Never")
		s.wantText("the tunnel", s.on("node-1", "ip link show vxlan.calico"), "mtu 1450")
	})
	s.step("network_policy", func(s *scenario) { s.wantPolicyEnforced("node-1", "node-2") })
	s.step("no_drift", func(s *scenario) { s.installer("plan", "--exit-code") })
	if !testing.Short() {
		addonSteps(s)
		badDaySteps(s)
	}
}

// badDaySteps try the rescues where every host is a control plane and a worker, and where Calico's plugin keeps its own copy of a token.
func badDaySteps(s *scenario) {
	for _, key := range []string{"service-account-key", "ca"} {
		s.step("rotate_"+key, func(s *scenario) {
			s.installer("rotate", key, "--yes")
			s.wantHealthy(defaultVersion)
		})
	}
	s.step("recover", func(s *scenario) {
		s.lab("stop", "node-1", "node-2")
		s.installer("etcd", "recover", "--yes", "--fenced", "node-1,node-2")
		s.write("kubeconfig", s.lab("run", s.binary, "kubeconfig")) // not through the log
		s.wantServer(s.address("node-3"))
		s.makeLatecomer()
		s.lab("up", "node-1", "node-2")
		time.Sleep(30 * time.Second) // for their API servers, which the survivor's haproxy must not use
		s.wantText("the survivor's own way to the API",
			s.on("node-3", "grep -c 'server .*:6443' "+haproxyConfig), "1")
		s.wantLatecomer(true)
		s.installer("apply", "--yes")
		s.wantHealthy(defaultVersion)
		s.wantLatecomer(true)
		s.installer("check")
	})
}

func (s *scenario) labDir() string { return strings.TrimSpace(s.lab("dir")) }

// fillInStarter adds a login, the lab's Calico version and what its hosts need. The addresses are the lab's already.
func fillInStarter(s *scenario) {
	s.must(os.Remove(filepath.Join(s.dir, inventoryFile)))
	s.installer("init")
	s.wantSame("the starter's version", s.version(), defaultVersion)
	s.set("node_defaults.username", "admin")
	s.set("node_defaults.keyfile", filepath.Join(s.labDir(), "id_ed25519"))
	s.set("node_defaults.known_hosts", filepath.Join(s.labDir(), "known_hosts"))
	s.set("plugins.calico.version", calicoVersion)
	settings := strings.TrimSuffix(s.lab(append([]string{"settings", defaultVersion}, s.hosts()...)...), "\n")
	s.editInventory(func(lines []string) []string {
		_, end := block(lines, 0, len(lines), "services:")
		return slices.Insert(lines, end, settings)
	})
}

// wantPolicyEnforced cuts a client off from a server on another node, then lets it through by its label.
func (s *scenario) wantPolicyEnforced(clientNode, serverNode string) {
	s.Helper()
	pods, policy := s.manifest("network", "CLIENT_NODE", clientNode, "SERVER_NODE", serverNode), s.manifest("policy")
	s.remove(pods + "---\n" + policy) // from a run that failed here
	s.create(pods)
	s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pod/client", "pod/server")
	fetch := "timeout 3 wget -qO- http://" + s.kubectl("get", "pod/server", "-o", "jsonpath={.status.podIP}") + ":8080"
	s.wantFromClient(fetch, "served")
	s.create(policy)
	s.eventually(time.Minute, "the policy to hold", func() error {
		out, err := s.tryKubectl("", append([]string{"exec", "client", "--"}, strings.Fields(fetch)...)...)
		if err == nil || !strings.Contains(err.Error(), "exit code 143") { // the timeout's
			return fmt.Errorf("the client got %q: %w", out, err)
		}
		return nil
	})
	s.kubectl("label", "pod/client", "trusted=yes")
	s.wantFromClient(fetch, "served")
	s.remove(pods + "---\n" + policy)
}
