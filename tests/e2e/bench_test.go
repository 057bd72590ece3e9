//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"
)

// TestBench times the installer and plain kubeadm in turns, on fresh hosts. It reports, and judges no time.
// ROUNDS says how often, and UPGRADES how many of the rounds go on to the upgrade, which is most of one.
// CAP limits every host to that percentage of a processor.
func TestBench(t *testing.T) {
	if os.Getenv("ROUNDS") == "" {
		t.Skip("run make bench")
	}
	s := newScenario(t, "1.30.3", "lb")
	rounds := s.setting("ROUNDS", 0)
	upgrades := s.setting("UPGRADES", rounds)
	for _, b := range []*bench{
		{name: "one_minor", route: []string{"1.32.3", "1.33.4"}, upgrades: upgrades},
		{name: "three_minors", route: []string{"1.30.3", "1.31.4", "1.32.3", "1.33.4"}, upgrades: min(upgrades, 2)},
	} {
		s.Run(b.name, func(t *testing.T) {
			inner := *s
			inner.T = t
			b.run(&inner, rounds)
		})
	}
}

// bench installs the first version of a route, and upgrades to its last.
type bench struct {
	name           string
	route          []string
	upgrades       int
	ours, baseline timings
}

func (b *bench) run(s *scenario, rounds int) {
	b.ours, b.baseline = timings{}, timings{}
	defer b.report(s)
	hosts := []string{"lb", "cp1", "cp2", "cp3", "w1", "w2", "w3"}
	for round := range rounds {
		sides := []func(*scenario, bool){b.timeOurs, b.timeBaseline}
		for i := range sides { // who goes first alternates
			s.freshHosts(b.route[0], hosts...)
			s.cap(hosts...)
			s.must(os.RemoveAll(filepath.Join(s.dir, "kubeconfig"))) // install would keep the last cluster's context as the current one
			sides[(i+round)%2](s, round < b.upgrades)
		}
	}
}

func (s *scenario) cap(hosts ...string) {
	if percent := os.Getenv("CAP"); percent != "" {
		s.lab(append([]string{"cap", percent}, hosts...)...)
	}
}

func (s *scenario) newWorker() {
	s.lab("up", "w4")
	s.cap("w4")
	s.addNode("w4", worker)
}

// timings are by piece of work, one for each round.
type timings map[string][]timing

type timing struct{ wall, busy float64 } // seconds; busy is the processors' time, summed

const (
	installWork = "install"
	upgradeWork = "upgrade"
	addWork     = "add a worker"
	planWork    = "plan, nothing to do"
	againWork   = "install, nothing to do"
)

func (b *bench) timeOurs(s *scenario, upgrade bool) {
	traced := func(args ...string) func() {
		return func() {
			s.installer(append(args, "--trace", filepath.Join(s.logs, b.name+"."+args[0]+".trace.json"))...)
		}
	}
	b.ours.take(s, installWork, traced("install"))
	s.must(s.nodesReady(b.route[0]))
	s.wantHealthy(b.route[0])
	b.ours.take(s, planWork, func() { s.installer("plan", "--exit-code") })
	b.ours.take(s, againWork, func() { s.installer("install") })
	if upgrade {
		client := s.startClient()
		s.wantDisturbedOnce(len(b.route)-1, func() {
			b.ours.take(s, upgradeWork, traced("upgrade", "--to", "v"+b.route[len(b.route)-1], "--yes"))
		})
		client.wantNoOutage()
	}
	s.newWorker()
	b.ours.take(s, addWork, traced("apply", "--yes"))
	s.must(s.nodesReady(s.version()))
}

func (b *bench) timeBaseline(s *scenario, upgrade bool) {
	b.baseline.take(s, installWork, func() { s.byHand("install", b.route[0]) })
	s.borrowKubeconfig()
	s.wantHealthy(b.route[0])
	if upgrade {
		client := s.startClient()
		b.baseline.take(s, upgradeWork, func() {
			for _, version := range b.route[1:] {
				s.Setenv("LOCAL_MODE", map[string]string{"1.31.4": "1"}[version]) // it stays set, and is the default from 1.33
				s.byHand("upgrade", version)
			}
		})
		s.figure("the API client's next figures are for the upgrade by hand")
		client.report()
		s.set("services.kubeadm.kubernetesVersion", "v"+b.route[len(b.route)-1])
	}
	s.newWorker()
	b.baseline.take(s, addWork, func() { s.byHand("add", s.version()) })
	s.must(s.nodesReady(s.version()))
}

func (t timings) take(s *scenario, name string, work func()) {
	started, busy := time.Now(), s.busySeconds()
	work()
	t[name] = append(t[name], timing{time.Since(started).Seconds(), s.busySeconds() - busy})
}

// busySeconds is how long the machine's processors have worked since it started.
func (s *scenario) busySeconds() (seconds float64) {
	stat, err := os.ReadFile("/proc/stat")
	s.must(err)
	fields := strings.Fields(string(stat))
	for _, column := range []int{1, 2, 3, 6, 7} { // user, nice, system, and both kinds of interrupt
		hundredths, err := strconv.ParseFloat(fields[column], 64)
		s.must(err)
		seconds += hundredths / 100
	}
	return seconds
}

// report prints medians with their ranges. A ratio is taken within a round. The floor is the time that our work would take with no core idle.
func (b *bench) report(s *scenario) {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "work\trounds\tours, s\tfloor, s\tby hand, s\tits floor, s\tratio")
	for _, name := range []string{installWork, upgradeWork, addWork, planWork, againWork} {
		var ours, floors, baseline, theirFloors, ratios []float64
		for round, our := range b.ours[name] {
			ours, floors = append(ours, our.wall), append(floors, our.busy/float64(runtime.NumCPU()))
			if round < len(b.baseline[name]) {
				theirs := b.baseline[name][round]
				baseline, ratios = append(baseline, theirs.wall), append(ratios, our.wall/theirs.wall)
				theirFloors = append(theirFloors, theirs.busy/float64(runtime.NumCPU()))
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%s\t%s\t%s\t%s\t%s\n", name, len(ours),
			spread(ours, 1), spread(floors, 1), spread(baseline, 1), spread(theirFloors, 1), spread(ratios, 2))
	}
	s.must(table.Flush())
	s.say("%s on %d cores, with CAP=%s; traces are in %s\n%s",
		strings.Join(b.route, " to "), runtime.NumCPU(), os.Getenv("CAP"), s.logs, text.String())
}

func spread(values []float64, decimals int) string {
	n := len(values)
	if n == 0 {
		return "-"
	}
	slices.Sort(values)
	return fmt.Sprintf("%.*f (%.*f to %.*f)", decimals, (values[(n-1)/2]+values[n/2])/2, decimals, values[0], decimals, values[n-1])
}

// TestFiftyHosts checks fifty hosts through one bastion, whose sshd has its default limits.
func TestFiftyHosts(t *testing.T) {
	skipIfShort(t)
	hosts := []string{"lb", "cp1", "cp2", "cp3"}
	for len(hosts) < 50 {
		hosts = append(hosts, fmt.Sprint("w", len(hosts)-3))
	}
	s := newScenario(t, "1.31.4", hosts...)
	s.step("check", func(s *scenario) {
		s.lab("up", "door")
		s.set("gateway_nodes", fmt.Sprintf("[{name: door, address: %s, username: admin, keyfile: %s/id_ed25519}]", s.address("door"), s.labDir()))
		s.set("node_defaults.gateway", "door")
		s.installer("check")
		const logins = "journalctl -u ssh -o cat | grep 'Accepted publickey for admin'"
		s.wantSame("the number of logins on the bastion", s.on("door", logins+" | wc -l"), "1\n")
		for _, host := range hosts {
			s.wantText("the logins on "+host, s.on(host, logins), "from "+s.address("door"))
		}
	})
}
