package sim_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

const (
	kubeletFile = "/var/lib/kubelet/config.yaml"
	kubeletEdit = "  kubeadm_kubelet: {registryBurst: 200}\n"
)

// withNode adds keys to a node's line.
func withNode(inventory, name, keys string) string {
	return strings.Replace(inventory, "{name: "+name+",", "{name: "+name+", "+keys+",", 1)
}

func gateAgainst(text, file string) string {
	return fmt.Sprintf("gates: [{command: '! grep -q %s %s', timeout: 5s}]", text, file)
}

// watch runs a procedure, and returns the hosts at which a command ended, in order and without repeats in a row.
func (o *operator) watch(t *testing.T, run procedure, command string) (string, error) {
	var hosts []string
	o.Sabotage(func(p sim.Point) sim.Blow {
		if p.Moment == sim.After && strings.HasPrefix(p.Command, command) {
			hosts = append(hosts, p.Host)
		}
		return sim.Spare
	})
	defer o.Sabotage(nil)
	err := o.run(t.Context(), run)
	return strings.Join(slices.Compact(hosts), " "), err
}

// state is all the files that a node runs by, and the Nodes.
func (o *operator) state(names ...string) map[string]string {
	all := o.Nodes()
	for _, name := range names {
		for _, folder := range []string{"/etc", "/usr", "/var/lib/kubelet", "/var/lib/installer/previous", "/var/lib/installer/kubelet.yaml"} {
			for path, content := range o.Files(name, folder) {
				all[name+":"+path] = content
			}
		}
	}
	return all
}

func wantSame(t *testing.T, before, after map[string]string) {
	t.Helper()
	for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		if was, known := before[key]; was != after[key] || !known {
			t.Fatalf("%s was %.200q, and is %.200q", key, was, after[key])
		}
	}
}

func TestCanariesOfEachPoolGoFirst(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(1, 1, 4)...)
		pooled := withNode(withNode(o.Inventory(newVersion), "w3", "pool: gpu"), "w4", "pool: gpu")
		o.write(t, pooled+kubeletEdit+"pools: {gpu: {}}\nrollout: {soak: 10m}\n")
		began := time.Now()
		order, err := o.watch(t, apply, "systemctl restart")
		o.must(t, err)
		hosttest.WantEqual(t, strings.Replace(order, "w2 cp1", "cp1 w2", 1), "w1 w3 cp1 w2 w4") // those two are in different windows
		hosttest.WantEqual(t, time.Since(began).Truncate(10*time.Minute), 10*time.Minute)       // one soak for both

		// The canary is a node that changes.
		o.write(t, pooled+kubeletEdit+"  kubeadm_patches: {kubelet: [{nodes: [cp1, w2], patch: {registryBurst: 90}}]}\npools: {gpu: {}}\n")
		order, err = o.watch(t, apply, "systemctl restart")
		o.must(t, err)
		hosttest.WantEqual(t, order, "w2 cp1")
		wantNone(t, o.Audit(newVersion))
	})
}

func TestAWindowKeepsToOneZone(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(1, 1, 4)...)
		text := o.Inventory(newVersion)
		for name, zone := range map[string]string{"w1": "a", "w2": "b", "w3": "a", "w4": "b"} {
			text = withNode(text, name, "labels: {topology.kubernetes.io/zone: "+zone+"}")
		}
		text = strings.ReplaceAll(text, "roles: [worker]", "roles: [worker], pool: wide")
		o.write(t, text+kubeletEdit+"rollout: {canary: 0}\npools: {wide: {rollout: {max_unavailable: 4}}}\n")
		restarted := map[string]time.Time{}
		o.Sabotage(func(p sim.Point) sim.Blow {
			if strings.HasPrefix(p.Command, "systemctl restart") {
				restarted[p.Host] = time.Now()
			}
			return sim.Spare
		})
		o.must(t, o.run(t.Context(), apply))
		together := func(a, b string) bool { return restarted[a].Sub(restarted[b]).Abs() < 10*time.Second } // a kubelet's proof takes that long
		hosttest.WantEqual(t, fmt.Sprint(together("w1", "w3"), together("w2", "w4"), together("w1", "w2")), "true true false")
	})
}

// wantPutBack runs a change that fails its gate at w1. It then kills the run at each point there, and runs it again.
func (o *operator) wantPutBack(t *testing.T, run procedure, names ...string) {
	before := o.state(names...)
	points := 0
	o.Sabotage(func(p sim.Point) sim.Blow {
		if p.Host == "w1" && p.Moment == sim.After {
			points++
		} else if p.Host != "w1" && strings.HasPrefix(p.Command, "systemctl") {
			t.Errorf("the change went on: %s", p)
		}
		return sim.Spare
	})
	hosttest.WantError(t, o.run(t.Context(), run), "w1", "rollout.gates[0]", "w1 was put back as it was")
	wantSame(t, before, o.state(names...))
	for point := range points - 2 { // the first run may have staged something
		o.killAt(t, run, func(p sim.Point) bool {
			if p.Host == "w1" && p.Moment == sim.After {
				point--
			}
			return point < 0 || p.Command == "remove-tree /var/lib/installer/previous/turn-upgrade" && p.Moment == sim.After
		})
		time.Sleep(time.Second)
		hosttest.WantError(t, o.run(t.Context(), run), "rollout.gates[0]", "w1 was put back as it was")
		wantSame(t, before, o.state(names...))
	}
	wantNone(t, o.Faults())
}

func TestAChangeThatFailsAGateIsPutBack(t *testing.T) {
	for name, edit := range map[string]string{
		"kubelet":    kubeletEdit + "rollout: {" + gateAgainst("200", kubeletFile) + "}",
		"containerd": "  cri: {containerdConfig: {oom_score: -567}}\nrollout: {" + gateAgainst("567", "/etc/containerd/config.toml") + "}",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				names := sim.Names(1, 1, 2)
				o := installed(t, names...)
				o.write(t, o.Inventory(newVersion)+edit)
				o.wantPutBack(t, apply, names...)
				o.write(t, o.Inventory(newVersion))
				o.must(t, o.plan(t.Context()))
			})
		})
	}
}

func TestAnUpgradedCanaryThatFailsAGateIsPutBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 2)...)
		o.write(t, o.Inventory(oldVersion))
		o.must(t, o.run(t.Context(), install))
		o.must(t, o.run(t.Context(), upgradeUntil("control-plane", newVersion)))
		o.write(t, o.Inventory(newVersion)+"rollout: {"+gateAgainst(newVersion, "/usr/bin/kubelet")+"}")
		o.must(t, o.run(t.Context(), upgradeUntil("staging", newVersion)))
		o.wantPutBack(t, upgrade, "w1", "w2")

		o.write(t, withNode(o.Inventory(newVersion), "w1", "taints: [a=b:NoSchedule]"))
		o.must(t, o.run(t.Context(), apply)) // the unfinished upgrade holds nothing up
		o.must(t, o.run(t.Context(), upgrade))
		wantNone(t, o.Audit(newVersion))
	})
}

func TestAControlPlaneThatFailsAGateKeepsItsStaticPods(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 1)...)
		o.write(t, o.Inventory(oldVersion)+"rollout: {"+gateAgainst(newVersion, "/etc/kubernetes/manifests/kube-apiserver.yaml")+"}")
		o.must(t, o.run(t.Context(), install))
		for range 2 {
			hosttest.WantError(t, o.run(t.Context(), upgrade), "cp2 was put back", "its new static Pods stay", "installer restore --from", "before-v1.31.4", "!cp3")
		}
		hosttest.WantText(t, fmt.Sprint(o.Files("cp3", "/etc/kubernetes/manifests")), oldVersion, "!"+newVersion)
	})
}

func TestAFailureDuringTheSoakPutsTheCanariesBack(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		names := sim.Names(1, 1, 3)
		o := installed(t, names...)
		before := o.state(names...)
		text := withNode(o.Inventory(newVersion), "w3", "pool: gpu") + kubeletEdit + "pools: {gpu: {}}\n"
		o.write(t, text+"rollout: {soak: 10m, "+gateAgainst("broken", "/var/tmp/mark")+"}")
		killed, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		hosttest.WantError(t, o.run(killed, apply), "soak")
		hosttest.WantError(t, o.plan(t.Context()), "test the node after an unfinished change")
		time.AfterFunc(8*time.Minute, func() { o.WriteFile("w3", "/var/tmp/mark", "broken") })
		hosttest.WantError(t, o.run(t.Context(), apply), "the canary w3 has failed during the soak", "w1 was put back", "w3 was put back")
		wantSame(t, before, o.state(names...))
	})
}
