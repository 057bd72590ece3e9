package sim_test

import (
	"context"
	"testing"
	"testing/synctest"

	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// backupOfReset is a reset up to the step that all wipes need, since the simulated hosts cannot be reset.
func backupOfReset(planned func()) procedure {
	return reset.onceBuilt(func(p built) {
		p.graph.Steps = p.graph.Steps[:1]
		planned()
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
		_, err := o.told(t.Context(), backupOfReset(func() { full = true }))
		hosttest.WantError(t, err, "nothing is reset without its backup", "no space left")

		said, err := o.told(t.Context(), backupOfReset(func() {}))
		o.must(t, err)
		hosttest.WantText(t, said, "reset without one", "no space left")
	})
}

func TestResetAdvisesOnlyARestoreThatWorks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, "cp1")
		said, err := o.told(t.Context(), backupOfReset(func() {}))
		o.must(t, err)
		hosttest.WantText(t, said, "restore --from")

		c, err := o.open(t.Context())
		o.must(t, err)
		o.must(t, c.Hosts[0].Write(t.Context(), "/etc/kubernetes/pki/sa.key", 0o600, ""))
		said, err = o.told(t.Context(), backupOfReset(func() {}))
		o.must(t, err)
		hosttest.WantText(t, said, "by hand", "sa.key", "!restore --from")
	})
}
