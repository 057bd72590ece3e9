package sim_test

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/component/containerd"
	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

const gateOff = "    featureGates: {ControlPlaneKubeletLocalMode: false}\n"

func installedAt(t *testing.T, version string, names ...string) *operator {
	o := newOperator(t, names...)
	o.write(t, o.Inventory(version))
	o.must(t, o.run(t.Context(), install))
	return o
}

// tally runs a procedure, and returns how often each command that starts with one of the texts has ended on a host.
func (o *operator) tally(t *testing.T, run procedure, host string, commands ...string) string {
	t.Helper()
	counts := make([]int, len(commands))
	o.Sabotage(func(p sim.Point) sim.Blow {
		for i, command := range commands {
			if p.Host == host && p.Moment == sim.After && strings.HasPrefix(p.Command, command) {
				counts[i]++
			}
		}
		return sim.Spare
	})
	defer o.Sabotage(nil)
	o.must(t, o.run(t.Context(), run))
	return fmt.Sprint(counts)
}

func TestAControlPlaneRestartsOnceInAHop(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, from, to, pausesAndSwaps string
		local                          bool
	}{
		{"a kubelet that becomes local", oldVersion, newVersion, "[1 0]", true},
		{"two minors", newVersion, "v1.33.1", "[2 0]", true},
		{"a kubelet that is not local", oldVersion, newVersion, "[1 2]", false},
		{"a patch", newVersion, "v1.31.5", "[0 1]", true},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				o := installedAt(t, test.from, sim.Names(1, 3, 1)...)
				if !test.local {
					o.write(t, o.Inventory(test.to)+gateOff)
				}
				etcd := o.Containers()["cp2/etcd"]
				hosttest.WantEqual(t, o.tally(t, upgradeTo(test.to), "cp2", "pause kubelet", "crictl stop"), test.pausesAndSwaps)
				hosttest.WantEqual(t, o.Containers()["cp2/etcd"] == etcd, test.name == "a patch")
				wantNone(t, o.Audit(test.to))
			})
		})
	}
}

func TestAWorkerIsDrainedOnceForThreeMinors(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ from, to, preview, kubeadmRuns string }{
		{oldVersion, "v1.33.1", "only for v1.33.1: w1, w2", "[1]"},
		{oldVersion, "v1.34.1", " and v1.34.1: w1, w2", "[2]"},
		{"v1.34.1", "v1.37.1", "only for v1.37.1: w1, w2", "[1]"}, // it has no instance-config.yaml
	} {
		t.Run(test.to, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				o := installedAt(t, test.from, sim.Names(1, 1, 2)...)
				hosttest.WantText(t, o.build(t, upgradeTo(test.to)).preview, "1. control planes, drained", test.preview)
				hosttest.WantEqual(t, o.tally(t, upgradeTo(test.to), "w2", "kubeadm upgrade node"), test.kubeadmRuns)
				o.must(t, o.plan(t.Context()))
				wantNone(t, o.Audit(test.to))
			})
		})
	}
}

func TestWorkersFollowAnUpgradeThatIsResumedToStopEarly(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installedAt(t, oldVersion, sim.Names(1, 1, 2)...)
		pauses := 0
		o.killAt(t, upgradeTo("v1.33.1"), func(p sim.Point) bool {
			if p.Moment == sim.After && strings.HasPrefix(p.Command, "resume kubelet") {
				pauses++
			}
			return pauses == 2
		})
		_, hops, _ := strings.Cut(o.build(t, upgradeTo("")).preview, "hop 1: ")
		reached, _, _ := strings.Cut(hops, "\n")
		o.must(t, o.run(t.Context(), upgradeTo(reached)))
		o.wantMinors(t, "32 32 32")
		wantNone(t, o.Audit(reached))
	})
}

func TestEvictedPodsPreferNodesThatAreDone(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installedAt(t, oldVersion, sim.Names(1, 1, 4)...)
		o.must(t, o.run(t.Context(), upgrade))
		hosttest.WantEqual(t, strings.Join(o.Evictions(), ", "),
			"cp1 avoids [], w1 avoids [], w2 avoids [w3 w4], w3 avoids [w4], w4 avoids []")
		wantNone(t, o.Audit(newVersion))
	})
}

func TestNoNodeIsAvoidedAfterAFailure(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installedAt(t, oldVersion, sim.Names(1, 1, 4)...)
		o.WriteFile("w2", "/etc/state", "broken")
		o.write(t, o.Inventory(oldVersion)+"rollout: {"+gateAgainst("broken", "/etc/state")+"}\n")
		hosttest.WantError(t, o.run(t.Context(), upgrade), "w2 was put back")
		hosttest.WantText(t, strings.Join(o.Audit(newVersion), "\n"), "w3 runs no kubelet", "!taint")

		// A kill leaves the taints, and apply takes them away.
		o.WriteFile("w2", "/etc/state", "")
		o.killAt(t, upgrade, func(p sim.Point) bool { return strings.HasPrefix(p.Command, "kubeadm upgrade node") })
		hosttest.WantText(t, strings.Join(o.Audit(newVersion), "\n"), "w4 still has a taint")
		o.must(t, o.run(t.Context(), apply))
		hosttest.WantText(t, strings.Join(o.Audit(newVersion), "\n"), "!w4 still has a taint")
	})
}

func TestAControlPlaneThatDoesNotStartGetsBackItsKubelet(t *testing.T) {
	t.Parallel()
	for _, planes := range []int{1, 3} {
		t.Run(fmt.Sprint(planes), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				o := installedAt(t, oldVersion, sim.Names(1, planes, 1)...)
				o.BreakStaticPods("kube-apiserver:" + newVersion)
				hosttest.WantError(t, o.run(t.Context(), upgrade), "kube-apiserver has not been started", "was put back")
				o.wantMinors(t, strings.Repeat("30 ", planes)+"30")
				hosttest.WantText(t, strings.Join(o.Audit(oldVersion), "\n"), "!runs no", "!previous", "!balancer", "!newer")

				o.BreakStaticPods("")
				o.must(t, o.run(t.Context(), upgrade))
				wantNone(t, o.Audit(newVersion))
			})
		})
	}
}

func TestAKilledTurnWithTheAPIDownGoesBackWhole(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installedAt(t, oldVersion, sim.Names(1, 1, 1)...)
		kubelet := o.Files("cp1", "/usr/bin")["/usr/bin/kubelet"]
		o.BreakStaticPods("kube-apiserver:" + newVersion)
		o.killAt(t, upgrade, func(p sim.Point) bool { return p.Moment == sim.After && p.Command == "resume kubelet" })
		o.killAt(t, upgrade, func(p sim.Point) bool {
			return p.Moment == sim.After && p.Command == "remove-tree /var/lib/installer/previous/control-plane"
		})
		hosttest.WantText(t, kubelet, oldVersion)
		hosttest.WantEqual(t, o.Files("cp1", "/usr/bin")["/usr/bin/kubelet"], kubelet)

		o.BreakStaticPods("")
		o.must(t, o.run(t.Context(), upgrade))
		wantNone(t, o.Audit(newVersion))
	})
}

func TestAKilledTurnGoesBackWhereKubeadmNeedsTheNodesOwnAPI(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const adminConf = "/etc/kubernetes/admin.conf"
		o := installedAt(t, oldVersion, sim.Names(1, 3, 1)...)
		o.BreakStaticPods("kube-apiserver:" + newVersion)
		var victim string
		o.killAt(t, upgrade, func(p sim.Point) bool {
			victim = cmp.Or(victim, map[string]string{"pause kubelet": p.Host}[p.Command])
			return p.Moment == sim.After && p.Command == "resume kubelet"
		})
		shared := o.Files(victim, "/etc/kubernetes")[adminConf]
		o.WriteFile(victim, adminConf, regexp.MustCompile(`https://[^:]+:`).ReplaceAllString(shared, "https://127.0.0.1:"))
		hosttest.WantError(t, o.run(t.Context(), upgrade), "connection refused", "was put back")
		o.wantMinors(t, "30 30 30 30")

		o.BreakStaticPods("")
		o.must(t, o.run(t.Context(), upgrade))
		wantNone(t, o.Audit(newVersion))
	})
}

func TestAYoungEtcdGetsARaftSnapshotBeforeALaterSeries(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		from, to, thousands string
		planes              int
	}{{"v1.33.1", "v1.34.1", "[10]", 3}, {"v1.33.1", "v1.34.1", "[0]", 1}, {newVersion, "v1.32.1", "[0]", 3}} {
		t.Run(test.to, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				o := installedAt(t, test.from, sim.Names(1, test.planes, 1)...)
				hosttest.WantEqual(t, o.tally(t, upgradeTo(test.to), "cp1", "etcd log entries"), test.thousands)
			})
		})
	}
}

func TestAFailedMoveOfContainerdStartsNoNewStaticPod(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installedAt(t, "v1.35.1", sim.Names(1, 1, 1)...)
		o.BreakContainerd(string(containerd.ArchiveVersion()))
		placed := 0
		o.Sabotage(func(p sim.Point) sim.Blow {
			if p.Moment == sim.After && strings.HasPrefix(p.Command, "place /etc/kubernetes/manifests/kube-apiserver") {
				placed++
			}
			return sim.Spare
		})
		hosttest.WantError(t, o.run(t.Context(), upgradeTo("v1.36.1")), "was put back")
		hosttest.WantEqual(t, placed, 1) // the old one, again
		o.wantMinors(t, "35 35")
	})
}

func TestAFailedStagingLeavesNoSnapshot(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installedAt(t, oldVersion, sim.Names(1, 1, 1)...)
		kept := fmt.Sprint(o.BackupsOn("cp1"))
		o.Sabotage(func(p sim.Point) sim.Blow {
			if p.Host == "w1" && strings.HasPrefix(p.Command, "crictl pull") {
				return sim.CutPower
			}
			return sim.Spare
		})
		hosttest.WantError(t, o.run(t.Context(), upgrade), "w1", "stage")
		files, err := filepath.Glob(filepath.Join(o.folder, ".installer/snapshots/*.tar.gz"))
		hosttest.WantEqual(t, fmt.Sprint(files, err), "[] <nil>")
		hosttest.WantEqual(t, fmt.Sprint(o.BackupsOn("cp1")), kept)
	})
}
