package procedures

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
)

// rescuedRestore returns the restore of rollback's cluster from an inventory with more text, in which BAD fails.
func rescuedRestore(t *testing.T, state host.State, more string) *restoration {
	t.Helper()
	r := rollback(t, state)
	hosttest.WantEqual(t, r.adoptBackup(), nil)
	text := upgradedInventory + strings.ReplaceAll(more, "BAD", `'{{ 1 // 0 }}'`)
	options := enrichment.Options{Rescue: true, Rebuild: true, Version: &r.archive.Version}
	loaded, err := enrichment.Parse(r.Path, []byte(text), options)
	if err != nil {
		t.Fatal(err)
	}
	r.Inventory = loaded.Cluster
	hosttest.WantEqual(t, r.findSetUp(t.Context()), nil)
	return r
}

// changesOf returns the changes that a step's action would make, or the fault of a host that lacks a program.
func changesOf(t *testing.T, action engine.Action) string {
	if parts, ok := action.(engine.Sequence); ok {
		var all string
		for _, part := range parts {
			all += changesOf(t, part)
		}
		return all
	}
	changes, err := action.Check(t.Context())
	if err != nil {
		return err.Error() + "\n"
	}
	return strings.Join(hosttest.Describe(changes), "\n")
}

func TestRestoreLeavesASectionThatLacksAValue(t *testing.T) {
	for _, test := range []struct{ more, step, change string }{
		{"  thirdparties: {/opt/a: {source: BAD}}", "files", "crictl"},
		{"  packages: {remove: {include: ['a*'], exclude: [BAD]}}", "packages", ""},
		{"  etc_hosts: {192.0.2.9: [BAD]}", "system", "/etc/hosts"},
		{"  cri: {containerdConfig: {root: BAD}}", "containerd", ""},
		{"  kubeadm_patches: {kubelet: [{groups: [worker], patch: {maxPods: BAD}}]}", "kubelet", ""},
		{"files: [{path: /etc/a, content: BAD}, {path: /etc/b, content: b}]", "own files", ""},
	} {
		for _, state := range []host.State{runningMember(), {}, {Format: "1", Cluster: "k8s.example.com"}} {
			p := rescuedRestore(t, state, test.more).procedure(t.Context())
			plan := changesOf(t, restoreStep(p, test.step, "w1").Action)
			if changed := plan != "" && strings.Contains(plan, test.change); changed == state.KubeletConf {
				t.Errorf("with %s, a host in the state %+v has the plan %q", test.more, state, plan)
			}
		}
	}
}

func TestRestoreKeepsTheLabelsOfANodeThatLacksOne(t *testing.T) {
	r := rescuedRestore(t, host.State{}, "")
	r.Inventory.LeftOut = []string{"nodes[3].labels.zone"}
	hosttest.WantEqual(t, r.leavesMetadata(r.Host("w1")), true)
	hosttest.WantEqual(t, r.leavesMetadata(r.Host("cp1")), false)
}

func TestRestoreGoesOnWithoutABalancersFailedConfigFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "haproxy.cfg.j2")
	for _, template := range []string{"{{ 1 // 0 }}", "{{ [1] | random }}", "{{"} {
		hosttest.WantEqual(t, os.WriteFile(path, []byte(template), 0o600), nil)
		for _, listeners := range [][]host.Listener{nil, {{Process: "haproxy"}}} {
			r := rescuedRestore(t, runningMember(), "  loadbalancer: {haproxy: {config_file: "+path+"}}")
			r.Host("lb").Facts.Listeners = listeners
			hosttest.WantEqual(t, r.findSetUp(t.Context()), nil)
			services := restoreStep(r.procedure(t.Context()), "balancer", "lb").Action.(engine.Sequence)
			plan := changesOf(t, services[0])
			if strings.Contains(plan, "config_file") || (plan == "") != (listeners != nil) {
				t.Errorf("with %s and the listeners %v, the plan is %q", template, listeners, plan)
			}
		}
	}
}
