//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"time"
)

const (
	// hang waits for a child, so that ending the shell alone is not enough.
	hang      = `sleep 86400 & echo $! >/run/hung.pid; wait`
	stillHung = `test -s /run/hung.pid && test -e /proc/$(cat /run/hung.pid)`
	endHang   = `if ` + stillHung + `; then kill $(cat /run/hung.pid); fi; rm -f /run/hung.pid`
	// joinTime covers the preparation of a new host, and its join.
	joinTime = 4 * time.Minute
)

// addSpareWorker lists w3, since hooks run only on a node that joins or is upgraded. It is switched off after the case.
func (s *scenario) addSpareWorker() {
	s.lab("up", "w3")
	s.addNode("w3", worker)
	s.Cleanup(func() {
		s.on("w3", endHang)
		if s.kubectl("get", "node/w3", "--ignore-not-found", "-o", "name") != "" {
			s.installer("remove-node", "--yes", "w3")
		}
		s.lab("stop", "w3")
		if !s.Failed() {
			s.revert()
		}
	})
}

// wantHangEnded requires that the hanging command has run on the host, and runs no more.
func (s *scenario) wantHangEnded(host string, limit time.Duration) {
	s.Helper()
	s.on(host, "test -s /run/hung.pid")
	s.eventually(limit, "the hung command to end", func() error {
		if s.on(host, stillHung+" && echo hung || true") != "" {
			return errors.New("it still runs")
		}
		return nil
	})
}

func (s *scenario) wantTimeLimit(host string) {
	s.Helper()
	r := s.startInstaller("apply", "--yes")
	r.exitWithin(joinTime)
	s.wantMatch("the error", r.wait(1).output(), `(?i)within 5s|time limit|timed out`)
	s.wantHangEnded(host, 15*time.Second)
}

func shellStepTimesOut(s *scenario) {
	s.Cleanup(func() { s.on("w1", endHang) })
	s.setShellPlugin(fmt.Sprintf("command: %q, timeout: 5s", hang))
	s.wantTimeLimit("w1")
	s.revert()
}

func hookTimesOut(s *scenario) {
	s.addSpareWorker()
	s.set("hooks", fmt.Sprintf("{timeout: 5s, pre_kubeadm: [%q]}", hang))
	s.wantTimeLimit("w3")
}

func correctedHookEndsHungOne(s *scenario) {
	s.addSpareWorker()
	s.set("hooks", fmt.Sprintf("{pre_kubeadm: [%q]}", hang))
	first := s.startInstaller("apply", "--yes")
	first.watch("w3", "until test -s /run/hung.pid; do sleep 0.5; done")
	first.kill()

	s.set("hooks", "{pre_kubeadm: [touch /run/corrected]}")
	second := s.startInstaller("apply", "--yes")
	s.wantHangEnded("w3", refusalTime)
	second.exitWithin(joinTime)
	second.wait(0)
	s.on("w3", "test -e /run/corrected")
	s.must(s.nodesReady(s.version()))
}
