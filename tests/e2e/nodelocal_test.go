//go:build e2e

package e2e

import (
	"os"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"
)

const (
	// These are on the worker.
	clientProgram, clientKubeconfig = "/root/client", "/root/client.conf"

	longestOutage = 15 * time.Second
)

// TestNodeLocal runs on a bridge that would drop a VIP's packets. Its client is on the worker, and uses that host's haproxy.
func TestNodeLocal(t *testing.T) {
	skipIfShort(t)
	t.Setenv("NETWORK", "calico") // routed cannot cross that bridge
	s := newScenario(t, "1.30.3", "cp1", "cp2", "cp3", "w1")
	s.step("install", func(s *scenario) {
		s.lab("filter", "on")
		s.set("services.loadbalancer.mode", "node-local")
		s.install()
		s.wantServer(s.address("cp1"))
		s.wantText("the worker's kubeconfig", s.on("w1", "grep server: /etc/kubernetes/kubelet.conf"), ".example.com:6444")
		s.wantLocalBackends()
		s.installer("plan", "--exit-code")
	})
	s.step("workload", func(s *scenario) {
		s.wantHealthy("1.30.3")
		s.makeKeepsakes()
		s.placeClient("w1")
	})
	s.step("upgrade", func(s *scenario) {
		client := s.startClientBy([]string{"on", "w1", clientProgram}, clientKubeconfig)
		s.installer("upgrade", "--to", "v1.31.4", "--yes")
		client.wantNoOutage()
		s.wantHealthy("1.31.4")
		s.wantKeepsakes()
		s.wantLocalBackends()
	})
	s.step("power_cut", func(s *scenario) {
		client := s.startClientBy([]string{"on", "w1", clientProgram}, clientKubeconfig)
		victim := s.busiestControlPlane("w1")
		s.lab("cut", victim) // first, or the kernel that it shares would close its connections
		cut := time.Now()
		s.lab("stop", victim)
		time.Sleep(3 * longestOutage)

		first, steady := client.answered(cut).Sub(cut), client.steadyFrom(cut).Sub(cut)
		s.figure("%s lost power: a call succeeded after %s, and every call sent after %s did",
			victim, first.Round(100*time.Millisecond), steady.Round(100*time.Millisecond))
		if max(first, steady) > longestOutage {
			s.Errorf("calls must succeed again within %s", longestOutage)
		}
		client.wantWritesKept()
		s.lab("up", victim)
	})
	s.step("healthy", func(s *scenario) {
		s.wantHealthy("1.31.4")
		s.wantLocalBackends()
		s.installer("check")
	})
}

func (s *scenario) wantLocalBackends() {
	s.Helper()
	for _, host := range s.hosts() {
		s.wantBackends(host)
	}
}

// placeClient copies this test binary to a host, with a kubeconfig that names the cluster's own endpoint.
func (s *scenario) placeClient(host string) {
	s.Helper()
	self, err := os.Executable()
	s.must(err)
	program, err := os.ReadFile(self)
	s.must(err)
	for path, content := range map[string]string{
		clientProgram: string(program), clientKubeconfig: s.on("cp1", "cat /etc/kubernetes/admin.conf"),
	} {
		_, err := s.tryLab(content, "on", host, "cat >"+path+" && chmod 700 "+path)
		s.must(err)
	}
}

var upstream = regexp.MustCompile(`(\S+):6443\s[^\n]*\n[^\n]*\bdata_segs_out:(\d+)`)

// busiestControlPlane returns the one that has the host's most used connection, which is the client's.
func (s *scenario) busiestControlPlane(host string) string {
	s.Helper()
	count := func() map[string]int {
		segments := map[string]int{}
		for _, match := range upstream.FindAllStringSubmatch(s.on(host, "ss -Htin state established dport = :6443 | sed 's/$/ /'"), -1) {
			sent, _ := strconv.Atoi(match[2])
			segments[match[1]] += sent
		}
		return segments
	}
	before := count()
	time.Sleep(5 * time.Second)
	after := count()
	sent := func(n node) int { return after[n.address] - before[n.address] }
	busiest := slices.MaxFunc(s.nodes(controlPlane), func(a, b node) int { return sent(a) - sent(b) })
	if sent(busiest) < 40 { // the client makes 50 calls in that time
		s.Fatalf("no connection of %s is the client's: %v, then %v", host, before, after)
	}
	return busiest.name
}

// steadyFrom returns when the last call that failed was sent, or since if that is later.
func (c *apiClient) steadyFrom(since time.Time) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, event := range c.events {
		if call := event.Call; call != nil && call.Error != "" && call.Start.After(since) {
			since = call.Start
		}
	}
	return since
}
