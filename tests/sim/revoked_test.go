package sim_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/backup/backuptest"
	"installer/internal/cluster"
	"installer/internal/host/hosttest"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/runner"
	"installer/tests/sim"
)

func TestARestoreThatRevivesAKeyIsALoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nodes := []string{"cp1", "cp2", "w1"}
		o := installed(t, sim.Names(1, 2, 1)...)
		path := filepath.Join(o.folder, "early.tar.gz")
		o.must(t, o.run(t.Context(), backupTo(path)))
		wantLoss := func(texts ...string) {
			t.Helper()
			_, losses, _ := o.planRestore(t, path)
			hosttest.WantText(t, strings.Join(losses, "\n"), texts...)
		}

		// As a rotation leaves the hosts of a cluster that was only adopted.
		old := pki.CADigest(o.Files("cp1", layout.PKI)[layout.CA])
		next, _ := backuptest.NewCA()
		o.ExpectOutage(true)
		for _, name := range nodes {
			o.WriteFile(name, layout.CA, next)
			o.WriteFile(name, layout.State+"/cluster", "")
		}
		for _, name := range nodes[:2] {
			o.WriteFile(name, layout.Retired, "ca "+old+"\n")
		}
		wantLoss("revives a revoked CA", "!replaced by another", "!service account")

		allowed := func(ctx context.Context, c *cluster.Cluster, kubeconfig string) (*runner.Procedure, error) {
			c.AllowLoss = true
			return restoreFrom(path)(ctx, c, kubeconfig)
		}
		ctx, kill := context.WithCancel(t.Context())
		o.Sabotage(func(point sim.Point) sim.Blow {
			if strings.HasPrefix(point.Command, "place etcd's data") {
				kill()
			}
			return sim.Spare
		})
		hosttest.WantError(t, o.run(ctx, allowed))
		o.Sabotage(nil)
		for _, name := range nodes[:2] {
			hosttest.WantEqual(t, o.Files(name, layout.PKI)[layout.Retired], "")
		}
		wantLoss("revives a revoked CA", "!replaced by another")
		o.must(t, o.run(t.Context(), allowed))

		o.Reimage(nodes...)
		wantLoss("!revives")
		o.WriteFile("cp2", layout.Backups+"/id/later.json", fmt.Sprintf(
			`{"format": 1, "cluster": "c", "cluster_id": %q, "time": "2027-01-02T00:00:00Z", "retired": ["ca %s"]}`, old[:16], old))
		wantLoss("revives a revoked CA")
	})
}
