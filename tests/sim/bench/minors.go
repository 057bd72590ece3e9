package main

import (
	"fmt"
	"time"

	"installer/tests/sim/bench/cases"
)

// minors compares one upgrade across three minors with an upgrade to each in turn.
func (b bench) minors() error {
	if !b.wanted[minors] {
		return nil
	}
	// These are the patches that the simulated mirror calls stable, so both ways pass through the same ones.
	hops := []string{cases.NewVersion, "v1.32.4", "v1.33.4"}
	fmt.Printf("\nFrom %s, %d hosts with set times, in one upgrade:\n", cases.OldVersion, b.hosts)
	atOnce, err := b.upgrades(hops[len(hops)-1])
	if err != nil {
		return err
	}
	fmt.Println("In single hops:")
	inTurn, err := b.upgrades(hops...)
	if err == nil {
		fmt.Printf("One upgrade takes %.2f of the %.0f s of three single hops; target: 0.45\n",
			float64(atOnce)/float64(inTurn), inTurn.Seconds())
	}
	return err
}

// upgrades takes a new cluster to each version in turn, and returns the time of that without the install.
func (b bench) upgrades(versions ...string) (total time.Duration, err error) {
	s, err := b.newSite(b.hosts, false, "")
	if err != nil {
		return 0, err
	}
	defer s.Close()
	if _, err := s.run("install"); err != nil {
		return 0, err
	}
	s.SetTimes(setTimes())
	for _, version := range versions {
		run, err := s.run("upgrade", "--yes", "--to", version, "--trace", version+".trace.json")
		if err == nil {
			err = s.audit(version)
		}
		if err != nil {
			return 0, err
		}
		fmt.Printf("  to %s: %s\n", version, run)
		total += run.wall
	}
	return total, nil
}
