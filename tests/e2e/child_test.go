//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"testing"

	"installer/tests/e2e/outage"
)

// A child is this test binary, started again inside the lab's network with one of these flags.
// It reads its settings from its input, then prints what it sees until the input ends.
const (
	proberFlag = "-prober"
	clientFlag = "-client"
)

func TestMain(m *testing.M) {
	var err error
	switch os.Args[len(os.Args)-1] {
	case proberFlag:
		err = runChild(runProber)
	case clientFlag:
		err = runChild(outage.Run)
	default:
		m.Run()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runChild[Settings, Event any](run func(Settings, <-chan struct{}, func(Event)) error) error {
	var settings Settings
	if err := json.NewDecoder(os.Stdin).Decode(&settings); err != nil {
		return err
	}
	stop := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(stop)
	}()
	return run(settings, stop, func(event Event) {
		_ = json.NewEncoder(os.Stdout).Encode(event) // the reader notices missing events
	})
}

// startChild gives each of a child's events to record. Its stop returns after the last one.
func startChild[Event any](s *scenario, flag string, settings any, record func(Event)) (stop func()) {
	s.Helper()
	self, err := os.Executable()
	s.must(err)
	return startChildBy(s, []string{"run", self}, flag, settings, record)
}

// startChildBy is given the lab's command that runs the test binary.
func startChildBy[Event any](s *scenario, lab []string, flag string, settings any, record func(Event)) (stop func()) {
	s.Helper()
	cmd := s.command(context.Background(), s.labScript(), append(lab, flag)...)
	cmd.Stderr = &stream{s: s}
	in, err := cmd.StdinPipe()
	s.must(err)
	out, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())

	var reading sync.WaitGroup
	reading.Go(func() {
		for decoder := json.NewDecoder(out); ; {
			var next Event
			if decoder.Decode(&next) != nil {
				return
			}
			record(next)
		}
	})
	stop = sync.OnceFunc(func() {
		closed := in.Close()
		reading.Wait()
		if err := errors.Join(closed, cmd.Wait()); err != nil {
			s.Errorf("the test binary with %s: %v", flag, err)
		}
	})
	s.Cleanup(stop)
	s.must(json.NewEncoder(in).Encode(settings))
	return stop
}
