//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"installer/tests/e2e/outage"
)

// shownFailures is how many failures of one kind are printed.
const shownFailures = 20

// An apiClient is a running client-go client, and what it has seen.
type apiClient struct {
	s       *scenario
	stop    func()
	started time.Time

	mu     sync.Mutex
	events []outage.Event
}

// startClient reads, writes and watches through the server that the kubeconfig names, and returns once that has answered.
// It follows etcd's leader on the inventory's control planes, of which the first must have joined already.
func (s *scenario) startClient() *apiClient {
	s.Helper()
	return s.startClientWith("kubeconfig")
}

func (s *scenario) startClientWith(kubeconfig string) *apiClient {
	s.Helper()
	self, err := os.Executable()
	s.must(err)
	return s.startClientBy([]string{"run", self}, kubeconfig)
}

// startClientBy is given the lab's command that runs the test binary.
func (s *scenario) startClientBy(lab []string, kubeconfig string) *apiClient {
	s.Helper()
	planes := s.nodes(controlPlane)
	pki := func(name string) []byte { return []byte(s.on(planes[0].name, "cat "+etcdPKI+"/"+name)) }
	config := outage.Config{
		Kubeconfig: kubeconfig,
		Namespace:  fmt.Sprint("client-", time.Now().Unix()),
		Etcd:       outage.Etcd{CA: pki("ca.crt"), Cert: pki("healthcheck-client.crt"), Key: pki("healthcheck-client.key")},
	}
	for _, n := range planes {
		config.Etcd.URLs = append(config.Etcd.URLs, "https://"+net.JoinHostPort(n.address, "2379"))
	}
	s.kubectl("create", "namespace", config.Namespace)

	c := &apiClient{s: s}
	c.stop = startChildBy(s, lab, clientFlag, config, c.record)
	c.started = c.answered(time.Now())
	return c
}

// record logs each leader change and the start of each run of failures at once, so that they show among the installer's lines.
func (c *apiClient) record(next outage.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	failed := func(event outage.Event) bool { return event.Call != nil && event.Call.Error != "" }
	if failed(next) && !slices.ContainsFunc(c.events[max(0, len(c.events)-10):], failed) {
		c.s.say("!! API client: %s", next.Call)
	}
	if change := next.LeaderChange; change != nil {
		c.s.say("!! etcd elected the leader of term %d between %s and %s", change.Term, change.After.Format(timeMilli), change.Before.Format(timeMilli))
	}
	c.events = append(c.events, next)
}

// answered waits for the first success of a call made after since, and returns when that was.
func (c *apiClient) answered(since time.Time) (at time.Time) {
	c.s.Helper()
	c.s.eventually(time.Minute, "the API client", func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, event := range c.events {
			if call := event.Call; call != nil && call.Error == "" && call.Start.After(since) {
				at = call.End
				return nil
			}
		}
		return errors.New("no answer yet")
	})
	return at
}

// report stops the client and prints its figures.
func (c *apiClient) report() outage.Tally {
	c.s.Helper()
	c.stop()
	tally := outage.Count(c.events)
	c.s.figure("API client: %d of %d calls failed, %d requests were repeated, slowest call %s",
		len(tally.Failed), tally.Calls, tally.Repeats, tally.Slowest.Round(time.Millisecond))
	c.s.figure("API client: %d more calls failed while etcd's leader moved, in %d leader changes", len(tally.FailedByLeaderChange), len(tally.LeaderChanges))
	for _, call := range firstFew(tally.FailedByLeaderChange) {
		c.s.say("while etcd's leader moved: %s", call)
	}
	if audit := tally.Audit; audit != nil {
		c.s.figure("API client: of %d acknowledged writes, %d are lost and %d were not delivered by the watch, which listed again %d times",
			audit.Acknowledged, len(audit.Lost), len(audit.Undelivered), audit.Relists)
	}
	return tally
}

// wantWritesKept stops the client. Each write that the API acknowledged must be in the cluster, and have come through the watch.
func (c *apiClient) wantWritesKept() outage.Tally {
	c.s.Helper()
	tally := c.report()
	switch audit := tally.Audit; {
	case audit == nil:
		c.s.Error("API client: it did not audit its writes")
	case len(audit.Lost)+len(audit.Undelivered) > 0:
		c.s.Errorf("API client: lost writes: %v; not delivered by the watch: %v", firstFew(audit.Lost), firstFew(audit.Undelivered))
	}
	return tally
}

// wantNoOutage is wantWritesKept, and lets no call fail unless etcd's leader moved under it.
func (c *apiClient) wantNoOutage() {
	c.s.Helper()
	expected := int(time.Since(c.started) / outage.Interval)
	tally := c.wantWritesKept()
	for _, call := range firstFew(tally.Failed) {
		c.s.Errorf("API client: %s", call)
	}
	if tally.Calls < expected*8/10 {
		c.s.Errorf("API client: only %d of about %d calls were made", tally.Calls, expected)
	}
}

func firstFew[T any](all []T) []T { return all[:min(len(all), shownFailures)] }
