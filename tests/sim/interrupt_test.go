package sim_test

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/diag"
	"installer/internal/host/hosttest"
	"installer/internal/operation"
	"installer/tests/sim"
)

var (
	everywhere = flag.Bool("everywhere", false, "also try each kill, cut link and power cut on a cluster of its own, which takes many minutes")
	// alike matches the number of any host but the first control plane.
	alike = regexp.MustCompile(`(cp)[2-9]|(lb|w)\d`)
)

const (
	nightly = "nightly.tar.gz"
	// memberID is the file by which simulated hosts tell one etcd member's data from another's.
	memberID = "/var/lib/etcd/member/id"
)

const long, short = time.Second, 100 * time.Millisecond

// kill is the blow that strikes the installer and no host.
const kill sim.Blow = "kill"

// scenario is a procedure, and the cluster that it starts from.
type scenario struct {
	hosts   []string
	prepare func(*testing.T, *operator)
	// stages, if set, come before run. Each is struck at all its points, and repeated until it is spared.
	stages  []procedure
	run     procedure
	version string
	// containerd, if set, is the version that all nodes must end with.
	containerd string
	// expect, if set, follows prepare, and returns what judges the end. Otherwise the cluster must be whole, and have lost no object.
	expect func(*testing.T, *operator) (verify func())
	// spared, if set, picks the points that are left to tests of their own.
	spared func(sim.Point) bool
	// refusal, if set, is what a rerun says when the run before it was struck after its last change.
	refusal string
	// repeats says that a run after one that has succeeded does it all again.
	repeats bool
}

func TestInterruptedInstall(t *testing.T) {
	scenario{
		hosts: sim.Names(2, 3, 1), run: install, version: oldVersion,
		prepare: func(t *testing.T, o *operator) { o.write(t, o.Inventory(oldVersion)) },
	}.interrupt(t)
}

func TestInterruptedUpgrade(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), run: upgrade,
		prepare: func(t *testing.T, o *operator) {
			o.write(t, crictlFollowing(o.Inventory(oldVersion)))
			o.must(t, o.run(t.Context(), install))
		},
		expect: func(t *testing.T, o *operator) func() {
			whole := scenario{version: newVersion}.expectWhole(t, o)
			return func() {
				whole()
				c, err := o.open(t.Context())
				o.must(t, err)
				defer c.Close()
				journal, err := operation.ReadJournal(t.Context(), c)
				o.must(t, err)
				wantNone(t, journal.Following)
			}
		},
	}.interrupt(t)
}

// crictlFollowing gives crictl a source that changes with the version, as its default does.
func crictlFollowing(inventory string) string {
	return strings.Replace(inventory, "invalid/crictl", "invalid/{{ services.kubeadm.kubernetesVersion }}/crictl", 1)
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

func installAll(t *testing.T, o *operator) {
	o.write(t, o.Inventory(newVersion))
	o.must(t, o.run(t.Context(), install))
}

func TestInterruptedRestore(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), prepare: installAll, run: restoreFrom(nightly),
		expect: func(t *testing.T, o *operator) func() {
			restored := o.backUpAndMoveOn(t)
			members := map[string]string{}
			for _, name := range sim.Names(0, 3, 0) {
				members[name] = o.Files(name, "/var/lib/etcd")[memberID]
			}
			return func() {
				restored()
				for name, id := range members {
					kept := false
					for path, content := range o.Files(name, "/var/lib/installer-set-aside") {
						kept = kept || strings.HasSuffix(path, memberID) && content == id
					}
					if !kept {
						t.Errorf("the old etcd data of %s was not set aside", name)
					}
				}
			}
		},
	}.interrupt(t)
}

func TestInterruptedRestoreOnBareHosts(t *testing.T) {
	hosts := sim.Names(1, 3, 1)
	scenario{
		hosts: hosts, prepare: installAll, run: restoreFrom(nightly),
		expect: func(t *testing.T, o *operator) func() {
			restored := o.backUpAndMoveOn(t)
			o.Reimage(hosts...)
			return restored
		},
	}.interrupt(t)
}

// backUpAndMoveOn takes a backup, then deletes one object and creates another. It returns what judges a restore.
func (o *operator) backUpAndMoveOn(t *testing.T) (verify func()) {
	const pki, ca = "/etc/kubernetes/pki", "/etc/kubernetes/pki/ca.crt"
	ctx, exit := context.WithCancel(t.Context())
	defer exit()
	c, err := o.open(ctx)
	o.must(t, err)
	client, err := c.API(ctx)
	o.must(t, err)
	configMaps := client.CoreV1().ConfigMaps(metav1.NamespaceDefault)
	create := func(name string) {
		_, err := configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		o.must(t, err)
	}

	create("earlier")
	o.must(t, o.run(ctx, backupTo(filepath.Join(o.folder, nightly))))
	whole, authority := scenario{version: newVersion}.expectWhole(t, o), o.Files("cp1", pki)[ca]
	o.must(t, configMaps.Delete(ctx, "earlier", metav1.DeleteOptions{}))
	create("later")
	o.ExpectOutage(true)
	return func() {
		whole()
		hosttest.WantEqual(t, o.Files("cp1", pki)[ca], authority)
		hosttest.WantEqual(t, o.Objects()["configmaps/default/later"], "")
	}
}

func TestInterruptedRemoveNode(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 2), prepare: installAll, run: removeNodes("cp1", "w2"),
		expect: func(t *testing.T, o *operator) func() { return o.expectRemoved(t, "cp1", "w2") },
	}.interrupt(t)
}

func TestInterruptedRemovalOfAnUnlistedNode(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), prepare: installAll, run: removeNodes("cp1"), refusal: `there is no node "cp1"`,
		expect: func(t *testing.T, o *operator) func() {
			o.write(t, o.Inventory(newVersion, "cp1"))
			return o.expectRemoved(t, "cp1")
		},
	}.interrupt(t)
}

func TestRemovalOfUnlistedNodesKilledBetweenTheirDeletions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(1, 1, 3)...)
		o.write(t, o.Inventory(newVersion, "w2", "w3"))
		o.ExpectOutage(true) // both are cordoned at once
		verify, remove := o.expectRemoved(t, "w2", "w3"), removeNodes("w2", "w3")
		o.killAt(t, remove, func(p sim.Point) bool { return p.Moment == sim.After && strings.HasPrefix(p.Command, "DELETE nodes") })
		o.must(t, o.run(t.Context(), remove))
		verify()
	})
}

func (o *operator) expectRemoved(t *testing.T, names ...string) (verify func()) {
	objects := o.Objects()
	for _, name := range names {
		delete(objects, "nodes/"+name)
	}
	return func() {
		wantNone(t, o.Audit(newVersion, names...))
		o.wantObjects(t, objects)
	}
}

func TestInterruptedCertsRenew(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), prepare: installAll, run: renewCerts,
		expect: func(t *testing.T, o *operator) func() { return o.expectRenewed(t) },
	}.interrupt(t)
}

func forgetsBoot(p sim.Point) bool { return p.Command == "rm /var/lib/installer/reboot" }

func TestInterruptedReboot(t *testing.T) {
	scenario{
		hosts: sim.Names(2, 3, 1), prepare: installAll, run: reboot, spared: forgetsBoot, repeats: true,
		expect: func(t *testing.T, o *operator) func() { return o.expectReboots(t, 1) },
	}.interrupt(t)
}

func TestRebootKilledWhileItRemovesItsRecords(t *testing.T) {
	hosts := sim.Names(1, 1, 1)
	killAfter := func(t *testing.T, removals, wantReboots int) {
		synctest.Test(t, func(t *testing.T) {
			o := installed(t, hosts...)
			verify := o.expectReboots(t, 2)
			o.killAt(t, reboot, func(p sim.Point) bool {
				if p.Moment == sim.After && forgetsBoot(p) {
					removals--
				}
				return removals == 0
			})
			o.must(t, o.run(t.Context(), reboot))
			verify()
			for name, boot := range o.Boots() {
				if boot.Reboots < wantReboots {
					t.Errorf("%s was rebooted only %d times", name, boot.Reboots)
				}
			}
		})
	}
	t.Run("after the last, a rerun is a new reboot", func(t *testing.T) { killAfter(t, len(hosts), 2) })
	// A host with no record may as well be one that a new command names, so it is rebooted again, never passed over.
	t.Run("after the first, a rerun reboots that host again", func(t *testing.T) { killAfter(t, 1, 1) })
}

// expectReboots sets only an upper bound, since a power cut may stand in for a host's reboot.
func (o *operator) expectReboots(t *testing.T, most int) (verify func()) {
	whole, before := scenario{version: newVersion}.expectWhole(t, o), o.Boots()
	return func() {
		whole()
		for name, boot := range o.Boots() {
			if boot.ID == before[name].ID || boot.Reboots > most {
				t.Errorf("%s went from boot %d to %d, in %d reboots", name, before[name].ID, boot.ID, boot.Reboots)
			}
		}
	}
}

func TestInterruptedReset(t *testing.T) {
	scenario{
		hosts: sim.Names(2, 3, 1), prepare: installAll, run: reset,
		expect: func(t *testing.T, o *operator) func() {
			o.ExpectOutage(true)
			return func() {
				wantNone(t, o.AuditReset())
				if len(o.backupsOfResets(t)) == 0 {
					t.Error("no backup was taken")
				}
				o.ExpectOutage(false)
				o.must(t, o.run(t.Context(), install))
				o.must(t, o.plan(t.Context()))
				wantNone(t, o.Audit(newVersion))
			}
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
		expect := s.expectWhole
		if s.expect != nil {
			expect = s.expect
		}
		verify := expect(t, o)
		o.SetTimes(sim.Times{
			Refresh: long, Packages: long, Download: long, Pull: long, Init: long, Join: long, UpgradeApply: long, UpgradeNode: long,
			Kubelet: short, StaticPod: 3 * short, Eviction: short, Boot: long,
		})
		for i, stage := range s.stages {
			s.persist(t, o, stage, blow, func(p sim.Point) bool {
				p.Command += fmt.Sprint(" in stage ", i+1)
				return due(p)
			})
		}
		s.persist(t, o, s.run, blow, due)
		verify()
	})
}

func (s scenario) persist(t *testing.T, o *operator, run procedure, blow sim.Blow, due func(sim.Point) bool) {
	var err error
	runs := 0
	for struck := true; struck; runs++ {
		process, die := context.WithCancel(t.Context())
		hit := false
		o.Sabotage(func(p sim.Point) sim.Blow {
			if hit && blow != sim.CutLink || s.spared != nil && s.spared(p) || !due(p) { // a run may outlive many cut links
				return sim.Spare
			}
			t.Log("struck:", blow, p)
			if hit = true; blow == kill {
				die()
			}
			return blow
		})
		err = o.run(process, run)
		o.Sabotage(nil)
		die()
		struck = hit && (err != nil || !s.repeats)
		time.Sleep(long)  // a host boots; and no two runs begin in one second, which names a restore's folder
		for o.Booting() { // a rerun would refuse
			time.Sleep(short)
		}
	}
	if runs > 1 && s.refusal != "" && diag.IsRefusal(err) {
		hosttest.WantError(t, err, s.refusal)
	} else {
		o.must(t, err)
	}
}

// expectWhole returns what finds any drift, any leftover, and the loss of any object that the cluster has now.
func (s scenario) expectWhole(t *testing.T, o *operator) (verify func()) {
	objects := o.Objects()
	return func() {
		o.must(t, o.plan(t.Context()))
		wantNone(t, o.Audit(s.version))
		if found := o.Containerds(); s.containerd != "" && found != s.containerd {
			t.Errorf("the nodes run containerd %s", found)
		}
		o.wantObjects(t, objects)
	}
}

func (o *operator) wantObjects(t *testing.T, objects map[string]string) {
	t.Helper()
	lost, after := maps.Clone(objects), o.Objects()
	maps.DeleteFunc(lost, func(name, uid string) bool { return after[name] == uid })
	if len(lost) > 0 {
		t.Errorf("these objects were lost: %s", slices.Sorted(maps.Keys(lost)))
	}
}

func wantNone(t *testing.T, findings []string) {
	t.Helper()
	for _, finding := range findings {
		t.Error(finding)
	}
}
