package sim_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"installer/tests/sim"
)

var (
	everywhere = flag.Bool("everywhere", false, "also try each kill, cut link and power cut on a cluster of its own, which takes many minutes")
	// alike matches the number of any host but the first control plane.
	alike = regexp.MustCompile(`(cp)[2-9]|(lb|w)\d`)
)

// kill is the blow that strikes the installer and no host.
const kill sim.Blow = "kill"

// scenario is a procedure, and the cluster that it starts from.
type scenario struct {
	hosts   []string
	prepare func(*testing.T, *operator)
	run     procedure
	version string
	// containerd, if set, is the version that all nodes must end with.
	containerd string
}

func TestInterruptedInstall(t *testing.T) {
	scenario{
		hosts: sim.Names(2, 3, 1), run: install, version: oldVersion,
		prepare: func(t *testing.T, o *operator) { o.write(t, o.Inventory(oldVersion)) },
	}.interrupt(t)
}

func TestInterruptedUpgrade(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), run: upgrade, version: newVersion,
		prepare: func(t *testing.T, o *operator) {
			o.write(t, o.Inventory(oldVersion))
			o.must(t, o.run(t.Context(), install))
		},
	}.interrupt(t)
}

func TestInterruptedApply(t *testing.T) {
	const edits = `    apiServer: {extraArgs: {event-ttl: 2h}, certSANs: [api.sim.invalid]}
    etcd: {local: {extraArgs: {snapshot-count: "5000"}}}
  kubeadm_kubelet: {maxPods: 200}
  kubeadm_kube-proxy: {iptables: {masqueradeAll: true}}
  sysctl: {vm.max_map_count: 262144}
  cri: {containerdConfig: {oom_score: -500}}
`
	scenario{
		hosts: sim.Names(1, 4, 2), run: apply, version: newVersion,
		prepare: func(t *testing.T, o *operator) {
			o.write(t, o.Inventory(newVersion, "cp4", "w2"))
			o.must(t, o.run(t.Context(), install))
			o.write(t, o.Inventory(newVersion)+edits)
		},
	}.interrupt(t)
}

func (s scenario) interrupt(t *testing.T) {
	t.Parallel()
	// One cluster is struck again and again, each run at the first point that no earlier run was. Hosts of a kind count as one.
	chain := func(blow sim.Blow) func(*testing.T) {
		return func(t *testing.T) {
			t.Parallel()
			struck := map[string]bool{}
			s.play(t, blow, func(p sim.Point) bool {
				kind := alike.ReplaceAllString(p.String(), "$1$2")
				if struck[kind] || p.Moment == sim.Before && blow == kill { // that is the same as after the one before
					return false
				}
				struck[kind] = true
				return true
			})
			if t.Logf("%d interruptions", len(struck)); len(struck) == 0 {
				t.Error("nothing was changed")
			}
		}
	}
	t.Run("every kill", chain(kill))
	t.Run("every cut link", chain(sim.CutLink))
	if *everywhere {
		t.Run("alone", s.interruptOnce)
	}
}

// interruptOnce gives each blow, at each time that a point is reached, a cluster of its own.
func (s scenario) interruptOnce(t *testing.T) {
	turns := map[sim.Point]int{}
	s.play(t, sim.Spare, func(p sim.Point) bool { turns[p]++; return false })
	for at, count := range turns {
		for turn := range count {
			for _, blow := range []sim.Blow{kill, sim.CutLink, sim.CutPower} {
				t.Run(fmt.Sprintf("%s %s %d", blow, strings.ReplaceAll(at.String(), "/", "."), turn+1), func(t *testing.T) {
					t.Parallel()
					turn := turn
					s.play(t, blow, func(p sim.Point) bool {
						if p == at {
							turn--
						}
						return p == at && turn == -1
					})
				})
			}
		}
	}
}

// play runs the procedure until a run is spared. That one must succeed.
func (s scenario) play(t *testing.T, blow sim.Blow, due func(sim.Point) bool) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, s.hosts...)
		s.prepare(t, o)
		objects := o.Objects()
		const long, short = time.Second, 100 * time.Millisecond
		o.SetTimes(sim.Times{
			Refresh: long, Packages: long, Download: long, Pull: long, Init: long, Join: long, UpgradeApply: long, UpgradeNode: long,
			Kubelet: short, StaticPod: 3 * short, Eviction: short,
		})
		var err error
		for struck := true; struck; {
			process, die := context.WithCancel(t.Context())
			hit := false
			o.Sabotage(func(p sim.Point) sim.Blow {
				if hit && blow != sim.CutLink || !due(p) { // a run may outlive many cut links
					return sim.Spare
				}
				t.Log("struck:", blow, p)
				if hit = true; blow == kill {
					die()
				}
				return blow
			})
			err = o.run(process, s.run)
			o.Sabotage(nil)
			die()
			if struck = hit; blow == sim.CutPower {
				time.Sleep(long) // the host boots
			}
		}
		o.must(t, err)
		o.must(t, o.plan(t.Context()))
		for _, finding := range o.Audit(s.version) {
			t.Error(finding)
		}
		if found := o.Containerds(); s.containerd != "" && found != s.containerd {
			t.Errorf("the nodes run containerd %s", found)
		}
		after := o.Objects()
		maps.DeleteFunc(objects, func(name, uid string) bool { return after[name] == uid })
		if len(objects) > 0 {
			t.Errorf("these objects were lost: %s", slices.Sorted(maps.Keys(objects)))
		}
	})
}
