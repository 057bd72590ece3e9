package sim_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"installer/procedures"
	"installer/tests/sim"
)

var everywhere = flag.Bool("everywhere", false, "strike every blow at every point, which takes many minutes")

// kill is the blow that strikes the installer and no host.
const kill sim.Blow = "kill"

// scenario is a procedure, and the cluster that it starts from.
type scenario struct {
	hosts   []string
	prepare func(*testing.T, *operator)
	run     procedure
	version string
}

func TestInterruptedInstall(t *testing.T) {
	scenario{
		hosts: sim.Names(2, 3, 1), run: procedures.Install, version: oldVersion,
		prepare: func(t *testing.T, o *operator) { o.write(t, o.Inventory(oldVersion)) },
	}.interrupt(t)
}

func TestInterruptedUpgrade(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), run: upgrade, version: newVersion,
		prepare: func(t *testing.T, o *operator) {
			o.write(t, o.Inventory(oldVersion))
			o.must(t, o.run(t.Context(), procedures.Install))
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
		hosts: sim.Names(1, 4, 2), run: procedures.Apply, version: newVersion,
		prepare: func(t *testing.T, o *operator) {
			o.write(t, o.Inventory(newVersion, "cp4", "w2"))
			o.must(t, o.run(t.Context(), procedures.Install))
			o.write(t, o.Inventory(newVersion)+edits)
		},
	}.interrupt(t)
}

// strike is a blow at one of the times that a point is reached.
type strike struct {
	blow sim.Blow
	sim.Point
	turn int
}

func (s scenario) interrupt(t *testing.T) {
	t.Parallel()
	points, _ := s.play(t, strike{})
	if t.Failed() {
		return
	}
	for _, at := range choose(points) {
		t.Run(fmt.Sprintf("%s %s %d", at.blow, strings.ReplaceAll(at.Point.String(), "/", "."), at.turn), func(t *testing.T) {
			t.Parallel()
			if _, struck := s.play(t, at); !struck {
				t.Skip("the steps took another order, and did not come to this point")
			}
		})
	}
}

func choose(points []strike) (strikes []strike) {
	for _, at := range points {
		for _, at.blow = range []sim.Blow{kill, sim.CutLink, sim.CutPower} {
			if *everywhere || at.blow == kill && at.Moment != sim.Before {
				strikes = append(strikes, at)
			}
		}
	}
	return strikes
}

// play runs the procedure with one strike and then again with none, and examines the cluster. It returns the points on the way.
func (s scenario) play(t *testing.T, at strike) (points []strike, struck bool) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, s.hosts...)
		s.prepare(t, o)
		objects := o.Objects()
		o.SetTimes(sim.Times{
			Refresh: time.Second, Packages: time.Second, Download: time.Second, Pull: time.Second, Init: time.Second, Join: time.Second,
			UpgradeApply: time.Second, UpgradeNode: time.Second, Kubelet: 100 * time.Millisecond, StaticPod: 300 * time.Millisecond, Eviction: 100 * time.Millisecond,
		})
		process, die := context.WithCancel(t.Context())
		defer die()
		turns := map[sim.Point]int{}
		o.Sabotage(func(p sim.Point) sim.Blow {
			turns[p]++
			if points = append(points, strike{Point: p, turn: turns[p]}); p != at.Point || turns[p] != at.turn {
				return sim.Spare
			}
			if struck = true; at.blow == kill {
				die()
			}
			return at.blow
		})
		err := o.run(process, s.run)
		o.Sabotage(nil)
		if struck {
			t.Logf("the interrupted run: %v", err)
			err = o.run(t.Context(), s.run)
		}
		o.must(t, err)
		o.must(t, o.plan(t.Context()))
		for _, finding := range o.Audit(s.version) {
			t.Error(finding)
		}
		after := o.Objects()
		maps.DeleteFunc(objects, func(name, uid string) bool { return after[name] == uid })
		if len(objects) > 0 {
			t.Errorf("these objects were lost: %s", slices.Sorted(maps.Keys(objects)))
		}
	})
	return points, struck
}
