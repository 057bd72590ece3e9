package sim_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"filippo.io/age"

	"installer/internal/component/backups"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/tests/sim"
)

func TestTheBackupTimerFollowsTheCluster(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 1)...)
		plain := o.Inventory(oldVersion)
		// step runs a procedure, and counts the backups on cp1 and cp3.
		step := func(run procedure, counts string) {
			t.Helper()
			time.Sleep(time.Second)
			o.must(t, o.run(t.Context(), run))
			hosttest.WantEqual(t, fmt.Sprint(len(o.BackupsOn("cp1")), len(o.BackupsOn("cp3"))), counts)
		}
		timerRuns := func() bool {
			c, err := o.open(t.Context())
			o.must(t, err)
			state, err := backups.Read(t.Context(), c.Host("cp1"))
			o.must(t, err)
			return state.Active
		}
		read := func(path string) string {
			c, err := o.open(t.Context())
			o.must(t, err)
			content, err := c.Host("cp1").ReadFile(t.Context(), path)
			o.must(t, err)
			return content
		}

		o.write(t, plain+"backups: {schedule: whenever}\n")
		hosttest.WantText(t, fmt.Sprint(o.run(t.Context(), install)), `systemd does not take backups.schedule "whenever"`)
		hosttest.WantEqual(t, read("/var/lib/installer/cluster"), "")

		o.write(t, plain)
		step(install, "1 1")
		step(apply, "1 1")
		hosttest.WantEqual(t, timerRuns(), true)
		o.write(t, plain+"values: {unrelated: 1}\n")
		o.must(t, o.plan(t.Context()))

		key, _ := age.GenerateX25519Identity()
		bucket := "encrypt_to: [" + key.Recipient().String() + "], s3: {endpoint: 'http://s3.invalid', bucket: b, access_key: the-id, secret_key: the-key}"
		o.write(t, plain+"backups: {"+bucket+"} # once the-old-key\n")
		step(apply, "2 2")
		hosttest.WantText(t, read("/etc/installer-backup/cluster.yaml"), "cluster_name:", "bucket: b", "!the-id", "!the-key", "!the-old-key")

		o.write(t, plain+"backups: {schedule: false, "+bucket+"}\n")
		step(apply, "2 2")
		hosttest.WantEqual(t, timerRuns(), false)
		step(upgrade, "3 3")
		hosttest.WantText(t, strings.Join(o.BackupsOn("cp1"), " "), "-cp1-before-"+newVersion)

		o.write(t, o.Inventory(newVersion))
		step(backupTo(o.folder+"/saved.tar.gz"), "3 3")
		o.write(t, o.Inventory(newVersion)+"backups: {"+bucket+"}\n")
		step(restoreFrom("saved.tar.gz"), "3 3")
		hosttest.WantEqual(t, timerRuns(), true)
		o.must(t, o.plan(t.Context()))

		o.WriteFile("cp3", layout.Backups+"/0123456789abcdef/earlier.json", "{}")
		said, err := o.told(t.Context(), removeNodes("cp3"))
		o.must(t, err)
		hosttest.WantText(t, said, "cp3 keeps the backups of other clusters", "keys: "+layout.Backups+"/0123456789abcdef")
		hosttest.WantEqual(t, fmt.Sprint(o.BackupsOn("cp3")), "[earlier]")
		hosttest.WantText(t, read("/etc/installer-backup/bucket"), "the-key")
		step(reset, "3 1")
		hosttest.WantEqual(t, read("/etc/installer-backup/bucket")+read("/etc/systemd/system/installer-backup.timer"), "")
	})
}

// slowBackups makes each backup take an hour.
type slowBackups struct{ remote.Conn }

func (c slowBackups) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	if strings.HasPrefix(cmd.Name, "take backup") {
		time.Sleep(time.Hour)
	}
	return c.Conn.Run(ctx, cmd)
}

func TestRunningMembersTakeBackupsInTurn(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 1)...)
		o.connect = func(process context.Context) func(context.Context, inventory.Node) (remote.Conn, error) {
			return func(ctx context.Context, node inventory.Node) (remote.Conn, error) {
				conn, err := o.Connector(process)(ctx, node)
				return slowBackups{conn}, err
			}
		}
		hours := func(run procedure, more string) int {
			o.write(t, o.Inventory(oldVersion)+more)
			start := time.Now()
			o.must(t, o.run(t.Context(), run))
			return int(time.Since(start).Hours())
		}
		hosttest.WantEqual(t, hours(install, ""), 1)
		hosttest.WantEqual(t, hours(apply, "backups: {schedule: false}\n"), 0)
		hosttest.WantEqual(t, hours(apply, ""), 3)
	})
}
