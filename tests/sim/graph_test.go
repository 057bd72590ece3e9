package sim_test

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

var update = flag.Bool("update", false, "rewrite the graphs in testdata")

// TestGraphs compares the graph of each procedure with its file in testdata/graphs.
func TestGraphs(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		names := sim.Names(2, 4, 3)
		o, bare := newOperator(t, names...), newOperator(t, names...)
		inventory := crictlFollowing(o.Inventory(oldVersion, "cp4", "w3"))

		bare.write(t, strings.Replace(inventory, "routed: {install: true}", "calico: {install: false}", 1))
		bare.wantGraph(t, "install-without-network", install)
		o.write(t, inventory)
		o.wantGraph(t, "install", install)
		o.must(t, o.run(t.Context(), install))

		o.write(t, crictlFollowing(o.Inventory(oldVersion)))
		o.wantGraph(t, "install-new-nodes", install)
		o.wantGraph(t, "apply-new-nodes", apply)
		o.write(t, crictlFollowing(o.Inventory(oldVersion, "cp4", "w2", "w3")))
		o.wantGraph(t, "plan-unlisted-node", planOnly)

		o.write(t, inventory)
		o.wantGraph(t, "remove-node", removeNodes("cp3", "w2"))
		o.wantGraph(t, "certs-renew", renewCerts)
		o.wantGraph(t, "reboot", reboot)
		o.wantGraph(t, "patch-os", patchOS)
		o.wantGraph(t, "maintenance-start", startMaintenance("lb1", "cp1", "w1"))
		o.wantGraph(t, "reset", reset)

		path := filepath.Join(o.folder, "nightly.tar.gz")
		o.wantGraph(t, "backup", backupTo(path))
		o.must(t, o.run(t.Context(), backupTo(path)))
		o.wantGraph(t, "restore", restoreFrom(path))
		bare.write(t, inventory)
		bare.wantGraph(t, "restore-bare-hosts", restoreFrom(path))

		o.must(t, o.AgeKubeletCertificate("cp2"))
		o.must(t, o.AgeKubeletCertificate("w1"))
		o.wantGraph(t, "certs-renew-overdue", renewCerts)

		twoMinors := upgradeTo("v1.32.2")
		o.wantGraph(t, "upgrade", twoMinors)
		o.killAt(t, twoMinors, func(p sim.Point) bool { return p.Host == "w2" && strings.HasPrefix(p.Command, "kubeadm upgrade node") })
		o.wantGraph(t, "upgrade-resumed", twoMinors)
		hosttest.WantEqual(t, strings.Join(o.Faults(), "\n"), "")
	})
}

func TestGraphsOfRotationAndRecovery(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 2)...)
		installEncrypted(t, o)
		for _, key := range rotatedKeys() {
			o.wantGraph(t, "rotate-"+key, rotate(key, ""))
		}
		o.wantGraph(t, "etcd-defrag", defragment)
		o.SwitchOff("cp2", "cp3")
		o.wantGraph(t, "etcd-recover", recoverEtcd("cp2", "cp3"))
		o.must(t, o.run(t.Context(), recoverEtcd("cp2", "cp3")))
		o.SwitchOn("cp2", "cp3")
		o.wantGraph(t, "apply-after-recovery", apply)
		wantNone(t, o.Faults())
	})
}

// killAt runs a procedure, and kills the installer at the first point that is due.
func (o *operator) killAt(t *testing.T, run procedure, due func(sim.Point) bool) {
	t.Helper()
	process, die := context.WithCancel(t.Context())
	defer die()
	o.Sabotage(func(p sim.Point) sim.Blow {
		if process.Err() == nil && due(p) {
			die()
		}
		return sim.Spare
	})
	defer o.Sabotage(nil)
	if err := o.run(process, run); process.Err() == nil {
		t.Fatalf("the run ended before it could be killed: %v", err)
	}
}

func (o *operator) wantGraph(t *testing.T, name string, build procedure) {
	t.Helper()
	var got []string
	for _, step := range o.build(t, build).graph.Steps {
		got = append(got, describe(step))
	}
	path := filepath.Join("testdata", "graphs", name+".txt")
	if *update {
		o.must(t, os.WriteFile(path, []byte(strings.Join(got, "\n")+"\n"), 0o644))
	}
	text, err := os.ReadFile(path)
	o.must(t, err)
	want := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	if slices.Equal(got, want) {
		return
	}
	difference := onlyIn(want, got, "- ") + onlyIn(got, want, "+ ")
	if difference == "" {
		difference = "the steps are in another order\n"
	}
	t.Errorf("the graph differs from %s:\n%sif that is intended, run this test with -update", path, difference)
}

func onlyIn(lines, others []string, mark string) (text string) {
	for _, line := range lines {
		if !slices.Contains(others, line) {
			text += mark + line + "\n"
		}
	}
	return text
}

// describe returns a step's line, such as "join@cp2 | needs: init@cp1; prepared cp2 | limits: control planes (1, rolling)".
func describe(step *engine.Step) string {
	parts := []string{stepLabel(step)}
	if step.Action == nil {
		parts = append(parts, "barrier")
	}
	parts = appendList(parts, "needs", step.Needs, stepLabel)
	parts = appendList(parts, "follows", step.After, stepLabel)
	parts = appendList(parts, "limits", step.Limits, limitLabel)
	return strings.Join(parts, " | ")
}

// appendList leaves out nil entries, as the engine does, and repeats.
func appendList[T any](parts []string, title string, items []*T, label func(*T) string) []string {
	var labels []string
	for _, item := range items {
		if item != nil {
			labels = append(labels, label(item))
		}
	}
	if len(labels) == 0 {
		return parts
	}
	slices.Sort(labels)
	return append(parts, title+": "+strings.Join(slices.Compact(labels), "; "))
}

func stepLabel(step *engine.Step) string { return strings.TrimSuffix(step.Name+"@"+step.Host, "@") }

func limitLabel(limit *engine.Limit) string {
	if limit.Rolling {
		return fmt.Sprintf("%s (%d, rolling)", limit.Name, limit.Size)
	}
	return fmt.Sprintf("%s (%d)", limit.Name, limit.Size)
}

func TestAResumedUpgradeListsOnlyWhatIsLeft(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 2)...)
		o.write(t, o.Inventory(oldVersion))
		o.must(t, o.run(t.Context(), install))
		hosttest.WantEqual(t, o.build(t, upgrade).preview, `Upgrade from v1.30.3 to v1.31.4:
  hop 1: v1.31.4
    + kubeadm gate ControlPlaneKubeletLocalMode=true
In each hop, after an etcd snapshot:
  1. control planes, drained, one at a time: cp2, cp3, cp1
  2. workers, drained, 1 at a time: w1, w2
`)
		moves := 0
		o.killAt(t, upgrade, func(p sim.Point) bool {
			if p.Moment == sim.After && strings.Contains(p.Command, "transfer-leadership") {
				moves++
			}
			return p.Host == "w2" && strings.HasPrefix(p.Command, "kubeadm upgrade node")
		})
		hosttest.WantEqual(t, moves, 1)
		hosttest.WantText(t, o.build(t, upgrade).preview, "1. workers, drained, 1 at a time: w2\n", "!cp", "!w1")
	})
}
