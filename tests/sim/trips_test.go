package sim_test

import (
	"context"
	"strings"
	"testing"

	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/ssh"
	"installer/tests/sim"
)

func TestNothingToDoTakesFewRoundTrips(t *testing.T) {
	o := newOperator(t, sim.Names(2, 3, 3)...)
	t.Setenv("HOME", o.folder)
	t.Setenv("SSH_AUTH_SOCK", "")
	o.must(t, o.ListenSSH(o.folder, 0))
	o.connect = func(process context.Context) func(context.Context, inventory.Node) (remote.Conn, error) {
		dialer := ssh.NewDialer(ssh.Options{})
		context.AfterFunc(process, dialer.Close)
		return dialer.Connect
	}
	o.write(t, o.Inventory(oldVersion))
	runInstall := func(ctx context.Context) error { return o.run(ctx, install) }
	o.must(t, runInstall(t.Context()))
	o.Sabotage(func(p sim.Point) sim.Blow {
		t.Errorf("with nothing to do, a change: %s", p)
		return sim.Spare
	})
	for name, run := range map[string]func(context.Context) error{"plan": o.plan, "install": runInstall} {
		o.Trips("w1")
		o.must(t, run(t.Context()))
		trips := o.Trips("w1")
		if t.Logf("%s: %d round trips to a worker", name, trips); trips == 0 || trips > 10 {
			t.Error("want 1 to 10")
		}
	}
	for _, finding := range o.Audit(oldVersion) {
		t.Error(finding)
	}
}

func TestUnknownCommandIsNamed(t *testing.T) {
	o := newOperator(t, "w1")
	conn, err := o.Connector(t.Context())(t.Context(), inventory.Node{Name: "w1"})
	o.must(t, err)
	_, err = conn.Run(t.Context(), remote.Script("polish", "true", "brass"))
	if err == nil || !strings.Contains(err.Error(), `"polish brass"`) || len(o.Faults()) != 1 {
		t.Errorf("got %v, and the faults %q", err, o.Faults())
	}
}
