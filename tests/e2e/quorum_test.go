//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// TestLostQuorum fills etcd, and then loses two of its three members in each way.
func TestLostQuorum(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "lb", "cp1", "cp2", "cp3", "w1")
	s.step("install", func(s *scenario) {
		s.set("services.kubeadm.etcd.local.extraArgs.quota-backend-bytes", `"33554432"`)
		s.install()
		s.makeKeepsakes()
		s.wantText("the refusal", s.startInstaller("etcd", "recover", "--yes").wait(2).output(), "has its quorum")
	})
	s.step("quota", fillEtcd)
	s.step("two_wiped", func(s *scenario) {
		containers := s.on("w1", listContainers)
		client := s.startClient()
		time.Sleep(5 * time.Second)
		s.lab("wipe", "cp1", "cp2")
		had := s.survivorsKeys("cp3")
		s.wantText("check", s.startInstaller("check").wait(1).output(), "installer etcd recover")
		s.installer("backup", "--output", "survivor.tar.gz")
		s.installer("backup", "verify", "survivor.tar.gz")
		s.wantText("the result", s.installer("etcd", "recover", "--yes").output(), "cp3 had, up to revision", "is missing")
		s.installer("etcd", "recover", "--yes")
		s.installer("apply", "--yes")
		client.report()
		s.wantKeys("cp1", had)
		// It may also have got pods of the wiped nodes.
		s.wantText("the containers of w1", s.on("w1", listContainers), strings.Fields(containers)...)
		s.wantRecovered()
	})
	s.step("two_cut_off", func(s *scenario) {
		s.lab("isolate", "cp2", "cp3")
		s.wantText("the refusal", s.startInstaller("etcd", "recover", "--yes").wait(2).output(), "--fenced cp2,cp3")
		s.lab("mend", "cp2", "cp3")
		s.wantRecovered()
	})
	s.step("two_switched_off", func(s *scenario) {
		s.lab("stop", "cp2", "cp3")
		s.on("cp1", "crictl stop --timeout 2 $(crictl ps -q --name '^etcd$')") // it then serves nobody, not even its status
		s.startInstaller("etcd", "recover", "--yes", "--fenced", "cp2").wait(2)
		s.installer("etcd", "recover", "--yes", "--fenced", "cp2,cp3")
		s.makeLatecomer()
		s.startInstaller("apply", "--yes").wait(1) // it cannot reach them, and must not make them backends again
		s.lab("stop", "lb")
		s.lab("up", "lb", "cp2", "cp3")
		s.eventually(3*time.Minute, "the old cluster", func() error {
			_, err := s.tryKubectl("", "get", "configmap/keepsake", "--server=https://"+s.address("cp2")+":6443")
			return err
		})
		s.wantText("check", s.startInstaller("check").wait(1).output(), "before the recovery")
		s.wantText("a backup of the old data", s.on("cp2", "! installer-backup 2>&1"), "its data is stale")
		run := s.startInstaller("apply", "--yes")
		for reads, ended := 0, false; !ended; reads++ {
			if _, err := s.tryKubectl("", "get", "configmap/latecomer"); err != nil && strings.Contains(err.Error(), "NotFound") {
				s.Fatalf("a client has reached the old data: %v", err)
			}
			select {
			case <-run.ended:
				s.figure("%d reads saw no old data", reads)
				ended = true
			case <-time.After(500 * time.Millisecond):
			}
		}
		run.wait(0)
		s.on("cp2", "test -d /var/lib/installer-set-aside/*/var/lib/etcd/member")
		s.wantLatecomer(true)
		s.wantRecovered()
	})
}

const listContainers = "crictl ps --all --quiet | sort"

func (s *scenario) wantRecovered() {
	s.Helper()
	s.wantHealthy(s.version())
	s.wantBackends("lb")
	s.wantKeepsakes()
	s.installer("plan", "--exit-code")
}

// survivorsKeys lists the ConfigMaps that a member has, with a read that needs no quorum.
func (s *scenario) survivorsKeys(host string) []string {
	s.Helper()
	return strings.Fields(s.on(host, `cd `+etcdPKI+` && crictl exec $(crictl ps -q --name '^etcd$') etcdctl --cacert $PWD/ca.crt `+
		`--cert $PWD/server.crt --key $PWD/server.key get /registry/configmaps/ --prefix --keys-only --consistency=s`))
}

func (s *scenario) wantKeys(host string, keys []string) {
	s.Helper()
	now := s.survivorsKeys(host)
	lost := slices.DeleteFunc(slices.Clone(keys), func(key string) bool {
		_, found := slices.BinarySearch(now, key)
		return found
	})
	s.figure("%d of %d earlier ConfigMaps are missing", len(lost), len(keys))
	if len(lost) > 0 || len(keys) == 0 {
		s.Errorf("missing: %v", firstFew(lost))
	}
}

func fillEtcd(s *scenario) {
	create := func(name string, size int) error {
		_, err := s.tryKubectl(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q, "labels": {"ballast": "yes"}},
			"data": {"text": %q}}`, name, strings.Repeat("x", size)), "create", "--validate=false", "-f", "-")
		return err
	}
	var full error
	for i := 0; full == nil && i < 100; i++ {
		full = create(fmt.Sprint("ballast-", i), 900_000)
	}
	s.wantText("the last write", fmt.Sprint(full), "database space exceeded")
	s.wantText("status", s.installer("status").output(), "NOSPACE", "installer etcd defrag")
	s.kubectl("delete", "configmaps", "-l", "ballast", "--wait=false")
	s.installer("etcd", "defrag", "--yes")
	s.must(create("after", 900_000))
	s.wantHealthy(s.version())

	client := s.startClient()
	s.installer("etcd", "defrag", "--yes")
	client.wantNoOutage()
}
