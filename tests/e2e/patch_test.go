//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"
)

// TestPatchOS has a small update for every host, containerd for the nodes, and a kernel for the virtual machine.
func TestPatchOS(t *testing.T) {
	skipIfShort(t)
	const version = "1.31.4" // its nodes run Debian's containerd
	s := newScenario(t, version, "lb", "cp1", "cp2", "cp3", "w1", "vm1")
	s.step("install", func(s *scenario) {
		s.lab("updates", "off")
		s.install()
		s.create(s.manifest("web"))
		s.on("vm1", "apt-mark hold containerd") // a hold of the host's own, which also saves the emulator some time
		s.waitForDeployment("web")
		s.wantBackends("lb")
	})
	s.step("dry_run", func(s *scenario) {
		s.lab("updates", "on")
		before := s.patchStates()
		plan := s.installer("patch-os", "--dry-run").output()
		s.wantText("the plan", plan,
			"package hostname: "+repacked(before["lb"].hostname), "package containerd: "+repacked(before["w1"].containerd), "package lab-kernel: ")
		s.wantNoText("the plan", plan, "package haproxy")
		s.wantPatchStates(before)
	})
	s.step("patch", func(s *scenario) {
		before := s.patchStates()
		client, requests := s.startClient(), s.probeWeb()
		output := s.installer("patch-os", "--yes").output()
		s.must(s.nodesReady(version)) // with no cordon
		s.waitForDeployment("web")
		s.eventually(2*time.Minute, "a healthy cluster", func() error { return s.systemReady(version) })
		client.wantNoOutage()
		requests.wantNoFailures()
		for host, after := range s.patchStates() {
			s.wantPatched(host, before[host], after, s.find("the progress", output, `(?m)\b`+host+`: these packages have changed:\n((?: .*\n)+)`))
		}
		s.wantBackends("lb")
	})
	s.step("again", func(s *scenario) {
		before, nodes := s.patchStates(), s.hosts(controlPlane, worker)
		processes := s.processes(nodes...)
		s.wantNoText("the progress", s.installer("patch-os", "--yes").output(), "have changed")
		s.wantUnchanged(processes, s.processes(nodes...))
		s.wantPatchStates(before)
		s.installer("plan", "--exit-code")
	})
}

// patchState is what patch-os may change on a host.
type patchState struct{ boot, kernel, hostname, containerd string }

func (s *scenario) patchStates() map[string]patchState {
	s.Helper()
	states := map[string]patchState{}
	for _, host := range s.hosts() {
		const read = readBootID + `; uname -r; for name in hostname containerd; do echo "$(dpkg-query -W -f '${Version}' $name 2>/dev/null)"; done`
		lines := strings.Split(s.on(host, read), "\n")
		states[host] = patchState{lines[0], lines[1], lines[2], lines[3]}
	}
	return states
}

func (s *scenario) wantPatchStates(want map[string]patchState) {
	s.Helper()
	for host, state := range s.patchStates() {
		if state != want[host] {
			s.Errorf("%s has gone from %+v to %+v", host, want[host], state)
		}
	}
}

// repackedSuffix ends the version of the lab's updates.
const repackedSuffix = "+lab1"

func repacked(version string) string { return version + " to " + version + repackedSuffix }

// wantPatched compares a host, and what patch-os has reported of it, with the updates that it was offered.
func (s *scenario) wantPatched(host string, before, after patchState, report string) {
	s.Helper()
	want, reported := before, []string{"hostname " + repacked(before.hostname)}
	want.hostname += repackedSuffix
	switch host {
	case "lb":
	case "vm1":
		if after.boot == before.boot || after.kernel == before.kernel {
			s.Errorf("vm1 has not rebooted into a new kernel: it had %+v, and has %+v", before, after)
		}
		want.boot, want.kernel = after.boot, after.kernel
		reported = append(reported, "linux-image-"+after.kernel+" ")
	default:
		want.containerd += repackedSuffix
		reported = append(reported, "containerd "+repacked(before.containerd))
	}
	if after != want {
		s.Errorf("%s has %+v, want %+v", host, after, want)
	}
	s.wantText("the report of "+host, report, reported...)
}
