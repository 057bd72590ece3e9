//go:build e2e

package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	clientapi "k8s.io/client-go/tools/clientcmd/api"
)

// TestChaosRescue is TestChaos for the commands of a bad day, under a writer. SEED also chooses the key to rotate.
func TestChaosRescue(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "lb", "cp1", "cp2", "cp3", "w1")
	seed, faults := s.setting("SEED", 1), s.setting("FAULTS", 20)
	c := newChaos(seed)
	s.step("install", func(s *scenario) {
		s.set("services.encryption_at_rest", "true")
		s.set("rbac", "{accounts: [{name: operator, role: cluster-admin}]}")
		s.install()
		s.makeKeepsakes()
	})
	// written runs commands under a client, and requires this client's acknowledged writes and all earlier ones.
	written := func(s *scenario, commands func()) {
		earlier := s.survivorsKeys("cp1")
		client := s.startClientWith(s.writeKubeconfig("writer.conf", func(server *clientapi.Cluster, user *clientapi.AuthInfo) {
			// One of its two logins outlives any rotation.
			server.CertificateAuthorityData, server.InsecureSkipTLSVerify, user.Token = nil, true, s.accountToken()
		}))
		commands()
		s.write("ca.crt", s.on("cp1", "cat "+authorityFile))
		s.wantConverged()
		client.wantWritesKept()
		s.wantKeys("cp1", earlier)
	}
	s.step("defrag_and_rotate", func(s *scenario) {
		written(s, func() {
			c.disturb(s, faults/10, 4*time.Second, "etcd", "defrag", "--yes")
			key := []string{"ca", "service-account-key", "encryption-key"}[(seed+2)%3]
			c.disturb(s, faults/2, 30*time.Second, "rotate", key, "--yes")
		})
	})
	s.step("recover", func(s *scenario) {
		written(s, func() {
			planes := s.hosts(controlPlane)
			c.off = slices.Delete(planes, seed%3, seed%3+1)
			s.lab(append([]string{"stop"}, c.off...)...)
			c.disturb(s, faults*7/10, 8*time.Second, "etcd", "recover", "--yes", "--fenced", strings.Join(c.off, ","))
			s.lab(append([]string{"up"}, c.off...)...)
			c.off = nil
			c.disturb(s, faults*8/10, 20*time.Second, "apply", "--yes")
		})
	})
	s.step("restore", func(s *scenario) {
		earlier := s.survivorsKeys("cp1")
		s.installer("backup", "--output", "backup.tar.gz")
		for first := true; first || c.total < faults; first = false {
			c.disturb(s, faults, 25*time.Second, "restore", "--from", "backup.tar.gz", "--yes")
		}
		s.wantConverged()
		s.wantKeys("cp1", earlier)
	})
	c.report(s, seed)
}
