//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// firstRelease is the commit of the oldest installer whose clusters, unfinished runs and backups must stay usable.
const firstRelease = "ae08d83f4aece5222549156088eaa4bec4b7790d"

// TestFromFirstRelease gives today's binary a cluster whose upgrade the first release left half done, and that release's backup.
func TestFromFirstRelease(t *testing.T) {
	skipIfShort(t)
	const archive = "backup.tar.gz"
	s := newScenario(t, oldRelease, "lb", "cp1", "cp2", "cp3", "w1")
	s.step("old_install", func(s *scenario) {
		s.useFirstRelease()
		s.unset("downloads.containerd") // its schema lacks both, and these versions run the system's containerd
		s.unset("downloads.runc")
		s.installer("validate")
		s.install()
		s.makeKeepsakes()
	})
	s.step("old_backup", func(s *scenario) {
		s.useFirstRelease()
		s.installer("backup", "--output", archive)
		s.makeLatecomer()
	})
	s.step("old_upgrade_killed", func(s *scenario) {
		s.useFirstRelease()
		finished, interrupted := s.startInstaller("upgrade", "--to", "v"+newRelease, "--yes").killAtSecondControlPlane(oldRelease)
		s.write("finished.txt", finished)
		s.write("interrupted.txt", interrupted)
		s.plantLeftoverRules(interrupted)
	})
	s.attempt("dry_run", dryRunOmitsFinishedWork)
	s.step("upgrade", func(s *scenario) {
		s.installer("upgrade", "--yes")
		s.must(s.nodesReady(newRelease))
		s.wantSame("the inventory's version", s.version(), newRelease)
		s.wantNoPortRules()
		s.wantBackends("lb")
		s.wantHealthy(newRelease)
		s.wantKeepsakes()
		s.wantLatecomer(true)
	})
	s.attempt("apply", func(s *scenario) {
		s.installer("apply", "--yes")
		s.installer("plan", "--exit-code")
	})
	s.step("restore", func(s *scenario) {
		s.installer("restore", "--from", archive, "--yes")
		s.wantSame("the inventory's version", s.version(), oldRelease)
		s.wantHealthy(oldRelease)
		s.wantBackends("lb")
		s.wantKeepsakes()
		s.wantLatecomer(false)
	})
}

// useFirstRelease makes this step run the binary that FIRST_RELEASE names, or else one that is built once from the repository's history.
func (s *scenario) useFirstRelease() {
	s.Helper()
	if named := os.Getenv("FIRST_RELEASE"); named != "" {
		if s.binary = named; !filepath.IsAbs(named) {
			s.binary = filepath.Join(s.root, named)
		}
		return
	}
	s.binary = filepath.Join(s.cache, "parts", "installer-"+firstRelease[:7])
	if _, err := os.Stat(s.binary); err == nil {
		return
	}
	source := s.TempDir()
	archive, unfinished := filepath.Join(source, "source.tar"), s.binary+".new"
	s.start("git archive (a shallow clone lacks the commit)", "git", "-C", s.root, "archive", "--output", archive, firstRelease).wait(0)
	s.start("unpack the source", "tar", "-C", source, "-xf", archive).wait(0)
	s.start("go build", "env", "CGO_ENABLED=0", "go", "build", "-C", source, "-buildvcs=false", "-o", unfinished, "./cmd/installer").wait(0)
	s.must(os.Rename(unfinished, s.binary))
}

// plantLeftoverRules adds the two rules that the first release kept while an API server stopped, and left behind if its script was killed.
// They close the API's port to other hosts, while checks from the host itself pass.
func (s *scenario) plantLeftoverRules(host string) {
	s.Helper()
	insert := "iptables -w 5 -I INPUT ! -i lo -d " + s.address(host) + " -p tcp --dport 6443 "
	s.on(host, insert+"--syn -j REJECT --reject-with tcp-reset && "+insert+"--tcp-flags PSH PSH -j DROP")
	s.wantLeftoverRules(host)
}

func (s *scenario) wantLeftoverRules(host string) {
	s.Helper()
	s.wantText("the firewall of "+host, strings.Join(s.portRules(host), "\n"), "-j REJECT", "-j DROP")
}

func dryRunOmitsFinishedWork(s *scenario) {
	const to = " v" + newRelease
	s.wantText("the dry run", s.installer("upgrade", "--dry-run").stdout.String(), "Upgrade from v"+oldRelease+" to"+to)
	var plan planDocument
	s.must(json.Unmarshal([]byte(s.installer("upgrade", "--dry-run", "-o", "json").stdout.String()), &plan))
	s.wantLeftoverRules(s.read("interrupted.txt")) // a dry run changes nothing

	listed := map[string][]string{}
	for _, step := range plan.Steps {
		if len(step.Changes) > 0 || step.Outcome == "pending" {
			listed[step.Name] = append(listed[step.Name], step.Host)
		}
		for _, change := range step.Changes {
			if change.Name == "static Pods" {
				listed[change.Name] = append(listed[change.Name], step.Host)
			}
		}
	}
	unfinished := slices.DeleteFunc(s.hosts(controlPlane), func(host string) bool { return host == s.read("finished.txt") })
	s.wantSame("the list of static Pods to upgrade", sorted(listed["static Pods"]), sorted(unfinished))
	s.wantSame("the list of control planes to upgrade", sorted(listed["control plane"+to]), sorted(s.hosts(controlPlane)))
	s.wantSame("the list of workers to upgrade", sorted(listed["kubelet"+to]), sorted(s.hosts(worker)))
	for _, finished := range []string{"stage" + to, "snapshot before" + to} {
		if hosts, found := listed[finished]; found {
			s.Errorf("the dry run lists %q, which is finished, for %q", finished, hosts)
		}
	}
}
