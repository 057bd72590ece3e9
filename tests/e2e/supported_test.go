//go:build e2e

package e2e

import "testing"

// TestUpgradeToSupported takes a cluster with Calico from an ended version to the default one. It starts
// with Debian's containerd, which the later versions cannot use.
func TestUpgradeToSupported(t *testing.T) {
	skipIfShort(t)
	t.Setenv("NETWORK", "calico")
	s := newScenario(t, "1.34.3", "all1", "all2", "all3")
	s.step("install", func(s *scenario) {
		inventory := s.read(inventoryFile)
		s.set("services.packages.associations.containerd.package_name", "[containerd, runc]")
		s.install()
		s.write(inventoryFile, inventory)
		s.wantText("the runtimes", s.runtimes(), "all1=containerd://1.7.")
		s.wantLocalMode(true)
		s.makeKeepsakes()
		s.create(s.manifest("web"))
		s.waitForDeployment("web")
	})
	s.step("upgrade", func(s *scenario) {
		requests := s.probeWeb()
		s.installer("upgrade", "--to", "v"+defaultVersion, "--yes")
		s.must(s.nodesReady(defaultVersion))
		requests.wantNoFailures()
	})
	s.step("intact", func(s *scenario) {
		s.wantHealthy(defaultVersion)
		s.wantKeepsakes()
		s.waitForDeployment("web")
		s.wantPolicyEnforced("all1", "all2")
		s.wantNoText("kubeadm-config", s.kubeadmConfig(), localModeGate)
		for _, host := range s.hosts() {
			s.wantText("the runtimes", s.runtimes(), host+"=containerd://2.")
			s.wantText("the etcd of "+host, s.on(host, "curl -fsS http://127.0.0.1:2381/metrics | grep ^etcd_cluster_version"), `"3.7"} 1`)
		}
	})
	s.step("etcd_keeps_its_peers", func(s *scenario) { // it would forget them at its third start
		s.on("all1", "crictl stop $(crictl ps -q --name '^etcd$')")
		s.awaitControlPlane()
		s.installer("certs", "renew", "--yes")
	})
	s.step("no_drift", func(s *scenario) {
		s.installer("plan", "--exit-code")
		s.installer("check")
	})
	backupSteps(s)
}

func (s *scenario) runtimes() string {
	s.Helper()
	return s.kubectl("get", "nodes", "-o", `jsonpath={range .items[*]}{.metadata.name}={.status.nodeInfo.containerRuntimeVersion} {end}`)
}
