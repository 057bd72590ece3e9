//go:build e2e

package e2e

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// A probe is a running prober of a Service, and what it has seen.
type probe struct {
	s    *scenario
	stop func()

	mu       sync.Mutex
	samples  []sample
	counting time.Time // samples that started earlier were the warm-up
}

// probeWeb returns once the Service has answered, and counts from then on. It uses the node port on a control plane.
// The client is outside the cluster and that node runs no replica, so draining any node leaves the path itself alone.
func (s *scenario) probeWeb() *probe {
	s.Helper()
	p := &probe{s: s}
	p.stop = startChild(s, proberFlag, "http://"+s.nodes(controlPlane)[0].address+":30080/", p.record)
	s.eventually(time.Minute, "the Service", func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		if !slices.ContainsFunc(p.samples, func(one sample) bool { return one.Client == freshClient && one.Error == "" }) {
			return errors.New("no answer yet")
		}
		p.counting = time.Now()
		return nil
	})
	return p
}

// record logs the start of each run of failures at once, so that it shows among the installer's lines.
func (p *probe) record(next sample) {
	p.mu.Lock()
	defer p.mu.Unlock()
	recent := p.samples[max(0, len(p.samples)-10):]
	if next.Error != "" && !slices.ContainsFunc(recent, func(old sample) bool { return old.Error != "" }) {
		p.s.say("!! Service requests: %s connection, sent %s: %s", next.Client, next.Start.Format(timeMilli), next.Error)
	}
	p.samples = append(p.samples, next)
}

// wantNoFailures stops the probe and judges it.
func (p *probe) wantNoFailures() {
	p.s.Helper()
	expected := int(time.Since(p.counting) / probeInterval / 2)
	p.stop()
	for _, client := range []string{freshClient, keepAliveClient} {
		var total, failed int
		var slowest time.Duration
		for _, one := range p.samples {
			if one.Client != client || one.Start.Before(p.counting) {
				continue
			}
			total++
			slowest = max(slowest, one.End.Sub(one.Start))
			if one.Error != "" {
				if failed++; failed <= shownFailures {
					p.s.Errorf("Service requests: %s connection, sent %s: %s", client, one.Start.Format(timeMilli), one.Error)
				}
			}
		}
		p.s.figure("Service requests, %s connection: %d of %d failed, slowest %s", client, failed, total, slowest.Round(time.Millisecond))
		if total < expected*8/10 {
			p.s.Errorf("Service requests: only %d of about %d were sent", total, expected)
		}
	}
}
