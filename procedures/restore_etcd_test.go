package procedures

import (
	"testing"

	"installer/internal/backup"
	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/host/hosttest"
)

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

func TestEtcdStaysPinnedUntilEveryControlPlaneHasJoined(t *testing.T) {
	r := rollback(t, runningMember())
	r.archive.EtcdVersion, r.archive.EtcdTag = "3.6.5", "3.6.5-0"
	hosttest.WantEqual(t, r.adoptBackup(), nil)
	hosttest.WantEqual(t, r.config.Get("etcd", "local", "imageTag"), "3.6.5-0")
	p := r.procedure(t.Context())
	hosttest.WantText(t, p.Preview.String(), "run etcd 3.6.5-0")
	unpin := restoreStep(p, "unpin etcd", "")
	hosttest.WantEqual(t, needsSuccessOf(unpin, restoreStep(p, "join", "cp2")), true)
	hosttest.WantEqual(t, needsSuccessOf(unpin, restoreStep(p, "join", "w1")), false)
}

func TestASnapshotsStorageVersionGetsKubeadmsTagOfThatSeries(t *testing.T) {
	tag, err := etcdToPin(&backup.Archive{Contents: backup.Contents{Info: backup.Info{Version: catalog.Of(33).Newest, EtcdVersion: "3.6.0"}}})
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, tag, "3.6.8-0")
}
