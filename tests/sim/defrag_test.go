package sim_test

import (
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

const (
	quota       = 2 << 30
	defragments = "etcd /v3/maintenance/defragment"
)

func (o *operator) wantRoom(t *testing.T) {
	t.Helper()
	if wasted, alarmed := o.EtcdSpace(); wasted > 0 || alarmed {
		t.Errorf("etcd wastes %d bytes; its alarm is %t", wasted, alarmed)
	}
}

func TestInterruptedDefragmentation(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), prepare: installAll, run: defragment, repeats: true,
		expect: func(t *testing.T, o *operator) func() {
			whole := scenario{version: newVersion}.expectWhole(t, o)
			o.FillEtcd(quota/4, quota*3/4)
			return func() { o.wantRoom(t); whole() }
		},
	}.interrupt(t)
}

// A killed run leaves the result of its job on the host, which a later one must not take for its own.
func TestADefragmentationAfterOneThatWasGivenUp(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		o.killAt(t, defragment, func(p sim.Point) bool { return p.Moment == sim.After && strings.HasPrefix(p.Command, defragments) })
		o.must(t, o.run(t.Context(), apply))
		o.FillEtcd(quota/4, quota*3/4)
		o.must(t, o.run(t.Context(), defragment))
		o.wantRoom(t)
	})
}

func TestDefragmentation(t *testing.T) {
	onCluster(t, newVersion, func(t *testing.T, o *operator) {
		for _, leader := range []string{"cp1", "cp2"} {
			o.Elect(leader)
			order, err := o.watch(t, defragment, defragments)
			o.must(t, err)
			if turns := strings.Fields(order); len(turns) != 3 || turns[2] != leader {
				t.Errorf("with %s as the leader, the order is %s", leader, order)
			}
		}

		o.FillEtcd(quota*98/100, quota*2/100)
		hosttest.WantError(t, o.run(t.Context(), defragment), "the alarm stays", "quota-backend-bytes")
		_, alarmed := o.EtcdSpace()
		hosttest.WantEqual(t, alarmed, true)

		o.FillEtcd(quota/2, quota/2) // objects were deleted
		o.must(t, o.run(t.Context(), defragment))
		o.wantRoom(t)
		wantNone(t, o.Audit(newVersion))

		o.SwitchOff("cp3")
		o.wantRefusal(t, defragment, "its etcd is not healthy")
	})
}
