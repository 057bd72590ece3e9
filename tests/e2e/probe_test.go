//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"time"
)

// A probe is a running prober and what it has seen.
type probe struct {
	s    *scenario
	name string
	stop func()

	mu       sync.Mutex
	samples  []sample
	counting time.Time // samples that started earlier were the warm-up
}

// probeAPI reads an object, which takes etcd too, through the server that the kubeconfig names.
func (s *scenario) probeAPI() *probe {
	s.Helper()
	var config struct {
		Clusters []struct {
			Cluster struct {
				Server string
				CA     []byte `json:"certificate-authority-data"`
			}
		}
		Users []struct {
			User struct {
				Cert []byte `json:"client-certificate-data"`
				Key  []byte `json:"client-key-data"`
			}
		}
	}
	s.must(json.Unmarshal([]byte(s.kubectl("config", "view", "--raw", "--minify", "-o", "json")), &config))
	cluster, user := config.Clusters[0].Cluster, config.Users[0].User
	return s.probe("API reads", target{cluster.Server + "/api/v1/namespaces/default", cluster.CA, user.Cert, user.Key})
}

// probeWeb uses the Service's node port on a control plane. The client is outside the cluster and
// that node runs no replica, so draining any node leaves the path itself alone.
func (s *scenario) probeWeb() *probe {
	s.Helper()
	return s.probe("Service requests", target{URL: "http://" + s.nodes(controlPlane)[0].address + ":30080/"})
}

// probe returns once the target has answered, and counts from then on.
func (s *scenario) probe(name string, to target) *probe {
	s.Helper()
	self, err := os.Executable()
	s.must(err)
	cmd := s.command(context.Background(), s.labScript(), "run", self, proberFlag)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	s.must(err)
	out, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())

	p := &probe{s: s, name: name}
	var reading sync.WaitGroup
	reading.Go(func() {
		for decoder := json.NewDecoder(out); ; {
			var next sample
			if decoder.Decode(&next) != nil {
				return
			}
			p.record(next)
		}
	})
	p.stop = sync.OnceFunc(func() {
		closed := in.Close()
		reading.Wait()
		if err := errors.Join(closed, cmd.Wait()); err != nil {
			s.Errorf("the prober of %s: %v", name, err)
		}
	})
	s.Cleanup(p.stop)
	s.must(json.NewEncoder(in).Encode(to))
	p.answered(time.Now())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counting = time.Now()
	return p
}

// record logs the start of each run of failures at once, so that it shows among the installer's lines.
func (p *probe) record(next sample) {
	p.mu.Lock()
	defer p.mu.Unlock()
	recent := p.samples[max(0, len(p.samples)-10):]
	if next.Error != "" && !slices.ContainsFunc(recent, func(old sample) bool { return old.Error != "" }) {
		p.s.say("!! %s: %s connection, sent %s: %s", p.name, next.Client, next.Start.Format("15:04:05.000"), next.Error)
	}
	p.samples = append(p.samples, next)
}

// answered waits for the first success on a new connection opened after since, and returns when that was.
func (p *probe) answered(since time.Time) (at time.Time) {
	p.s.Helper()
	p.s.eventually(time.Minute, p.name, func() error {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, one := range p.samples {
			if one.Client == freshClient && one.Error == "" && one.Start.After(since) {
				at = one.End
				return nil
			}
		}
		return errors.New("no answer yet")
	})
	return at
}

// failures stops the probe, and counts.
func (p *probe) failures() (failed, total int) {
	p.stop()
	for _, one := range p.samples {
		if !one.Start.Before(p.counting) {
			if total++; one.Error != "" {
				failed++
			}
		}
	}
	return failed, total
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
				if failed++; failed <= 10 {
					p.s.Errorf("%s: %s connection, sent %s: %s", p.name, client, one.Start.Format("15:04:05.000"), one.Error)
				}
			}
		}
		p.s.figure("%s, %s connection: %d of %d failed, slowest %s", p.name, client, failed, total, slowest.Round(time.Millisecond))
		if total < expected*8/10 {
			p.s.Errorf("%s: only %d of about %d were sent", p.name, total, expected)
		}
	}
}
