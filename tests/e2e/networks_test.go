//go:build e2e

package e2e

import "testing"

// TestCloudNetwork runs on a bridge that drops what hosts send from addresses that are not their own.
func TestCloudNetwork(t *testing.T) {
	skipIfShort(t)
	t.Setenv("NETWORK", "calico")
	s := newScenario(t, defaultVersion, "lb1", "lb2", "cp1", "w1")
	s.step("vip_refused", func(s *scenario) {
		s.lab("filter", "on")
		s.wantText("the refusal", s.startInstaller("install").wait(1, 2).output(), vip, "drop")
		s.wantSame("the static Pods", s.on("cp1", "find /etc/kubernetes -name '*.yaml' -path '*/manifests/*' 2>/dev/null || true"), "")
	})
	s.step("one_balancer", func(s *scenario) {
		s.write(inventoryFile, s.lab("inventory", defaultVersion, "lb1", "cp1", "w1"))
		s.install()
		s.wantHealthy(defaultVersion)
	})
	s.step("unwrapped_packets", func(s *scenario) {
		s.Setenv("NETWORK", "routed")
		s.freshHosts(defaultVersion, "cp1", "w1")
		s.lab("filter", "on")
		for range 2 { // the second run finds every node Ready
			s.wantText("the error", s.startInstaller("install").wait(1).output(), "pod", "drop")
		}
		s.lab("filter", "off")
		s.install()
	})
}

func TestFlannel(t *testing.T) { wantTunnel(t, "flannel") }

func TestCilium(t *testing.T) { wantTunnel(t, "cilium") }

func wantTunnel(t *testing.T, network string) {
	skipIfShort(t)
	t.Setenv("NETWORK", network)
	s := newScenario(t, defaultVersion, "cp1", "w1")
	s.step("install", func(s *scenario) {
		s.lab("filter", "on") // only the tunnel gets through
		s.install()
		s.wantHealthy(defaultVersion)
		s.installer("plan", "--exit-code")
	})
}
