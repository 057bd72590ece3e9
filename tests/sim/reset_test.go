package sim_test

import (
	"context"
	"path/filepath"
	"testing"
	"testing/synctest"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

func (o *operator) backupsOfResets(t *testing.T) []string {
	t.Helper()
	saved, err := filepath.Glob(filepath.Join(o.folder, ".installer/snapshots/*-before-reset-*"))
	o.must(t, err)
	return saved
}

// writeOnFirstHost replaces a file behind the installer's back.
func (o *operator) writeOnFirstHost(t *testing.T, path, content string) {
	t.Helper()
	c, err := o.open(t.Context())
	o.must(t, err)
	o.must(t, c.Hosts[0].Write(t.Context(), path, 0o600, content))
}

func TestResetTakesABackupFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, "cp1", "w1")
		for range 2 {
			installAll(t, o)
			o.must(t, o.run(t.Context(), reset))
		}
		hosttest.WantEqual(t, len(o.backupsOfResets(t)), 2)

		installAll(t, o)
		o.writeOnFirstHost(t, "/etc/kubernetes/admin.conf", "damaged")
		o.must(t, o.run(t.Context(), reset))
		hosttest.WantEqual(t, len(o.backupsOfResets(t)), 2)
		wantNone(t, o.AuditReset())
	})
}

// fillable is a host that cannot make a snapshot while its disk is full.
type fillable struct {
	remote.Conn
	full *bool
}

func (f fillable) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	if *f.full && cmd.Name == "etcdctl snapshot save" {
		return nil, &remote.ExitError{Command: cmd.Name, Code: 1, Output: "no space left"}
	}
	return f.Conn.Run(ctx, cmd)
}

func TestResetKeepsToTheBackupThatItPlanned(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o, full := installed(t, "cp1"), false
		o.connect = func(process context.Context) func(context.Context, inventory.Node) (remote.Conn, error) {
			connect := o.Connector(process)
			return func(ctx context.Context, node inventory.Node) (remote.Conn, error) {
				conn, err := connect(ctx, node)
				return fillable{conn, &full}, err
			}
		}
		err := o.run(t.Context(), reset.onceBuilt(func(built) { full = true }))
		hosttest.WantError(t, err, "nothing is reset without its backup", "no space left")
		wantNone(t, o.Audit(newVersion))

		said, err := o.told(t.Context(), reset)
		o.must(t, err)
		hosttest.WantText(t, said, "reset without one", "no space left")
		wantNone(t, o.AuditReset())
	})
}

func TestResetAdvisesOnlyARestoreThatWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, "cp1")
		whole := scenario{version: newVersion}.expectWhole(t, o)
		said, err := o.told(t.Context(), reset)
		o.must(t, err)
		saved := o.backupsOfResets(t)[0]
		hosttest.WantText(t, said, "restore --from "+saved)
		o.must(t, o.run(t.Context(), restoreFrom(saved)))
		whole()

		o.writeOnFirstHost(t, "/etc/kubernetes/pki/sa.key", "")
		said, err = o.told(t.Context(), reset)
		o.must(t, err)
		hosttest.WantText(t, said, "by hand", "sa.key", "!restore --from")
	})
}
