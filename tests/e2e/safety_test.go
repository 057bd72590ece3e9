//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

const (
	// baselineFile is the inventory that the cluster was installed with.
	baselineFile  = "baseline.yaml"
	allowLoss     = "--allow-data-loss"
	kubeletConfig = "/var/lib/kubelet/config.yaml"
	// refusalTime ends a run that should have been refused, before it does more harm.
	refusalTime = 90 * time.Second
)

// TestSafeApply has changes that could lose data, or break a cluster and still exit 0. Each case starts from the
// installed inventory and returns to it. Those that would do the most harm come last.
func TestSafeApply(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "lb", "cp1", "cp2", "cp3", "w1", "w2")
	s.step("install", func(s *scenario) {
		s.skipIfInstalled()
		s.set("rbac.accounts", "[{name: veteran, role: view}]")
		s.set("files",
			"[{path: /etc/site, content: north, nodes: [w1]}, {path: /etc/motto, content: old, nodes: [w1]}]")
		s.install()
		s.openShop("[]")
		s.write(baselineFile, s.read(inventoryFile))
	})
	s.safetyCase("plan_marks", planMarksChanges)
	s.safetyCase("plan_shell", planShowsShellStep)
	s.safetyCase("plan_empty_dir", planCountsEmptyDirs)
	s.safetyCase("install_only_adds", installOnlyAdds)
	s.safetyCase("loss_by_reboot", func(s *scenario) { drainNeedsConsent(s, "reboot", "--yes", "w1") })
	s.safetyCase("loss_by_apply", applyNeedsConsent)
	s.safetyCase("stalled_drain", stalledDrainNamesCause)
	s.safetyCase("no_execute", noExecuteKeepsBudget)
	s.safetyCase("shell_time_limit", shellStepTimesOut)
	s.safetyCase("hook_time_limit", hookTimesOut)
	s.safetyCase("hook_corrected", correctedHookEndsHungOne)
	s.safetyCase("crash_loop", checkSeesCrashLoop)
	s.safetyCase("cpu_manager", cpuManagerDrains)
	s.safetyCase("serving_certificates", servingCertificatesAreApproved)
	s.safetyCase("eviction_threshold", impossibleThresholdIsUndone)
	s.safetyCase("balancer_refusal", balancerRefusalComesFirst)
	s.safetyCase("anonymous_auth", anonymousAuthWorksOrIsRefused)
	s.safetyCase("encryption", encryptionComesAndGoes)
	s.safetyCase("etcd_prefix_patch", func(s *scenario) {
		etcdPrefixIsRefused(s, "services.kubeadm_patches.apiServer", "[{patch: {etcd-prefix: /other}, nodes: [cp3]}]")
	})
	s.safetyCase("etcd_prefix_flag", func(s *scenario) {
		etcdPrefixIsRefused(s, "services.kubeadm.apiServer.extraArgs.etcd-prefix", "/other")
	})
}

func (s *scenario) skipIfInstalled() {
	if _, err := os.Stat(filepath.Join(s.dir, baselineFile)); err == nil {
		s.Skip("the kept lab has its cluster")
	}
}

// subtest runs a part whose failure does not end the chain, and reports whether it passed.
func (s *scenario) subtest(name string, body func(s *scenario)) bool {
	return s.Run(name, func(t *testing.T) {
		inner := *s
		inner.T = t
		inner.say("== %s", t.Name())
		body(&inner)
	})
}

// safetyCase runs a case on a cluster that serves. A case that passes has undone its own changes.
func (s *scenario) safetyCase(name string, body func(s *scenario)) {
	s.subtest(name, func(s *scenario) {
		s.write(inventoryFile, s.read(baselineFile))
		s.Cleanup(func() {
			s.write(inventoryFile, s.read(baselineFile))
			if s.Failed() {
				s.repair()
			}
		})
		s.wantServing("a cluster fit to start this case on")
		body(s)
	})
}

// repair applies the inventory after a failure, for the sake of what follows. It may not succeed.
func (s *scenario) repair() {
	const limit = 8 * time.Minute
	s.say("repairing the cluster")
	if r := s.startInstaller("apply", "--yes"); r.exitWithin(limit) == 2 && strings.Contains(r.output(), allowLoss) {
		s.startInstaller("apply", "--yes", allowLoss).exitWithin(limit)
	}
}

// revert requires that the installed inventory applies again.
func (s *scenario) revert() facts {
	s.Helper()
	s.write(inventoryFile, s.read(baselineFile))
	s.installer("apply", "--yes")
	return s.wantServing("the cluster to serve with its first inventory")
}

// exitWithin returns a command's exit code. One that takes too long is a failure, is killed, and gives -1.
func (r *run) exitWithin(limit time.Duration) int {
	r.s.Helper()
	select {
	case <-r.ended:
	case <-time.After(limit):
		r.s.Errorf("%s still runs after %s", r.name, limit)
		r.kill()
	}
	return r.cmd.ProcessState.ExitCode()
}

// wantNothingDone requires that body changes no file, daemon, pod or Node.
func (s *scenario) wantNothingDone(body func()) {
	s.Helper()
	state := func() []string {
		const specs = `jsonpath={range .items[*]}{.metadata.name} {.spec} {.metadata.labels}{"\n"}{end}`
		return append(s.podIdentities("-A"), strings.Split(s.kubectl("get", "nodes", "-o", specs), "\n")...)
	}
	before := state()
	s.wantUntouched(body)
	s.wantUnchanged(before, state())
}

// wantRefusal requires exit code 2 with nothing changed, and returns the output.
func (s *scenario) wantRefusal(args ...string) (output string) {
	s.Helper()
	s.wantNothingDone(func() {
		r := s.startInstaller(args...)
		if code := r.exitWithin(refusalTime); code != 2 {
			s.Errorf("%s: exit code %d, want 2", r.name, code)
		}
		output = r.output()
	})
	return output
}

func (s *scenario) wantMatch(what, text, pattern string) {
	s.Helper()
	if !regexp.MustCompile(pattern).MatchString(text) {
		s.Errorf("%s does not match %s:\n%s", what, pattern, text)
	}
}

// saveFile copies a file on each host, and returns what puts it back where it differs and then runs a command there.
func (s *scenario) saveFile(path, then string, hosts ...string) (putBack func()) {
	s.Helper()
	saved := "/root/saved-" + filepath.Base(path)
	for _, host := range hosts {
		s.on(host, "cp "+path+" "+saved)
	}
	return func() {
		for _, host := range hosts {
			s.on(host, "cmp -s "+saved+" "+path+" || { cat "+saved+" >"+path+" && "+then+"; }")
		}
	}
}

// onFailure fixes by hand what a failed case may have left beyond the reach of apply.
func (s *scenario) onFailure(fix func()) {
	s.Cleanup(func() {
		if s.Failed() {
			fix()
		}
	})
}
