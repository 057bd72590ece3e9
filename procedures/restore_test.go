package procedures

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"installer/enrichment"
	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

const upgradedInventory = `
cluster_name: k8s.example.com
node_defaults: {username: root}
nodes:
  - {name: lb, internal_address: 192.0.2.11, roles: [balancer]}
  - {name: cp1, internal_address: 192.0.2.12, roles: [control-plane]}
  - {name: cp2, internal_address: 192.0.2.13, roles: [control-plane]}
  - {name: w1, internal_address: 192.0.2.14, roles: [worker]}
plugins: {routed: {install: true}}
services:
  kubeadm: {kubernetesVersion: v1.31.4, networking: {podSubnet: 10.128.0.0/14}}
`

// rollback returns a restore of a 1.30.3 backup onto hosts that all have one state.
func rollback(t *testing.T, state host.State) *restoration {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	hosttest.WantEqual(t, os.WriteFile(path, []byte(upgradedInventory), 0o600), nil)
	at := func(version catalog.Version) (*inventory.Cluster, error) {
		loaded, err := enrichment.Load(path, enrichment.Options{Version: &version})
		if err != nil {
			t.Fatal(err)
		}
		return loaded.Cluster, nil
	}
	old := catalog.Version{Minor: 30, Patch: 3}
	before, _ := at(old)
	after, _ := at(catalog.Version{Minor: 31, Patch: 4})
	c := &cluster.Cluster{Source: cluster.Source{Inventory: after, Path: path, At: at}}
	for _, node := range after.Nodes {
		m := hosttest.New(t)
		if m.Node = node; node.InKubernetes() {
			m.Facts.State = state
		}
		c.Hosts = append(c.Hosts, m.Host())
	}
	for _, h := range cluster.Members(c.With(inventory.ControlPlane)) {
		c.UseLast(h)
	}
	// As after the upgrade has prepared it: with a gate that 1.30 does not know.
	stored, _ := kubeadmconfig.FromInventory(before).PreparedFor(after)
	archive := &backup.Archive{Path: "before.tar.gz", Contents: backup.Contents{
		Info:                 backup.Info{Cluster: after.Name, Version: old, EtcdVersion: "3.5.12", Time: time.Unix(0, 0).UTC(), Nodes: []string{"cp1", "cp2", "w1"}},
		ClusterConfiguration: stored.Text(),
	}}
	for _, file := range missingAuthorities(archive.Contents) {
		archive.Files = append(archive.Files, backup.File{Path: file, Content: "a b\nc\n"})
	}
	return &restoration{convergence: &convergence{Cluster: c, kubeconfig: "kubeconfig"}, archive: archive, folder: setAsideDir + "/now"}
}

func runningMember() host.State {
	return host.State{Format: "1", Cluster: "k8s.example.com", CA: "digest", KubeletConf: true}
}

// restoreStep finds a step by its name and host.
func restoreStep(p *Procedure, name, host string) *engine.Step {
	if i := slices.IndexFunc(p.Graph.Steps, func(s *engine.Step) bool { return s.Name == name && s.Host == host }); i >= 0 {
		return p.Graph.Steps[i]
	}
	return nil
}

func needsSuccessOf(step, earlier *engine.Step) bool {
	return step != nil && earlier != nil &&
		slices.ContainsFunc(step.Needs, func(need *engine.Step) bool { return need == earlier || needsSuccessOf(need, earlier) })
}

func TestRestoreStopsNothingUntilItCanGoOn(t *testing.T) {
	r := rollback(t, runningMember())
	hosttest.WantEqual(t, r.adoptBackup(), nil)
	p := r.procedure(t.Context())
	const stop = "stop and set aside"
	for _, order := range []struct {
		step, host, earlier, earlierHost string
		needed                           bool
	}{
		{stop, "cp2", "unpack snapshot", "cp1", true},
		{stop, "w1", "unpack snapshot", "cp1", true},
		{stop, "cp1", "images", "cp2", true},
		{stop, "cp1", "balancer", "lb", true},
		{"restore", "cp1", stop, "cp2", true},
		{"restore", "cp1", stop, "w1", false},
		{"restore", "cp1", "images", "w1", false},
		{"join", "cp2", "restore", "cp1", true},
		{"join", "w1", stop, "w1", true},
		{"cluster.yaml", "", "restore", "cp1", true},
		{"kubeconfig", "", "restore", "cp1", true},
	} {
		step, earlier := restoreStep(p, order.step, order.host), restoreStep(p, order.earlier, order.earlierHost)
		if step == nil || earlier == nil || needsSuccessOf(step, earlier) != order.needed {
			t.Errorf("want %+v", order)
		}
	}
	for _, step := range p.Graph.Steps {
		if slices.Contains([]string{"init", "configure", "add-ons", "begin"}, step.Name) {
			t.Errorf("the restore has the step %s", step.Name)
		}
	}
	hosttest.WantText(t, p.Preview.String(), "at Kubernetes v1.30.3", "every pod on cp1, cp2, w1", r.folder, "write v1.30.3 into")
}

func TestRestoreMarksRebuiltControlPlanesAtOnce(t *testing.T) {
	r := rollback(t, host.State{})
	hosttest.WantEqual(t, r.adoptBackup(), nil)
	p := r.procedure(t.Context())
	hosttest.WantText(t, p.Preview.String(), "set up cp1, cp2, w1 anew")
	begin := restoreStep(p, "begin", "cp2")
	hosttest.WantEqual(t, len(begin.Needs), 0)
	hosttest.WantEqual(t, engine.Converge(t.Context(), begin.Action), nil)

	marker, err := r.Host("cp2").ReadFile(t.Context(), "/var/lib/installer/joining")
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, marker, "restore\n")
	_, err = Install(t.Context(), rollback(t, host.State{Joining: "restore"}).Cluster, "kubeconfig")
	hosttest.WantError(t, err, "a restore is unfinished on cp1, cp2, w1")
	hosttest.WantEqual(t, diag.IsRefusal(err), true)
}

func TestRestoreUsesTheBackupsVersion(t *testing.T) {
	r := rollback(t, runningMember())
	hosttest.WantText(t, r.archive.ClusterConfiguration, catalog.KubeletLocalMode)
	hosttest.WantEqual(t, r.adoptBackup(), nil)
	hosttest.WantText(t, r.Inventory.Services.Thirdparties["/usr/bin/kubelet"].Source, "v1.30.3")
	hosttest.WantEqual(t, len(r.config.Gates()), 0)
	hosttest.WantEqual(t, r.config.API, "v1beta3")
	hosttest.WantEqual(t, r.config.Get("kubernetesVersion"), "v1.30.3")
}

func TestRestoreRefusesABackupThatDoesNotFit(t *testing.T) {
	for want, spoil := range map[string]func(*backup.Archive){
		"backup of the cluster other":      func(a *backup.Archive) { a.Cluster = "other" },
		"lacks /etc/kubernetes/pki/ca.crt": func(a *backup.Archive) { a.Files = a.Files[1:] },
		"podSubnet cannot change":          func(a *backup.Archive) { a.ClusterConfiguration = "networking: {podSubnet: 10.0.0.0/16}" },
	} {
		r := rollback(t, runningMember())
		spoil(r.archive)
		err := r.adoptBackup()
		hosttest.WantError(t, err, want)
		hosttest.WantEqual(t, diag.IsRefusal(err), true)
	}
}

func TestRestoreTakesOnlyItsOwnClustersHosts(t *testing.T) {
	for _, c := range []struct {
		state host.State
		want  string
	}{
		{host.State{}, ""},
		{runningMember(), ""},
		{host.State{Cluster: "k8s.example.com", EtcdData: true}, ""},
		{host.State{Joining: "restore"}, ""},
		{host.State{CA: hosttest.SHA256("abc"), KubeletConf: true}, ""},
		{host.State{CA: "another", KubeletConf: true}, "CA is not the backup's"},
		{host.State{EtcdData: true}, "CA is not the backup's"},
		{host.State{Cluster: "other", KubeletConf: true}, "belongs to the cluster other"},
		{host.State{Format: "2"}, "newer installer"},
	} {
		r := rollback(t, c.state)
		hosttest.WantEqual(t, r.adoptBackup(), nil)
		if err := r.checkHosts().Err(); c.want == "" {
			hosttest.WantEqual(t, err, nil)
		} else {
			hosttest.WantError(t, err, c.want)
		}
	}
}

func TestRestoreNeedsEveryControlPlaneButNoWorker(t *testing.T) {
	r := rollback(t, runningMember())
	hosttest.WantEqual(t, r.adoptBackup(), nil)
	for _, h := range r.Hosts[2:] {
		r.Absent = append(r.Absent, cluster.Absent{Node: h.Node, Err: errors.New("no route")})
	}
	r.Hosts = r.Hosts[:2]
	report := r.checkHosts()
	if len(report.Problems) != 1 || report.Problems[0].Host != "cp2" || len(report.Warnings) != 1 || report.Warnings[0].Host != "w1" {
		t.Errorf("got %+v", report)
	}
}

func TestBackupTakesSharedFilesOnly(t *testing.T) {
	m := hosttest.New(t)
	// The test machine moves absolute paths under its root, and tar is given relative ones.
	tar, err := os.Readlink(m.Path("/bin/tar"))
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, os.Symlink(tar, m.Path("/bin/real-tar")), nil)
	m.Fake("tar", `shift 2; exec real-tar "$@"`)
	shared := []string{pkiDir + "/ca.key", pkiDir + "/etcd/ca.crt", pkiDir + "/oidc/apiserver.crt", "/srv/my keys/encryption.yaml"}
	for _, file := range append(shared, pkiDir+"/apiserver.key", pkiDir+"/etcd/peer.crt", "/srv/my keys/unrelated") {
		m.Write(file, "holds "+file)
	}
	files, err := sharedFiles(t.Context(), m.Host(), `
spec:
  containers:
    - name: kube-apiserver
      command: [kube-apiserver, --encryption-provider-config=/keys/encryption.yaml, --oidc-ca-file=/in/the/image]
      volumeMounts: [{name: keys, mountPath: /keys/}]
  volumes: [{name: keys, hostPath: {path: /srv/my keys}}]`)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, len(files), len(shared))
	for _, file := range shared {
		hosttest.WantEqual(t, backup.Contents{Files: files}.File(file), "holds "+file)
	}
}

func TestBackupHasTheLowestVersionThatRuns(t *testing.T) {
	running := func(tag string) map[string]controlplane.Manifest {
		text := "spec: {containers: [{name: kube-apiserver, image: 'registry.example.com/kube-apiserver:" + tag + "'}]}"
		return map[string]controlplane.Manifest{controlplane.APIServer: controlplane.Manifest(text)}
	}
	stored := catalog.Version{Minor: 31, Patch: 4}
	mixed := map[string]map[string]controlplane.Manifest{"cp1": running("v1.31.4"), "cp2": running("v1.30.3")}
	hosttest.WantEqual(t, lowestVersion(mixed, stored).String(), "v1.30.3")
	hosttest.WantEqual(t, lowestVersion(map[string]map[string]controlplane.Manifest{"cp1": running("custom")}, stored), stored)
}
