package sim_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/diag"
	"installer/tests/sim"
)

// onCluster runs a test on a cluster with three control planes and two workers.
func onCluster(t *testing.T, version string, test func(*testing.T, *operator)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 2)...)
		o.write(t, o.Inventory(version))
		o.must(t, o.run(t.Context(), install))
		test(t, o)
	})
}

// changesOf runs a procedure, and returns the commands and requests by which it changed something.
func (o *operator) changesOf(t *testing.T, run procedure) (changes []string, err error) {
	o.Sabotage(func(p sim.Point) sim.Blow {
		if p.Moment == sim.After && !strings.Contains(p.String(), "lock") {
			changes = append(changes, p.String())
		}
		return sim.Spare
	})
	defer o.Sabotage(nil)
	err = o.run(t.Context(), run)
	return changes, err
}

func (o *operator) wantRefusal(t *testing.T, run procedure, text string) {
	t.Helper()
	changes, err := o.changesOf(t, run)
	if !diag.IsRefusal(err) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "restore") || len(changes) > 0 {
		t.Errorf("want a refusal with %q and no change; got %v, after %q", text, err, changes)
	}
}

func TestARefusalComesBeforeAnyChange(t *testing.T) {
	const harmless = "  sysctl: {vm.max_map_count: 262144}\n  cri: {containerdConfig: {oom_score: -500}}\n"
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		for edit, text := range map[string]string{
			"    apiServer: {extraArgs: {etcd-prefix: /other}}\n":                                         "--etcd-prefix cannot change",
			"  kubeadm_patches: {apiServer: [{groups: [control-plane], patch: {etcd-prefix: /other}}]}\n": "--etcd-prefix cannot change",
			"  kubeadm_kubelet: {cpuManagerPolicy: static}\n":                                             "reservedSystemCPUs",
		} {
			o.write(t, o.Inventory(newVersion)+edit+harmless)
			o.wantRefusal(t, apply, text)
		}
		o.write(t, o.Inventory(oldVersion))
		o.wantRefusal(t, apply, "the file is behind the cluster")
		o.wantRefusal(t, upgradeTo(""), "the file is behind the cluster")
	})
}

func TestInstallOnlyAdds(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		first := o.Inventory(newVersion) + "  etc_hosts: {192.0.2.200: [old.example.com]}\n"
		o.write(t, first)
		o.must(t, o.run(t.Context(), install))
		o.must(t, o.plan(t.Context()))

		tainted := strings.Replace(o.Inventory(newVersion), "name: w1,", `name: w1, taints: ["gpu:NoExecute"],`, 1)
		o.write(t, tainted+"  sysctl: {net.ipv4.ip_forward: 0}\n  kubeadm_kubelet: {maxPods: 9}\n")
		changes, err := o.changesOf(t, install)
		if o.must(t, err); len(changes) > 0 {
			t.Errorf("install made these changes: %q", changes)
		}
		o.write(t, first)
		o.must(t, o.plan(t.Context()))
	})
}

func TestInstallDoesNotLeaveANewHostUnknown(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 2)...)
		o.write(t, o.Inventory(newVersion, "w2")+"  etc_hosts: {192.0.2.200: [old.example.com]}\n")
		o.must(t, o.run(t.Context(), install))
		o.write(t, o.Inventory(newVersion))
		o.wantRefusal(t, install, "w2 cannot join without a change to")
		o.must(t, o.run(t.Context(), apply))
	})
}

func TestANoExecuteTaintComesAfterADrain(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		o.write(t, strings.Replace(o.Inventory(newVersion), "name: w1,", `name: w1, taints: ["gpu:NoExecute"],`, 1))
		changes, err := o.changesOf(t, apply)
		if o.must(t, err); !strings.Contains(strings.Join(changes, "\n"), "POST pods web-w1") {
			t.Errorf("no pod was evicted: %q", changes)
		}
		o.must(t, o.plan(t.Context()))
	})
}

func TestEncryptionComesWithOneKeyAndGoesOnlyWithConsent(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		o.write(t, o.Inventory(newVersion)+"  encryption_at_rest: true\n")
		o.must(t, o.run(t.Context(), apply))
		o.must(t, o.plan(t.Context()))
		o.write(t, o.Inventory(newVersion))
		o.wantRefusal(t, apply, "--allow-data-loss")
	})
}

func TestAWorkerLeftOutOfAnUpgradeIsLeftToUpgrade(t *testing.T) {
	onCluster(t, oldVersion, func(t *testing.T, o *operator) {
		o.write(t, o.Inventory(oldVersion, "w2"))
		o.must(t, o.run(t.Context(), upgrade))
		o.write(t, o.Inventory(newVersion))
		changes, err := o.changesOf(t, apply)
		if o.must(t, err); strings.Contains(strings.Join(changes, "\n"), "/usr/bin/kube") {
			t.Errorf("apply has replaced programs: %q", changes)
		}
		if err := o.plan(t.Context()); err == nil || !strings.Contains(err.Error(), "runs kubelet "+oldVersion) {
			t.Errorf("the plan is %v", err)
		}
		o.must(t, o.run(t.Context(), upgrade))
		o.must(t, o.plan(t.Context()))
		for _, finding := range o.Audit(newVersion) {
			t.Error(finding)
		}
	})
}
