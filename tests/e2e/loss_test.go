//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"installer/internal/secretfile/gittest"
)

const (
	// The lab's mount for the kubelet becomes /data, so that the kubelet's folder and the volume share a disk.
	linkKubelet = `set -e; mkdir /data; mount --bind /var/lib/kubelet /data; umount /var/lib/kubelet; rmdir /var/lib/kubelet
		mkdir /data/kubelet /data/pv1; ln -s /data/kubelet /var/lib/kubelet`
	plantOthersData = `mkdir -p /var/lib/etcd/member; echo unrelated >/var/lib/etcd/member/db; echo paid >/data/pv1/orders`

	nightly = "nightly.tar.gz"
)

// TestNoDataLoss goes on after a failure, so that one run shows every case that a binary gets wrong.
func TestNoDataLoss(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "cp1", "w1")

	s.step("install", func(s *scenario) {
		gittest.In(s, s.dir)
		s.on("w1", linkKubelet)
		s.set("rbac.accounts", "[{name: reader, role: view}]")
		s.on("w1", plantOthersData)
		s.write("first-install.txt", fmt.Sprint(s.exitCode("install")))
		if s.read("first-install.txt") != "0" { // the other cases need a cluster all the same
			s.on("w1", "rm -r /var/lib/etcd")
			s.install()
		}
		s.create(s.manifest("volume"))
	})
	s.attempt("worker_with_another_etcd_joins", func(s *scenario) {
		s.wantSame("the exit code of the first install", s.read("first-install.txt"), "0")
	})
	s.attempt("thirdparties_original", wantOriginalsBack)
	s.attempt("git_add", func(s *scenario) {
		s.wantExit(0, "backup", "--output", nightly)
		s.wantExit(0, "check", "--report", "report.tar.gz")
		s.wantSame("what git stages", gittest.In(s, s.dir).Staged(), "cluster.yaml first-install.txt")
	})
	s.attempt("backup_to_stdout", func(s *scenario) {
		archive := s.lab("run", s.binary, "backup", "--output", "-") // not through the log
		s.write("piped.tar.gz", archive)
		s.wantExit(0, "restore", "--from", "piped.tar.gz", "--dry-run")
	})
	s.attempt("backup_under_another_name", func(s *scenario) {
		name := regexp.MustCompile(`(?m)^cluster_name:.*\n`)
		s.write("renamed.yaml", "cluster_name: other.example.com\n"+name.ReplaceAllString(s.read(inventoryFile), ""))
		s.wantExit(2, "backup", "-c", "renamed.yaml", "--output", "renamed.tar.gz")
	})
	s.attempt("restore", func(s *scenario) { s.wantOthersDataKept("restore", "--from", nightly, "--yes") })
	s.attempt("remove_node", func(s *scenario) {
		s.wantOthersDataKept("remove-node", "w1", "--yes")
		s.wantExit(0, "apply", "--yes")
	})
	s.attempt("reset", func(s *scenario) {
		s.makeLatecomer()
		s.wantOthersDataKept("reset", "--yes")
		s.wantSame("what is left on w1", s.on("w1", "ls -A /var/lib/kubelet/"), "")
		s.wantSame("what is left on cp1", s.on("cp1", "ls -A /var/lib/etcd"), "")
		s.backupOfReset()
	})

	s.step("install_a_namesake", func(s *scenario) {
		if t.Failed() { // the hosts may be in any state
			s.lab("wipe", "cp1", "w1")
		}
		s.install()
	})
	s.attempt("backup_over_a_namesakes", func(s *scenario) {
		s.write("copy.tar.gz", s.read(nightly))
		s.wantExit(2, "backup", "--output", "copy.tar.gz")
		if s.read("copy.tar.gz") != s.read(nightly) {
			s.Error("the other cluster's archive was replaced")
		}
	})
	s.attempt("restore_over_a_namesake", func(s *scenario) {
		const readCA = "cat /etc/kubernetes/pki/ca.crt"
		ca := s.on("cp1", readCA)
		s.wantExit(2, "restore", "--from", nightly, "--yes")
		s.wantSame("the CA", s.on("cp1", readCA), ca)
	})
	s.attempt("restore_the_backup_of_reset", func(s *scenario) {
		s.wantExit(0, "restore", "--from", s.backupOfReset(), "--yes", "--allow-data-loss")
		s.wantLatecomer(true)
	})
}

func wantOriginalsBack(s *scenario) {
	const entries = `  thirdparties:
    /opt/tools/tool: {source: "http://192.0.2.1:8080/release/v1.31.4/bin/linux/amd64/kubectl", nodes: [w1]}
    /opt/tools.tar.gz:
      source: http://192.0.2.1:8080/cri-tools/v1.34.0/crictl-v1.34.0-linux-amd64.tar.gz
      unpack: /opt/tools
      nodes: [w1]
`
	s.on("w1", "mkdir -p /opt/tools; cd /opt/tools; echo mine >tool; echo mine >crictl; chmod 640 tool crictl")
	s.write("tools.yaml", strings.Replace(s.read(inventoryFile), "  thirdparties:\n", entries, 1))
	s.wantExit(0, "apply", "-c", "tools.yaml", "--yes")
	s.must(os.Remove(filepath.Join(s.dir, "tools.yaml")))
	s.wantSame("the count of programs", s.on("w1", "find /opt/tools -type f -size +1M | wc -l"), "2\n")
	s.wantExit(0, "apply", "--yes")
	left := s.on("w1", `find /opt/tools* -type f -printf '%p %m %s\n' | sort`)
	s.wantSame("what is left", left, "/opt/tools/crictl 640 5\n/opt/tools/tool 640 5\n")
}

// wantOthersDataKept runs a command that wipes w1, while that has a volume mounted and an etcd that is not the cluster's.
func (s *scenario) wantOthersDataKept(args ...string) {
	s.Helper()
	s.eventually(2*time.Minute, "the volume to be mounted", func() error {
		_, err := s.tryOn("w1", "grep -q ' /data/kubelet/pods/.*local-volume/orders ' /proc/self/mountinfo")
		return err
	})
	s.on("w1", plantOthersData)
	s.wantExit(0, args...)
	s.wantSame("the volume's data", s.on("w1", "cat /data/pv1/orders || true"), "paid\n")
	s.wantSame("the other etcd's data", s.on("w1", "cat /var/lib/etcd/member/db || true"), "unrelated\n")
}

func (s *scenario) backupOfReset() string {
	s.Helper()
	found, err := filepath.Glob(filepath.Join(s.dir, ".installer/snapshots/*-before-reset-*.tar.gz"))
	if err != nil || len(found) != 1 {
		s.Fatalf("reset has left the backups %q (%v), want one", found, err)
	}
	return found[0]
}

func (s *scenario) exitCode(args ...string) int {
	s.Helper()
	r := s.startInstaller(args...)
	<-r.ended
	return r.cmd.ProcessState.ExitCode()
}

// wantExit runs the installer, and lets the step go on whatever comes of it.
func (s *scenario) wantExit(want int, args ...string) {
	s.Helper()
	if code := s.exitCode(args...); code != want {
		s.Errorf("installer %s: exit code %d, want %d", strings.Join(args, " "), code, want)
	}
}
