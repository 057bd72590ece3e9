package sim_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"installer/internal/engine"
	"installer/internal/event"
	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

const (
	month = 30 * 24 * time.Hour
	renew = "kubeadm certs renew"
)

type warnings struct {
	sync.Mutex
	text string
}

func (w *warnings) Emit(e event.Event) {
	w.Lock()
	defer w.Unlock()
	if e.Kind == event.Warning {
		w.text += e.Message + "\n"
	}
}

// warningsOf returns what the plan of a procedure warns of.
func (o *operator) warningsOf(t *testing.T, build procedure) string {
	var seen warnings
	ctx, exit := context.WithCancel(engine.WithSink(t.Context(), &seen))
	defer exit()
	c, err := o.open(ctx)
	o.must(t, err)
	p, err := build(ctx, c, o.kubeconfig())
	o.must(t, err)
	_, err = engine.Plan(ctx, p.Graph, engine.Options{})
	o.must(t, err)
	return seen.text
}

func TestApplyRenewsCertificatesInTheirLastThird(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		planes := sim.Names(0, 3, 0)
		o := installed(t, sim.Names(1, 3, 1)...)
		o.AgeCertificates(7*month, planes...)
		o.must(t, o.plan(t.Context()))
		o.AgeCertificates(2*month, planes...)
		o.must(t, o.AgeKubeletCertificate("w1"))
		hosttest.WantError(t, o.plan(t.Context()), "configure on cp3", "renew its certificates", "expires on", "kubelet-client")

		before := o.Certificates()
		hosttest.WantText(t, o.warningsOf(t, install), "cp1 needs to renew", "kubelet of w1", "`installer apply`", "!differs")
		o.must(t, o.run(t.Context(), install))
		wantSame(t, before, o.Certificates())

		renewed, err := o.watch(t, apply.on("cp2"), renew)
		o.must(t, err)
		hosttest.WantEqual(t, renewed, "cp2")
		hosttest.WantError(t, o.plan(t.Context()), "configure on cp1", "configure on w1", "!configure on cp2")

		// A change of the manifests shares the restart.
		o.write(t, o.Inventory(newVersion)+"    apiServer: {extraArgs: {event-ttl: 2h}}\n")
		stops := map[string]int{}
		o.Sabotage(func(p sim.Point) sim.Blow {
			if p.Moment == sim.After && strings.Contains(p.Command, "stop") {
				stops[p.Host]++
			}
			return sim.Spare
		})
		o.must(t, o.run(t.Context(), apply))
		hosttest.WantEqual(t, fmt.Sprint(stops), "map[cp1:2 cp2:1 cp3:2]") // etcd stops after the others
		hosttest.WantEqual(t, strings.Join(o.UnloadedCertificates(), ", "), "")
		o.must(t, o.plan(t.Context()))
		wantNone(t, o.Audit(newVersion))
	})
}

func TestApplyWarnsOfWhatItCannotRenew(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(0, 1, 1)...)
		o.AgeAuthority("front-proxy-ca", 84*month)
		o.AgeCertificates(9*month, "cp1")
		o.must(t, o.AgeKubeletCertificate("w1"))
		o.RemoveAuthorityKey("ca")
		o.ExpectOutage(true) // the only control plane restarts
		o.must(t, o.run(t.Context(), apply))
		o.must(t, o.plan(t.Context()))
		hosttest.WantText(t, o.warningsOf(t, planOnly), "front-proxy-ca.crt expires", "`installer rotate ca`",
			"admin.conf expires", "the external CA must renew it", "kubelet of w1", "!etcd", "!front-proxy-client")
	})
}

func TestInterruptedRenewalByApply(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 1), prepare: installAll, run: apply,
		expect: func(t *testing.T, o *operator) func() {
			o.AgeCertificates(9*month, sim.Names(0, 3, 0)...)
			return o.expectRenewed(t)
		},
	}.interrupt(t)
}

// expectRenewed ages the certificate of w1, and returns what finds any that is not renewed and in use.
func (o *operator) expectRenewed(t *testing.T) (verify func()) {
	o.must(t, o.AgeKubeletCertificate("w1"))
	credentials := func() map[string]string {
		kubeconfig, err := os.ReadFile(o.kubeconfig())
		o.must(t, err)
		all := o.Certificates()
		maps.Copy(all, o.Files("w1", "/var/lib/kubelet/pki"))
		all["the local kubeconfig"] = string(kubeconfig)
		return all
	}
	whole, before := scenario{version: newVersion}.expectWhole(t, o), credentials()
	hosttest.WantEqual(t, len(before), 3*11+2)
	return func() {
		whole()
		after := credentials()
		for name, old := range before {
			if after[name] == old || after[name] == "" {
				t.Errorf("%s was not renewed", name)
			}
		}
		hosttest.WantEqual(t, strings.Join(o.UnloadedCertificates(), ", "), "")
	}
}
