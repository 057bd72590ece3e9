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
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/tests/sim"
)

// without runs something while a host does not answer.
func (o *operator) without(name string, do func()) {
	connect := o.connect
	defer func() { o.connect = connect }()
	o.connect = func(process context.Context) func(context.Context, inventory.Node) (remote.Conn, error) {
		return func(ctx context.Context, node inventory.Node) (remote.Conn, error) {
			if node.Name == name {
				return nil, remote.ErrUnreachable
			}
			return connect(process)(ctx, node)
		}
	}
	do()
}

// wantMinors takes, for each Node in the order of their names, its minor and a star if it is cordoned.
func (o *operator) wantMinors(t *testing.T, want string) {
	t.Helper()
	var got []string
	nodes := o.Nodes()
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		got = append(got, nodes[name][3:5]+strings.Repeat("*", strings.Count(nodes[name], "cordoned")))
	}
	hosttest.WantEqual(t, strings.Join(got, " "), want)
}

func TestAnUpgradeInParts(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const target = "v1.32.2"
		o := newOperator(t, sim.Names(1, 3, 4)...)
		o.write(t, o.Inventory(oldVersion, "w4"))
		o.must(t, o.run(t.Context(), install))
		o.must(t, o.run(t.Context(), upgradeUntil("staging", target)))
		o.must(t, o.plan(t.Context()))
		hosttest.WantError(t, o.run(t.Context(), upgradeUntil("control-plane", "v1.34.1")), "w1", "over 3 minors behind")
		hosttest.WantError(t, o.run(t.Context(), upgradeTo(target).on("w1")), "no worker can go to")

		o.must(t, o.run(t.Context(), upgradeUntil("control-plane", target)))
		o.wantMinors(t, "32 32 32 30 30 30")
		hosttest.WantError(t, o.plan(t.Context()), "runs kubelet v1.30.3", "!restart")

		o.write(t, withNode(o.Inventory(target), "w1", "taints: [a=b:NoSchedule]"))
		restarted, err := o.watch(t, apply, "systemctl restart")
		o.must(t, err)
		hosttest.WantText(t, restarted, "!w1", "!w2")
		o.must(t, o.run(t.Context(), renewCerts))
		o.wantMinors(t, "32 32 32 30 30 30 32")

		for range 2 {
			o.must(t, o.run(t.Context(), upgradeUntil("canary", "")))
			o.wantMinors(t, "32 32 32 32 30 30 32")
		}
		o.without("w2", func() {
			hosttest.WantError(t, o.run(t.Context(), upgradeTo(target)), "w2", "passed over")
			o.wantMinors(t, "32 32 32 32 30 32 32")
			hosttest.WantError(t, o.run(t.Context(), upgradeTo("v1.34.1")), "w2", "over 3 minors behind")
		})
		changed, err := o.watch(t, upgradeTo(""), "kubeadm")
		o.must(t, err)
		hosttest.WantEqual(t, changed, "w2")
		o.must(t, o.plan(t.Context()))
		wantNone(t, o.Audit(target))
	})
}

func TestAnUpgradeOfOneControlPlaneAtATime(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 2)...)
		o.write(t, o.Inventory(oldVersion))
		o.must(t, o.run(t.Context(), install))
		for _, part := range [][2]string{
			{"cp1", "31 30 30 30 30"}, {"cp2", "31 31 30 30 30"}, {"cp3,w2", "31 31 31 30 31"}, {"w*", "31 31 31 31 31"},
		} {
			o.must(t, o.run(t.Context(), upgrade.on(part[0])))
			o.wantMinors(t, part[1])
		}
		o.must(t, o.plan(t.Context()))
		wantNone(t, o.Audit(newVersion))
	})
}

func TestApplyToSomeNodes(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 1, 4)...)
		o.write(t, o.Inventory(newVersion, "w3", "w4"))
		o.must(t, o.run(t.Context(), install))
		edits := kubeletEdit + "  sysctl: {vm.max_map_count: 262144}\n"
		o.write(t, o.Inventory(newVersion, "w3", "w4")+edits)
		before := o.state("lb1", "cp1", "w1")
		o.without("w1", func() { o.must(t, o.run(t.Context(), apply.on("w2"))) })
		wantSame(t, before, o.state("lb1", "cp1", "w1"))
		hosttest.WantText(t, fmt.Sprint(o.Files("w2", "/var/lib/kubelet")), "registryBurst: 200")

		o.write(t, o.Inventory(newVersion)+edits)
		o.must(t, o.run(t.Context(), apply.on("w3")))
		o.wantMinors(t, "31 31 31 31")
		hosttest.WantText(t, fmt.Sprint(o.state("w1", "cp1")), "w3.sim.invalid", "!registryBurst: 200", "!262144")
		hosttest.WantError(t, o.plan(t.Context()), "configure on w1", "!configure on w2")

		o.must(t, o.run(t.Context(), apply))
		o.must(t, o.plan(t.Context()))
		wantNone(t, o.Audit(newVersion))
	})
}

func TestOtherCommandsRespectMaintenance(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(2, 3, 2)...)
		held := []string{"lb1", "cp1", "w1"}
		o.must(t, o.run(t.Context(), startMaintenance(held...)))
		o.wantMinors(t, "31* 31 31 31* 31")
		hosttest.WantError(t, o.run(t.Context(), startMaintenance("cp2")), "no quorum")
		hosttest.WantError(t, o.run(t.Context(), startMaintenance("lb2")), "no balancer would be left")
		hosttest.WantError(t, o.run(t.Context(), upgradeTo("v1.32.2")), "cp1", "is in maintenance")

		hosttest.WantError(t, o.run(t.Context(), reboot), "cannot spare another control plane")

		before, boots := o.state(held...), o.Boots()
		o.write(t, o.Inventory(newVersion)+kubeletEdit)
		o.without("w1", func() { o.must(t, o.run(t.Context(), apply)) })
		o.ExpectOutage(true) // a second worker is cordoned
		o.must(t, o.run(t.Context(), procedure(reboot).on("worker")))
		wantSame(t, before, o.state(held...))
		hosttest.WantEqual(t, o.Boots()["w1"], boots["w1"])
		hosttest.WantText(t, fmt.Sprint(o.Files("lb2", "/var/lib/installer/taken-out")), "cp1")

		o.without("w1", func() { hosttest.WantError(t, o.run(t.Context(), endMaintenance(held...)), "w1") })
		o.must(t, o.run(t.Context(), endMaintenance(held...)))
		o.must(t, o.run(t.Context(), apply))
		o.must(t, o.plan(t.Context()))
		wantNone(t, o.Audit(newVersion))
	})
}

func TestInterruptedMaintenance(t *testing.T) {
	held := []string{"lb1", "cp1", "w1"}
	t.Run("start", scenario{
		hosts: sim.Names(2, 3, 2), prepare: installAll, run: startMaintenance(held...), repeats: true,
		expect: func(t *testing.T, o *operator) func() {
			return func() {
				o.wantMinors(t, "31* 31 31 31* 31")
				o.must(t, o.run(t.Context(), endMaintenance(held...)))
				wantNone(t, o.Audit(newVersion))
			}
		},
	}.interrupt)
	t.Run("end", scenario{
		hosts: sim.Names(2, 3, 2), run: endMaintenance(held...), version: newVersion,
		prepare: func(t *testing.T, o *operator) {
			installAll(t, o)
			o.must(t, o.run(t.Context(), startMaintenance(held...)))
		},
	}.interrupt)
}

func TestAWorkerThatWasLeftMidUpgradeIsTestedLater(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 2)...)
		o.write(t, o.Inventory(oldVersion))
		o.must(t, o.run(t.Context(), install))
		o.killAt(t, upgrade, func(p sim.Point) bool {
			return p.Host == "w1" && strings.HasSuffix(p.Command, "turn-upgrade") && strings.HasPrefix(p.Command, "remove-tree")
		})
		o.must(t, o.run(t.Context(), upgrade.on("w2")))
		o.write(t, o.Inventory(newVersion)+"rollout: {"+gateAgainst(newVersion, "/usr/bin/kubelet")+"}")
		hosttest.WantError(t, o.run(t.Context(), upgrade), "w1 was put back as it was")
		o.wantMinors(t, "31 31 31 30 31")
	})
}

func TestStagingSucceedsWithoutADeadWorker(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(0, 1, 2)...)
		o.write(t, o.Inventory(oldVersion))
		o.must(t, o.run(t.Context(), install))
		o.without("w2", func() {
			hosttest.WantText(t, o.warningsOf(t, upgradeUntil("staging", newVersion)), "w2")
			o.must(t, o.run(t.Context(), upgradeUntil("staging", newVersion)))
		})
		hosttest.WantText(t, fmt.Sprint(o.Files("w1", "/var/lib/installer/staged")), newVersion)
		o.wantMinors(t, "30 30 30")
	})
}

func TestAnUpgradeJudgesANodeAfterItsKubeletHasSettled(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		const network = "/etc/cni/net.d/10-routed.conflist"
		o := newOperator(t, sim.Names(1, 3, 1)...)
		o.write(t, o.Inventory(oldVersion))
		o.must(t, o.run(t.Context(), install))
		working := o.Files("w1", "/etc/cni")[network]
		setNetwork := func(content string) {
			o.WriteFile("w1", network, content)
			o.Sync("w1")
		}
		setNetwork("")
		hosttest.WantError(t, o.run(t.Context(), upgrade), "preflight", "w1: is not Ready")

		o.SwitchOff("w1")
		o.SwitchOn("w1")
		time.AfterFunc(5*time.Second, func() { setNetwork(working) })
		o.must(t, o.run(t.Context(), upgrade))
	})
}
