package procedures

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster/clustertest"
	"installer/internal/engine"
	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/runner"
)

// rollback restores a 1.30.3 backup onto nodes that all have one state. In more text for the inventory, BAD fails.
// The hosts run commands once the procedure is built.
func rollback(t *testing.T, state, balancer, more, etcd string) *runner.Procedure {
	t.Helper()
	text := clustertest.Upgraded + strings.ReplaceAll(more, "BAD", `'{{ 1 // 0 }}'`)
	states := map[string]string{"lb": balancer, "cp1": state, "cp2": state, "w1": state}
	c := clustertest.OpenWith(t, enrichment.Options{Rescue: true, Rebuild: true}, text, states)
	info := backup.Info{Cluster: c.Inventory.Name, Version: catalog.Version{Minor: 30, Patch: 3}, EtcdVersion: etcd, EtcdTag: etcd + "-0"}
	archive := &backup.Archive{Contents: backup.Contents{Info: info, ClusterConfiguration: kubeadmconfig.FromInventory(c.Inventory).Text()}}
	for _, name := range (kubeadmconfig.Cluster{}).Authorities() {
		archive.Files = append(archive.Files, backup.File{Path: layout.PKI + "/" + name, Content: "A"})
	}
	p, err := Restore(t.Context(), c, archive, "kubeconfig")
	if err != nil {
		t.Fatal(err)
	}
	hosttest.WantEqual(t, c.Host("w1").Facts.State.Joining, "") // the hosts' own facts stay as they were found
	for _, h := range c.Hosts {
		h.Conn().(*clustertest.Conn).Conn = hosttest.New(t).Host().Conn()
	}
	return p
}

func stepOf(p *runner.Procedure, name, host string) *engine.Step {
	if i := slices.IndexFunc(p.Graph.Steps, func(s *engine.Step) bool { return s.Name == name && s.Host == host }); i >= 0 {
		return p.Graph.Steps[i]
	}
	return nil
}

func needsSuccessOf(step, earlier *engine.Step) bool {
	return step != nil && earlier != nil &&
		slices.ContainsFunc(step.Needs, func(need *engine.Step) bool { return need == earlier || needsSuccessOf(need, earlier) })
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

func TestRestoreMarksRebuiltControlPlanesAtOnce(t *testing.T) {
	p := rollback(t, "", "", "", "3.5.12")
	begin := stepOf(p, "begin", "cp2")
	hosttest.WantEqual(t, len(begin.Needs), 0)
	hosttest.WantEqual(t, engine.Converge(t.Context(), begin.Action), nil)
	marker, err := p.Cluster.Host("cp2").ReadFile(t.Context(), "/var/lib/installer/joining")
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, marker, "restore\n")

	_, err = Install(t.Context(), p.Cluster, "kubeconfig")
	clustertest.WantRefused(t, err, "a restore is unfinished on cp1, cp2, w1")
}

func TestEtcdStaysPinnedUntilEveryControlPlaneHasJoined(t *testing.T) {
	p := rollback(t, clustertest.Worker, "", "", "3.6.5")
	hosttest.WantText(t, p.Preview(&engine.Result{}).String(), "run etcd 3.6.5-0", "at Kubernetes v1.30.3", "write v1.30.3 into")
	unpin := stepOf(p, "unpin etcd", "")
	hosttest.WantEqual(t, needsSuccessOf(unpin, stepOf(p, "join", "cp2")), true)
	hosttest.WantEqual(t, needsSuccessOf(unpin, stepOf(p, "join", "w1")), false)
	hosttest.WantEqual(t, needsSuccessOf(stepOf(p, "cluster.yaml", ""), stepOf(p, "restore", "cp1")), true)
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
		for _, state := range []string{clustertest.Worker, "", "cluster k8s.example.com"} {
			p := rollback(t, state, "", test.more, "3.5.12")
			plan := changesOf(t, stepOf(p, test.step, "w1").Action)
			if changed := plan != "" && strings.Contains(plan, test.change); changed == (state == clustertest.Worker) {
				t.Errorf("with %s, a host in the state %+v has the plan %q", test.more, state, plan)
			}
		}
	}
}

func TestRestoreGoesOnWithoutABalancersFailedConfigFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "haproxy.cfg.j2")
	for _, template := range []string{"{{ 1 // 0 }}", "{{ [1] | random }}", "{{"} {
		hosttest.WantEqual(t, os.WriteFile(path, []byte(template), 0o600), nil)
		for _, balancer := range []string{"", `listener 0.0.0.0:6443 users:(("haproxy",pid=1,fd=1))`} {
			p := rollback(t, clustertest.Worker, balancer, "  loadbalancer: {haproxy: {config_file: "+path+"}}", "3.5.12")
			plan := changesOf(t, stepOf(p, "balancer", "lb").Action.(engine.Sequence)[0])
			if strings.Contains(plan, "config_file") || (plan == "") != (balancer != "") {
				t.Errorf("with %s and %q, the plan is %q", template, balancer, plan)
			}
		}
	}
}
