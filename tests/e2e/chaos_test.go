//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// TestChaos kills the installer, cuts links and cuts power during install, upgrade and apply. SEED and FAULTS choose how.
func TestChaos(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.30.3", "lb", "cp1", "cp2", "cp3", "w1")
	seed, faults := s.setting("SEED", 1), s.setting("FAULTS", 21)
	c := newChaos(seed)
	s.step("install", func(s *scenario) {
		c.disturb(s, faults/3, 15*time.Second, "install")
		s.makeKeepsakes()
		s.write("ca.crt", s.on("cp1", "cat "+authorityFile))
		s.wantConverged()
	})
	s.step("upgrade", func(s *scenario) {
		client := s.startClient()
		c.disturb(s, 2*faults/3, 45*time.Second, "upgrade", "--to", "v1.31", "--yes")
		s.wantConverged()
		client.wantWritesKept()
	})
	s.step("apply", func(s *scenario) {
		s.lab("up", "w2")
		s.addNode("w2", worker)
		for round := 2; round == 2 || c.total < faults; round++ {
			s.set("services.kubeadm.apiServer.extraArgs.event-ttl", fmt.Sprint(round, "h"))
			c.disturb(s, faults, 15*time.Second, "apply", "--yes")
			s.wantConverged()
		}
	})
	c.report(s, seed)
}

func newChaos(seed int) *chaos {
	return &chaos{random: rand.New(rand.NewPCG(uint64(seed), 0)), counts: map[string]int{}}
}

func (c *chaos) report(s *scenario, seed int) {
	s.figure("seed %d: %d faults %v; %d more reruns while a host was coming back", seed, c.total, c.counts, c.early)
}

const authorityFile = "/etc/kubernetes/pki/ca.crt"

type chaos struct {
	random  *rand.Rand
	counts  map[string]int
	total   int
	strikes int      // faults other than the kills that follow one
	early   int      // reruns that failed with no new fault
	off     []string // hosts that must stay switched off
}

// setting reads a number from the environment.
func (s *scenario) setting(name string, usual int) int {
	value, err := strconv.Atoi(cmp.Or(os.Getenv(name), strconv.Itoa(usual)))
	s.must(err)
	return value
}

// disturb runs a command until it succeeds, with a fault in each run until there have been enough.
func (c *chaos) disturb(s *scenario, enough int, within time.Duration, args ...string) {
	for unprovoked := 0; ; {
		run := s.startInstaller(args...)
		struck := false
		if c.total < enough {
			select {
			case <-run.ended:
			case <-time.After(2*time.Second + time.Duration(c.random.Int64N(int64(within)))):
				c.strike(s, run, args[0])
				struck, unprovoked = true, 0
			}
		}
		// A run may ride a fault out. It is left to do so for a while, and then killed, which is one more.
		if struck && c.total < enough {
			select {
			case <-run.ended:
			case <-time.After(time.Duration(c.random.Int64N(int64(within)))):
				c.count(s, args[0], "kill", "the installer")
				run.kill()
			}
		}
		<-run.ended
		if run.cmd.ProcessState.Success() {
			return
		}
		if !struck {
			c.early++
			if unprovoked++; unprovoked > 5 {
				s.Fatalf("%s does not converge", run.name)
			}
			time.Sleep(10 * time.Second) // a command may refuse at once while a host is coming back
		}
	}
}

// strike causes one fault, and ends it. The kinds take turns, so that each comes up.
func (c *chaos) strike(s *scenario, run *run, command string) {
	hosts := slices.DeleteFunc(s.hosts(), func(host string) bool { return slices.Contains(c.off, host) })
	host := hosts[c.random.IntN(len(hosts))]
	c.strikes++
	switch kind := []string{"power", "link", "kill"}[c.strikes%3]; kind {
	case "kill":
		c.count(s, command, kind, "the installer")
		run.kill()
	case "link":
		c.count(s, command, kind, host)
		s.lab("cut", host)
		time.Sleep(time.Duration(5+c.random.IntN(30)) * time.Second) // some cuts outlast a connection, and some do not
		s.lab("mend", host)
	case "power":
		c.count(s, command, kind, host)
		s.lab("stop", host)
		s.lab("up", host)
	}
}

func (c *chaos) count(s *scenario, command, kind, victim string) {
	c.total++
	c.counts[kind]++
	s.say("!! fault %d, during %s: %s: %s", c.total, command, kind, victim)
}

// wantConverged requires one healthy cluster with its data, and nothing left over from the interrupted runs.
func (s *scenario) wantConverged() {
	s.Helper()
	s.wantHealthy(s.version()) // no cordon, and exactly our etcd members
	s.wantBackends("lb")
	s.wantKeepsakes()
	for _, host := range s.hosts(controlPlane, worker) {
		s.wantSame("the CA of "+host, s.on(host, "cat "+authorityFile), s.read("ca.crt"))
	}
	tokens := s.kubectl("get", "secrets", "-n", "kube-system", "--field-selector=type=bootstrap.kubernetes.io/token", "-o", "name")
	s.wantSame("the list of join tokens", strings.TrimSpace(tokens), "")
	s.installer("plan", "--exit-code")
}
