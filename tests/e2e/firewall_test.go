//go:build e2e

package e2e

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"time"
)

// portRule matches a firewall rule that names the port of the API server or of etcd. Kubernetes puts none in INPUT.
var portRule = regexp.MustCompile(`(?m)^.*\b(6443|2379)\b.*$`)

// sampleInput prints the time and the INPUT chain about three times a second, until its input ends.
const sampleInput = `while read -rt 0.3; (($? > 128)); do
	if rules=$(iptables -w -S INPUT); then printf 'sample %(%T)T\n%s\n' -1 "$rules"; fi
done`

// portRules returns a host's rules for those ports. A host with no iptables, such as a balancer, has none.
func (s *scenario) portRules(host string) []string {
	s.Helper()
	return portRule.FindAllString(s.on(host, "if command -v iptables >/dev/null; then iptables -w -S INPUT; fi"), -1)
}

func (s *scenario) wantNoPortRules() {
	s.Helper()
	for _, host := range s.hosts() {
		if rules := s.portRules(host); len(rules) > 0 {
			s.Errorf("the firewall of %s has:\n%s", host, strings.Join(rules, "\n"))
		}
	}
}

// wantFirewallsLeftAlone requires that no control plane has a rule for those ports while body runs, and no host after it.
func (s *scenario) wantFirewallsLeftAlone(body func()) {
	s.Helper()
	var samplers []func()
	for _, host := range s.hosts(controlPlane) {
		samplers = append(samplers, s.sampleFirewall(host))
	}
	body()
	for _, judge := range samplers {
		judge()
	}
	s.wantNoPortRules()
}

// sampleFirewall starts sampleInput on a host, and returns what stops it and judges its samples.
func (s *scenario) sampleFirewall(host string) (judge func()) {
	s.Helper()
	var out, stderr strings.Builder
	cmd := s.command(context.Background(), s.labScript(), "on", host, sampleInput)
	cmd.Stdout, cmd.Stderr = &out, &stderr
	in, err := cmd.StdinPipe()
	s.must(err)
	s.must(cmd.Start())
	started := time.Now()

	judge = sync.OnceFunc(func() {
		err := errors.Join(in.Close(), cmd.Wait())
		samples := strings.Split(out.String(), "sample ")[1:]
		var found []string
		for _, sample := range samples {
			at, _, _ := strings.Cut(sample, "\n")
			for _, rule := range portRule.FindAllString(sample, -1) {
				found = append(found, at+" "+rule)
			}
		}
		s.figure("firewall of %s: %d rules for the API's or etcd's port in %d samples", host, len(found), len(samples))
		if len(found) > 0 {
			s.Errorf("the firewall of %s had:\n%s", host, strings.Join(firstFew(found), "\n"))
		}
		if took := time.Since(started); err != nil || len(samples) < int(took/time.Second) {
			s.Errorf("the firewall of %s was sampled %d times in %s (%v): %.500s", host, len(samples), took.Round(time.Second), err, stderr.String())
		}
	})
	s.Cleanup(judge)
	return judge
}
