package main

import (
	"fmt"
	"time"

	"installer/tests/sim/bench/cases"
)

// paths compares an install and an upgrade, on hosts that take the set times, with their critical paths.
func (b bench) paths() error {
	if !b.wanted[installPath] && !b.wanted[upgradePath] {
		return nil
	}
	s, err := b.newSite(b.hosts, false, "")
	if err != nil {
		return err
	}
	defer s.Close()
	if b.wanted[installPath] {
		err = s.path(cases.OldVersion, installBound(), "install")
	} else {
		_, err = s.run("install")
	}
	if err != nil || !b.wanted[upgradePath] {
		return err
	}
	return s.path(cases.NewVersion, upgradeBound(s.workers), "upgrade", "--yes", "--to", cases.NewVersion)
}

func (s *site) path(version string, bound time.Duration, args ...string) error {
	s.SetTimes(setTimes())
	trace := args[0] + ".trace.json"
	run, err := s.run(append(args, "--trace", trace)...)
	if err == nil {
		err = s.audit(version)
	}
	if err != nil {
		return err
	}
	trips, err := s.tripsOnCriticalPath(trace)
	if err != nil {
		return err
	}
	path := bound + time.Duration(trips)*roundTrip
	fmt.Printf("\n%s, %d hosts with set times: %s\n", args[0], len(s.names), run)
	fmt.Printf("  %.2f of the critical path, which is %s of set times and %d round trips; target: 1.2\n",
		float64(run.wall)/float64(path), bound, trips)
	fmt.Printf("  %.2f of the set times alone\n", float64(run.wall)/float64(bound))
	return nil
}
