// Command bench measures the installer's binary against simulated hosts, over SSH on loopback.
// It prints figures beside their targets, and fails only if the installer does.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"installer/tests/sim"
)

const (
	oldVersion, newVersion = "v1.30.3", "v1.31.4"
	balancers, planes      = 2, 3
	roundTrip              = 50 * time.Millisecond
)

// bench is where the installer runs. The folder is also its home, so that the user's ~/.ssh plays no part.
type bench struct {
	installer, folder string
	hosts             int
}

func main() {
	log.SetFlags(0)
	installer := flag.String("installer", "bin/installer", "the binary")
	hosts := flag.Int("hosts", 500, "how many hosts; plan also runs on a tenth of them, and validate on ten times as many")
	cases := flag.String("cases", "validate,exec,plan,install,upgrade", "what to measure")
	keep := flag.Bool("keep", false, "keep the inventories, logs and traces")
	flag.Parse()
	b := bench{hosts: *hosts}
	var err error
	if b.installer, err = filepath.Abs(*installer); err == nil {
		b.folder, err = os.MkdirTemp("", "installer-bench")
	}
	if err == nil {
		err = b.measure(func(name string) bool { return strings.Contains(*cases, name) })
	}
	if err != nil {
		log.Fatalf("%v\nThe logs are in %s", err, b.folder)
	}
	if *keep {
		fmt.Println("The logs are in", b.folder)
	} else if err := os.RemoveAll(b.folder); err != nil {
		log.Fatal(err)
	}
}

func (b bench) measure(wanted func(string) bool) error {
	fmt.Printf("Simulated hosts, with a round trip of %s. Times are the median (least to most).\n", roundTrip)
	if wanted("validate") {
		if err := b.validate(); err != nil {
			return err
		}
	}
	if wanted("exec") {
		if err := b.exec(); err != nil {
			return err
		}
	}
	var small series
	if wanted("plan") {
		err := b.withCluster(max(b.hosts/10, balancers+planes), false, func(*sim.World) (err error) {
			small, err = b.repeat(3, "plan", "--exit-code")
			return err
		})
		if err != nil {
			return err
		}
		fmt.Printf("plan, %d hosts: %s\n", b.hosts/10, small)
	}
	if !wanted("plan") && !wanted("install") && !wanted("upgrade") {
		return nil
	}
	return b.withCluster(b.hosts, wanted("install"), func(world *sim.World) error {
		if wanted("plan") {
			if err := b.plan(small); err != nil {
				return err
			}
		}
		if !wanted("upgrade") {
			return nil
		}
		return b.timed(world, newVersion, upgradeBound(b.hosts-balancers-planes), "upgrade", "--yes", "--to", newVersion)
	})
}

func (b bench) validate() error {
	start, err := b.repeat(5, "version")
	if err != nil {
		return err
	}
	fmt.Printf("version, which is the program's start alone: %s\n", start)
	var medians []time.Duration
	for _, nodes := range []int{10, b.hosts, 10 * b.hosts} {
		world := newWorld(nodes)
		world.Close()
		if err := b.writeInventory(world); err != nil {
			return err
		}
		runs, err := b.repeat(5, "validate")
		if err != nil {
			return err
		}
		fmt.Printf("validate, %d nodes: %s\n", nodes, runs)
		medians = append(medians, runs.median().wall)
	}
	fmt.Printf("  ten times the nodes take %.1f times as long; targets: 200 ms for 10, 2 s for 5000, linear growth\n", float64(medians[2])/float64(medians[1]))
	return nil
}

// exec needs no cluster. Every host prints something else, so nothing is saved by grouping.
func (b bench) exec() error {
	world := newWorld(b.hosts)
	defer world.Close()
	if err := errors.Join(world.ListenSSH(b.folder, roundTrip), b.writeInventory(world)); err != nil {
		return err
	}
	runs, err := b.repeat(1, "exec", "--", "hostname")
	if err == nil {
		fmt.Printf("exec, %d hosts: %s; target: 10 s\n", b.hosts, runs)
	}
	return err
}

func (b bench) plan(small series) error {
	runs, err := b.repeat(3, "plan", "--exit-code")
	if err != nil {
		return err
	}
	fmt.Printf("plan, %d hosts: %s\n", b.hosts, runs)
	fmt.Printf("  ten times the hosts take %.1f times as long and %.1f times the memory; targets: 15 s, 300 MB, 12 times\n",
		float64(runs.median().wall)/float64(small.median().wall), float64(runs.peak())/float64(small.peak()))
	return nil
}

// withCluster installs a cluster, with commands that take no time unless the install is to be measured.
func (b bench) withCluster(hosts int, measured bool, use func(*sim.World) error) error {
	world := newWorld(hosts)
	defer world.Close()
	err := world.ListenSSH(b.folder, roundTrip)
	if err == nil {
		err = b.writeInventory(world)
	}
	if err == nil && measured {
		err = b.timed(world, oldVersion, installBound(), "install")
	} else if err == nil {
		_, err = b.run("install")
	}
	if err == nil {
		err = use(world)
	}
	if faults := world.Faults(); err != nil && len(faults) > 0 {
		return fmt.Errorf("%w\n%s", err, strings.Join(faults, "\n"))
	}
	return err
}

func (b bench) timed(world *sim.World, version string, bound time.Duration, args ...string) error {
	world.SetTimes(setTimes())
	trace := args[0] + ".trace.json"
	runs, err := b.repeat(1, append(args, "--trace", trace)...)
	if err != nil {
		return err
	}
	if findings := world.Audit(version); len(findings) > 0 {
		return fmt.Errorf("after %s: %s", args[0], strings.Join(findings, "; "))
	}
	trips, err := b.tripsOnCriticalPath(trace)
	if err != nil {
		return err
	}
	path := bound + time.Duration(trips)*roundTrip
	fmt.Printf("%s, %d hosts: %s\n  %.2f of the critical path, which is %s of set times and %d round trips; target: 1.2\n  %.2f of the set times alone\n",
		args[0], b.hosts, runs, float64(runs[0].wall)/float64(path), bound, trips, float64(runs[0].wall)/float64(bound))
	return nil
}

func newWorld(hosts int) *sim.World {
	return sim.New(sim.Names(balancers, planes, hosts-balancers-planes)...)
}

func (b bench) writeInventory(world *sim.World) error {
	return os.WriteFile(filepath.Join(b.folder, "cluster.yaml"), []byte(world.Inventory(oldVersion)), 0o600)
}
