package sim_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"installer/internal/host/hosttest"
	"installer/internal/layout"
	"installer/tests/sim"
)

// expectRecovered returns what wants a whole cluster with all its objects and pods, but for the Nodes that join anew.
func (o *operator) expectRecovered(t *testing.T, rejoining ...string) (verify func()) {
	objects, pod, boot := o.Objects(), o.Pods()["default/web-w1"], o.Boots()["w1"]
	for _, name := range rejoining {
		delete(objects, "nodes/"+name)
	}
	return func() {
		o.must(t, o.plan(t.Context()))
		wantNone(t, o.Audit(newVersion))
		o.wantObjects(t, objects)
		hosttest.WantEqual(t, o.Pods()["default/web-w1"], pod)
		hosttest.WantEqual(t, o.Boots()["w1"], boot)
	}
}

// expectSetAside returns what wants a copy of the data that the hosts' members have now.
func (o *operator) expectSetAside(t *testing.T, names ...string) (verify func()) {
	before := o.Contents()
	return func() {
		for _, name := range names {
			kept := false
			for path, content := range o.Files(name, layout.SetAside) {
				kept = kept || strings.HasSuffix(path, memberID) && content == before[name+":"+memberID]
			}
			if !kept {
				t.Errorf("the old etcd data of %s was not set aside", name)
			}
		}
	}
}

func TestInterruptedRecoveryWithTwoWiped(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), prepare: installAll, run: recoverEtcd(),
		expect: func(t *testing.T, o *operator) func() {
			recovered, kept := o.expectRecovered(t, "cp1", "cp3"), o.expectSetAside(t, "cp2")
			o.Reimage("cp1", "cp3")
			return func() {
				o.Store("after")
				o.must(t, o.run(t.Context(), recoverEtcd())) // it must not start over
				o.must(t, o.run(t.Context(), apply))
				recovered()
				kept()
				hosttest.WantEqual(t, o.Objects()["configmaps/default/after"] != "", true)
			}
		},
	}.interrupt(t)
}

// The simulator notes a fault if a host with the old data is a backend, or its API server is asked.
func TestInterruptedRecoveryWithTwoFenced(t *testing.T) {
	scenario{
		hosts: sim.Names(2, 3, 1), prepare: installAll, run: recoverEtcd("cp1", "cp2"),
		expect: func(t *testing.T, o *operator) func() {
			recovered, kept := o.expectRecovered(t, "cp1", "cp2"), o.expectSetAside(t, "cp1", "cp2", "cp3")
			o.SwitchOff("cp1", "cp2")
			return func() {
				o.SwitchOff("lb1")
				o.SwitchOn("lb1", "cp1", "cp2")
				o.must(t, o.run(t.Context(), apply))
				recovered()
				kept()
			}
		},
	}.interrupt(t)
}

// aboutTheFence leaves out the rest of a join, which TestInterruptedApply has.
var aboutTheFence = regexp.MustCompile(`set aside|fenced|joining|haproxy|kubeadm join|DELETE nodes|^rm |^remove`)

func TestInterruptedApplyAfterARecovery(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), prepare: installAll, run: apply,
		spared: func(p sim.Point) bool { return !aboutTheFence.MatchString(p.Command) },
		expect: func(t *testing.T, o *operator) func() {
			recovered, kept := o.expectRecovered(t, "cp1", "cp2"), o.expectSetAside(t, "cp1", "cp2")
			o.SwitchOff("cp1", "cp2")
			o.must(t, o.run(t.Context(), recoverEtcd("cp1", "cp2")))
			o.SwitchOn("cp1", "cp2")
			return func() { recovered(); kept() }
		},
	}.interrupt(t)
}

// loseThreeOfFive leaves cp1, which has missed a write, and cp2.
func (o *operator) loseThreeOfFive() {
	o.SwitchOff("cp1")
	o.Store("newest")
	o.SwitchOff("cp3", "cp4", "cp5")
	o.SwitchOn("cp1")
}

func TestInterruptedRecoveryFromTheNewerOfTwo(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 5, 1), prepare: installAll, run: recoverEtcd("cp3", "cp4", "cp5"),
		expect: func(t *testing.T, o *operator) func() {
			o.loseThreeOfFive()
			recovered, kept := o.expectRecovered(t, "cp1", "cp3", "cp4", "cp5"), o.expectSetAside(t, sim.Names(0, 5, 0)...)
			return func() {
				o.SwitchOn("cp3", "cp4", "cp5")
				o.must(t, o.run(t.Context(), apply))
				recovered()
				kept()
			}
		},
	}.interrupt(t)
}

func TestABackupWithNoQuorumHasTheNewestData(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		hosts := sim.Names(1, 5, 1)
		o := installed(t, hosts...)
		o.loseThreeOfFive()
		whole := scenario{version: newVersion}.expectWhole(t, o)
		said, err := o.told(t.Context(), backupTo(filepath.Join(o.folder, nightly)))
		o.must(t, err)
		hosttest.WantText(t, said, "no quorum", "the data of cp2")
		for _, name := range []string{"cp1", "cp2"} {
			hosttest.WantEqual(t, o.Contents()[name+":"+layout.State+"/salvaged.db"], "")
		}
		o.SwitchOn("cp3", "cp4", "cp5")
		o.Reimage(hosts...)
		o.must(t, o.run(t.Context(), restoreFrom(nightly)))
		whole()
	})
}

func TestAResetWithNoQuorumSavesTheSurvivor(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		o.Store("precious")
		whole := scenario{version: newVersion}.expectWhole(t, o)
		o.Reimage("cp1", "cp3")
		o.ExpectOutage(true)
		o.must(t, o.run(t.Context(), reset))
		wantNone(t, o.AuditReset())
		saved := o.backupsOfResets(t)
		if len(saved) != 1 {
			t.Fatalf("the backups are %q", saved)
		}
		o.must(t, o.run(t.Context(), restoreFrom(saved[0])))
		whole()
	})
}

func TestAFencedHostStaysOutWhileAnotherJoins(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		recovered := o.expectRecovered(t, "cp2", "cp3")
		o.SwitchOff("cp2", "cp3")
		said, err := o.told(t.Context(), recoverEtcd("cp2", "cp3"))
		o.must(t, err)
		hosttest.WantText(t, said, "the cluster has what cp1 had, up to revision", "is missing", "`installer apply`")
		o.SwitchOn("cp2")
		hosttest.WantError(t, o.run(t.Context(), apply), "cp3", "unreachable")
		hosttest.WantText(t, o.Contents()["lb1:/etc/haproxy/haproxy.cfg"], "server cp1", "server cp2", "!server cp3")
		o.SwitchOn("cp3")
		o.must(t, o.run(t.Context(), apply))
		recovered()
	})
}

func TestARestoreEndsTheFence(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		restored := o.backUpAndMoveOn(t)
		o.SwitchOff("cp1", "cp2")
		o.must(t, o.run(t.Context(), recoverEtcd("cp1", "cp2")))
		o.SwitchOn("cp1", "cp2")
		time.Sleep(time.Second) // which names the folder for what is set aside
		o.must(t, o.run(t.Context(), restoreFrom(nightly)))
		restored()
	})
}

func TestAQuorumThatReturnsDuringARecovery(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		killedAfter string
		abandoned   bool
	}{
		"before anything is stopped": {"upload place - " + layout.State + "/recovery.json", true},
		"with the survivor stopped":  {"stop etcd", true},
		"with its data saved":        {"salvage", true},
		"with the fence half up":     {"upload place - " + layout.State + "/fenced", false},
		"behind the fence":           {"place etcd's data", false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				o := installed(t, sim.Names(1, 3, 1)...)
				recovered, run := o.expectRecovered(t, "cp2", "cp3"), recoverEtcd("cp2", "cp3")
				o.SwitchOff("cp2", "cp3")
				o.killAt(t, run, func(p sim.Point) bool { return p.Moment == sim.After && strings.HasPrefix(p.Command, test.killedAfter) })
				if o.SwitchOn("cp2", "cp3"); test.abandoned {
					o.Store("meanwhile")
					recovered = o.expectRecovered(t)
				}
				o.wantRefusal(t, apply, "`installer etcd recover` continues it")
				said, err := o.told(t.Context(), run)
				o.must(t, err)
				hosttest.WantEqual(t, strings.Contains(said, "nothing to recover"), test.abandoned)
				if !test.abandoned {
					o.must(t, o.run(t.Context(), apply))
				}
				recovered()
			})
		})
	}
}

// The prompt lies between the survey and the run, and may wait for long.
func TestAQuorumThatReturnsBeforeARecoveryIsConfirmed(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		o.SwitchOff("cp2", "cp3")
		var objects map[string]string
		err := o.run(t.Context(), recoverEtcd("cp2", "cp3").onceBuilt(func(built) {
			o.SwitchOn("cp2", "cp3")
			o.Store("meanwhile")
			objects = o.Objects()
		}))
		hosttest.WantError(t, err, "etcd has its quorum")
		wantNone(t, o.Audit(newVersion))
		o.wantObjects(t, objects)
	})
}

func TestWhatARecoveryRefuses(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		o.wantRefusal(t, recoverEtcd(), "etcd has its quorum")
		o.SwitchOff("cp3")
		o.wantRefusal(t, recoverEtcd("cp3"), "etcd has its quorum")
		o.SwitchOff("cp2")
		o.wantRefusal(t, recoverEtcd(), "--fenced cp2,cp3")
		o.wantRefusal(t, recoverEtcd("cp2"), "--fenced cp2,cp3")
		o.wantRefusal(t, recoverEtcd("cp2", "cp3", "cp9"), "is no control plane or balancer")

		o.write(t, o.Inventory(newVersion, "cp3")) // it is a member all the same
		o.wantRefusal(t, recoverEtcd("cp2"), "--fenced cp2,cp3")
		o.write(t, o.Inventory(newVersion))

		o.SwitchOff("lb1")
		o.wantRefusal(t, recoverEtcd("cp2", "cp3"), "--fenced cp2,cp3,lb1")
		o.SwitchOn("lb1")

		o.AgeCertificates(13*month, "cp1")
		o.wantRefusal(t, recoverEtcd("cp2", "cp3"), "installer certs renew")
	})
}
