//go:build e2e

package e2e

import "testing"

// TestCanaryGoesBack has an upgrade's canary fail in its soak, after its containerd has moved from 1.7 to 2.
func TestCanaryGoesBack(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.34.3", "cp1", "w1", "w2")
	s.step("install", func(s *scenario) {
		s.set("services.kubeadm_patches.kubelet", "[{groups: [worker], patch: {cpuManagerPolicy: static, kubeReserved: {cpu: 100m}}}]")
		inventory := s.read(inventoryFile)
		s.set("services.packages.associations.containerd.package_name", "[containerd, runc]")
		s.install()
		s.write(inventoryFile, inventory)
		s.create(s.manifest("fussy"))
		s.kubectl("rollout", "status", "daemonset/fussy", "--timeout=2m")
	})
	s.step("staging", func(s *scenario) {
		running := s.processes(s.hosts()...)
		s.installer("upgrade", "--to", "v1.35.12", "--stop-after", "staging", "--yes")
		s.wantUnchanged(running, s.processes(s.hosts()...))
		s.wantText("the status", s.installer("status").output(), "v1.35.12 is staged")
		s.wantText("the plan", s.installer("plan").output(), "v1.35.12 is staged")
	})
	s.step("failed_soak", func(s *scenario) {
		const look = `sha256sum /usr/bin/kube{let,adm,ctl} /proc/$(pidof kubelet)/exe /proc/$(pidof containerd)/exe /var/lib/kubelet/*.{yaml,env} \
			/var/lib/kubelet/cpu_manager_state /etc/containerd/config.toml | cut -c -64; ls /usr/local/{bin,sbin} /etc/systemd/system`
		before := s.on("w1", look)
		s.set("rollout", "{soak: 1m, gates: [{command: mkdir /run/passes-once, groups: [worker], timeout: 4s}]}")
		defer s.unset("rollout")
		s.wantText("the error", s.startInstaller("upgrade", "--to", "v1.35.12", "--yes").wait(1).output(),
			"the canary w1 has failed during the soak", "w1 was put back as it was")
		s.wantSame("what w1 runs", s.on("w1", look), before)
		s.wantKubelets("1.35.12 1.34.3 1.34.3")
		s.wantText("the runtimes", s.runtimes(), "cp1=containerd://2.", "w1=containerd://1.7.", "w2=containerd://1.7.")
		s.kubectl("rollout", "status", "daemonset/fussy", "--timeout=2m")
		s.wantPodNetwork("w1", "w2")
	})
	s.step("canary", func(s *scenario) {
		s.installer("upgrade", "--stop-after", "canary", "--yes")
		s.wantKubelets("1.35.12 1.35.12 1.34.3")
	})
	s.step("rest", func(s *scenario) {
		s.wantNoText("the plan", s.installer("upgrade", "--yes").output(), "canary")
		s.wantHealthy("1.35.12")
		s.wantText("the runtimes", s.runtimes(), "w1=containerd://2.", "w2=containerd://2.")
		s.installer("plan", "--exit-code")
	})
	s.step("packages", func(s *scenario) {
		s.setOnNode("w2", "pool: tools")
		s.set("pools.tools.services.packages", "{install: [socat]}")
		s.wantNoText("the plan", s.installer("apply", "--yes").output(), "drain")
		s.set("pools.tools.services.packages", "{remove: [socat]}")
		s.wantText("the plan", s.installer("apply", "--yes").output(), "1 node drained")
		s.wantSame("socat on w2", s.on("w2", "command -v socat || true"), "")
		s.must(s.nodesReady("1.35.12"))
	})
}
