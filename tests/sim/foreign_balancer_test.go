package sim_test

import (
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

// The simulator numbers lb1, three control planes and two workers from 10.11.0.11.
const (
	foreignStart = `global
    stats socket /run/theirs.sock level admin
frontend web
    bind :443
    default_backend workers
backend workers
    server w1 10.11.0.15:20443 check send-proxy
`
	foreignAPI = `listen api
    bind :6443
    server cp1 10.11.0.12:6443 check
    server cp2 10.11.0.13:6443 check
`
	newWorker       = "    server w2 10.11.0.16:20443 check send-proxy\n"
	newControlPlane = "    server cp3 10.11.0.14:6443 check\n"
)

func behindAForeignHAProxy(t *testing.T, o *operator) {
	o.write(t, o.Inventory(newVersion, "cp3", "w2"))
	o.must(t, o.run(t.Context(), install))
	o.RunHAProxy("lb1", foreignStart+foreignAPI)
}

func (o *operator) wantForeignHAProxy(t *testing.T, config string) {
	t.Helper()
	files := o.Files("lb1", "/etc/haproxy")
	hosttest.WantEqual(t, files[haproxyConfig], config)
	hosttest.WantEqual(t, len(files)+len(o.Files("lb1", "/etc/systemd/system/haproxy.service.d")), 1)
}

func TestAForeignHAProxyIsLeftAlone(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 2)...)
		behindAForeignHAProxy(t, o)
		o.must(t, o.plan(t.Context()))
		o.Sabotage(func(p sim.Point) sim.Blow {
			if strings.Contains(p.Command, "haproxy") {
				t.Error("apply got to the point", p)
			}
			return sim.Spare
		})
		o.must(t, o.run(t.Context(), apply))
		o.Sabotage(nil)
		o.wantForeignHAProxy(t, foreignStart+foreignAPI)
	})
}

func TestInterruptedGrowthBehindAForeignHAProxy(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 2), run: apply, spared: notOfHAProxy,
		prepare: func(t *testing.T, o *operator) {
			behindAForeignHAProxy(t, o)
			o.write(t, o.Inventory(newVersion))
		},
		expect: func(t *testing.T, o *operator) func() {
			return func() {
				o.wantAt(t, newVersion)
				o.wantForeignHAProxy(t, foreignStart+newWorker+foreignAPI+newControlPlane)
				o.must(t, o.run(t.Context(), removeNodes("w2")))
				o.wantForeignHAProxy(t, foreignStart+foreignAPI+newControlPlane)
				o.must(t, o.run(t.Context(), removeNodes("cp3")))
				o.wantForeignHAProxy(t, foreignStart+foreignAPI)
				wantNone(t, o.Audit(newVersion, "cp3", "w2"))
			}
		},
	}.interrupt(t)
}

func TestNodeLocalDoesNotTakeAForeignHAProxy(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(0, 1, 2)...)
		installLocal(newVersion, "w2")(t, o)
		const theirs = "listen other\n    bind :6443\n"
		o.RunHAProxy("w2", theirs)
		o.write(t, o.Inventory(newVersion))
		hosttest.WantError(t, o.run(t.Context(), apply), "is another tool's")
		hosttest.WantEqual(t, o.Files("w2", "/etc/haproxy")[haproxyConfig], theirs)
	})
}

func TestAnUnlistedControlPlaneLeavesTheWorkersBackend(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(1, 3, 1)...)
		o.RunHAProxy("lb1", foreignStart+"    server third 10.11.0.14:20443 check send-proxy\n"+foreignAPI+newControlPlane)
		o.write(t, o.Inventory(newVersion, "cp3"))
		o.must(t, o.run(t.Context(), removeNodes("cp3")))
		o.wantForeignHAProxy(t, foreignStart+foreignAPI)
	})
}
