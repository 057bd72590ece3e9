package observe

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"installer/enrichment"
	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/cluster/clustertest"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

// rollback returns a restore of a 1.30.3 backup onto hosts that all have one state.
func rollback(t *testing.T, state host.State) *Restore {
	t.Helper()
	path := filepath.Join(t.TempDir(), "cluster.yaml")
	hosttest.WantEqual(t, os.WriteFile(path, []byte(clustertest.Upgraded), 0o600), nil)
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
		Info:                 backup.Info{Cluster: after.Name, Version: old, EtcdVersion: "3.5.12", Nodes: []string{"cp1", "cp2", "w1"}},
		ClusterConfiguration: stored.Text(),
	}}
	for _, file := range missingAuthorities(archive.Contents) {
		archive.Files = append(archive.Files, backup.File{Path: file, Content: "a b\nc\n"})
	}
	return &Restore{Snapshot: &Snapshot{Cluster: c, Backup: archive}, Former: c}
}

func runningMember() host.State {
	return host.State{Format: "1", Cluster: "k8s.example.com", CA: "digest", KubeletConf: true}
}

func TestRestoreUsesTheBackupsVersion(t *testing.T) {
	r := rollback(t, runningMember())
	hosttest.WantText(t, r.Backup.ClusterConfiguration, catalog.KubeletLocalMode)
	hosttest.WantEqual(t, r.adoptBackup(), nil)
	hosttest.WantText(t, r.Inventory.Services.Thirdparties["/usr/bin/kubelet"].Source, "v1.30.3")
	hosttest.WantEqual(t, len(r.Config.Gates()), 0)
	hosttest.WantEqual(t, r.Config.API, "v1beta3")
	hosttest.WantEqual(t, r.Config.Get("kubernetesVersion"), "v1.30.3")
}

func TestRestoreRefusesABackupThatDoesNotFit(t *testing.T) {
	for want, spoil := range map[string]func(*backup.Archive){
		"backup of the cluster other":      func(a *backup.Archive) { a.Cluster = "other" },
		"lacks /etc/kubernetes/pki/ca.crt": func(a *backup.Archive) { a.Files = a.Files[1:] },
		"podSubnet cannot change":          func(a *backup.Archive) { a.ClusterConfiguration = "networking: {podSubnet: 10.0.0.0/16}" },
	} {
		r := rollback(t, runningMember())
		spoil(r.Backup)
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

func TestRestoreUsesAnEtcdThatReadsTheSnapshot(t *testing.T) {
	for _, test := range []struct {
		minor                        catalog.Minor
		stored, wrote, want, refusal string
	}{
		{minor: 37, wrote: "3.7.0"},
		{minor: 37, wrote: "3.6.8"},
		{minor: 36, wrote: "3.6.11"},
		{minor: 36},
		{minor: 36, wrote: "3.7.0", stored: "3.7.1-0"},
		{minor: 36, wrote: "3.7.0", want: "3.7.0-1"},
		{minor: 36, wrote: "3.7.0", stored: "3.6.11-0", want: "3.7.0-1"},
		{minor: 33, wrote: "3.6.5", want: "3.6.5-1"},
		{minor: 33, wrote: "3.7.0", refusal: "cannot read a snapshot of etcd 3.7.0, and before 1.34 kubeadm passes flags"},
		{minor: 37, wrote: "3.5.24", refusal: "whose etcd 3.7.0-0 cannot read a snapshot of etcd 3.5.24"},
	} {
		tag, err := etcdToPin(&backup.Archive{Contents: backup.Contents{
			Info:                 backup.Info{Version: catalog.Of(test.minor).Newest, EtcdVersion: test.wrote, EtcdTag: test.wrote + "-1"},
			ClusterConfiguration: "etcd: {local: {imageTag: '" + test.stored + "'}}",
		}})
		if tag != test.want || diag.IsRefusal(err) != (test.refusal != "") {
			t.Errorf("%+v: got %q, %v", test, tag, err)
		} else if err != nil {
			hosttest.WantError(t, err, test.refusal)
		}
	}
}

func TestASnapshotsStorageVersionGetsKubeadmsTagOfThatSeries(t *testing.T) {
	tag, err := etcdToPin(&backup.Archive{Contents: backup.Contents{Info: backup.Info{Version: catalog.Of(33).Newest, EtcdVersion: "3.6.0"}}})
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, tag, "3.6.8-0")
}

func TestRestoreKeepsTheLabelsOfANodeThatLacksOne(t *testing.T) {
	r := rollback(t, host.State{})
	r.Inventory.LeftOut = []string{"nodes[3].labels.zone"}
	hosttest.WantEqual(t, r.KeepsMetadata(r.Host("w1")), true)
	hosttest.WantEqual(t, r.KeepsMetadata(r.Host("cp1")), false)
}
