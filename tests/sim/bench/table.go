package main

import (
	"fmt"

	"installer/tests/sim/bench/cases"
)

const (
	fewHosts = 5
	// With it there is a key to rotate.
	encrypted = "  encryption_at_rest: true\n"
)

func (b bench) offlineCommands() error {
	if err := b.table(fewHosts, b.hosts, true); err != nil {
		return err
	}
	return b.table(b.hosts, 10*b.hosts, true)
}

func (b bench) clusterCommands() error { return b.table(fewHosts, b.hosts, false) }

// table takes a small site and a large one through the cases. Hosts take no set times, so the cost is the installer's.
func (b bench) table(few, many int, offline bool) error {
	due := b.due(offline)
	if len(due) == 0 {
		return nil
	}
	var sites [2]*site
	for i, hosts := range []int{few, many} {
		s, err := b.newSite(hosts, offline, encrypted)
		if err != nil {
			return err
		}
		defer s.Close()
		sites[i] = s
	}
	const columns = "%-26s | %22s | %22s | %20s\n"
	fmt.Printf("\n"+columns, "", fmt.Sprint(few, " hosts"), fmt.Sprint(many, " hosts"), "large / small")
	fmt.Printf(columns, "command", " time, s  CPU, s    MB", " time, s  CPU, s    MB", "time    CPU memory")
	for _, c := range due {
		var runs [2]sample
		for i, s := range sites {
			var err error
			if runs[i], err = s.measure(c); err != nil {
				return fmt.Errorf("%d hosts: %w", len(s.names), err)
			}
		}
		if b.wanted[c.Command] {
			fmt.Printf(columns, c.Command, runs[0].cells(), runs[1].cells(), ratios(runs[0], runs[1]))
		}
	}
	return nil
}

// measure returns the median of several runs, where a command can be repeated.
func (s *site) measure(c cases.Case) (sample, error) {
	if c.Prepare != nil {
		c.Prepare(s.World, s.names)
	}
	defer s.ExpectOutage(false)
	times := 1
	if c.Reads && c.Offline {
		times = 5
	} else if c.Reads {
		times = 3
	}
	return s.median(times, c.Line(s.firstPlane)...)
}

func (s sample) cells() string {
	return fmt.Sprintf("%8.3f %7.3f %5d", s.wall.Seconds(), s.cpu.Seconds(), s.megabytes())
}

func ratios(small, large sample) string {
	return fmt.Sprintf("%6.1f %6.1f %6.1f", large.wall.Seconds()/small.wall.Seconds(),
		large.cpu.Seconds()/small.cpu.Seconds(), float64(large.peakKiB)/float64(small.peakKiB))
}
