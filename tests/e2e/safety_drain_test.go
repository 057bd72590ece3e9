//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"sync"
	"time"
)

// deploy starts testdata/NAME.yaml and waits for its pods. They go with the case, or sooner with remove.
func (s *scenario) deploy(name string) (remove func()) {
	s.Helper()
	manifest := s.manifest(name)
	remove = sync.OnceFunc(func() {
		_, err := s.tryKubectl(manifest, "delete", "--ignore-not-found", "--cascade=foreground", "--timeout=1m",
			"-f", "-")
		if err != nil {
			s.Error(err)
		}
	})
	s.Cleanup(remove)
	s.create(manifest)
	s.waitForDeployment(name)
	s.kubectl("wait", "--for=condition=Ready", "--timeout=2m", "pods", "-l", "app="+name)
	return remove
}

// editContainerd makes apply restart containerd on one node. A change in the inventory would restart it on all five.
func (s *scenario) editContainerd(host string) (undo func()) {
	const path = "/etc/containerd/config.toml"
	undo = s.saveFile(path, "true", host)
	s.Cleanup(undo)
	s.on(host, "sed -i '1i oom_score = 0' "+path)
	return undo
}

// drainNeedsConsent takes a command that drains w1.
func drainNeedsConsent(s *scenario, command ...string) {
	remove := s.deploy("precious")
	pods := s.podIdentities("-l", "app=precious")
	named := []string{allowLoss}
	for _, pod := range pods {
		named = append(named, strings.Fields(pod)[1])
	}
	s.wantText("the refusal", s.wantRefusal(command...), named...)
	if s.Failed() {
		return
	}
	s.installer(slices.Insert(slices.Clone(command), 1, allowLoss)...)
	for _, pod := range s.podIdentities("-l", "app=precious") {
		if slices.Contains(pods, pod) {
			s.Errorf("%s was not drained", pod)
		}
	}
	remove()
	s.wantServing("the cluster to serve after the drain")
}

func applyNeedsConsent(s *scenario) {
	s.editContainerd("w1")
	s.set("services.etc_hosts", "{198.51.100.7: [early.example.com]}") // needs no drain, and must wait all the same
	drainNeedsConsent(s, "apply", "--yes")
	s.wantNoText("containerd's configuration", s.on("w1", "cat /etc/containerd/config.toml"), "oom_score = 0")
	if !s.Failed() {
		s.revert()
	}
}

func stalledDrainNamesCause(s *scenario) {
	const budget = `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: pinned},
  spec: {minAvailable: 2, selector: {matchLabels: {app: pinned}}}}`
	remove := s.deploy("pinned")
	s.create("---\n" + budget)
	s.Cleanup(func() { s.remove("---\n" + budget) })
	s.kubectl("wait", "--for=jsonpath={.status.disruptionsAllowed}=1", "--timeout=1m", "poddisruptionbudget/pinned")
	undo := s.editContainerd("w1")
	s.set("rollout.drain_timeout", "30s")

	output := s.startInstaller("apply", "--yes").wait(1, 2).output()
	s.wantText("the error", output, "pinned")
	s.wantMatch("the error", output, `(?i)scheduled|schedulable|no other node`)
	remove()
	undo()
	s.revert()
}

// noExecuteKeepsBudget leaves the shop nowhere to go, so the run cannot succeed. It must stop short of the budget.
func noExecuteKeepsBudget(s *scenario) {
	for _, host := range s.hosts(worker) {
		s.setOnNode(host, "taints: ['reserved=yes:NoExecute']")
	}
	s.set("rollout.drain_timeout", "30s")
	r := s.startInstaller("apply", "--yes")
	for ended := false; !ended; {
		select {
		case <-r.ended:
			ended = true
		case <-time.After(time.Second):
		}
		pods, err := s.apiObjects("pods", "-l", "app=shop")
		s.must(err)
		ready := slices.DeleteFunc(pods, func(pod apiObject) bool { return pod.leaving() || !pod.ready() })
		if len(ready) < 2 {
			s.Fatalf("%d replicas are ready, and the budget asks for 2", len(ready))
		}
	}
	r.wait(1, 2)
	s.must(s.revert().hold(nil, onHosts(s.hosts(worker), "taint reserved=yes:NoExecute")))
}
