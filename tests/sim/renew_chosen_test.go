package sim_test

import (
	"context"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/component/controlplane"
	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

// differing returns the last parts of the keys whose values differ.
func differing(before, after map[string]string) string {
	var names []string
	for key := range after {
		if before[key] != after[key] {
			names = append(names, path.Base(key))
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func thrice(name string) string { return strings.Join(slices.Repeat([]string{name}, 3), " ") }

func TestRenewalOfChosenCertificates(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(1, 3, 1)...)
		for _, c := range []struct{ names, files, restarted string }{
			{"scheduler.conf", thrice("scheduler.conf"), thrice(controlplane.Scheduler)},
			{"admin.conf", thrice("admin.conf"), ""},
			{
				"front-proxy-client controller-manager.conf front-proxy-client",
				thrice("controller-manager.conf") + " " + thrice("front-proxy-client.crt"),
				thrice(controlplane.APIServer) + " " + thrice(controlplane.ControllerManager),
			},
			{"apiserver", thrice("apiserver.crt"), thrice(controlplane.APIServer)},
			{"etcd-server etcd-peer", thrice("peer.crt") + " " + thrice("server.crt"), ""},
		} {
			files, containers, kubeconfig := o.Certificates(), o.Containers(), o.readKubeconfig(t)
			o.must(t, o.run(t.Context(), renewOnly(strings.Fields(c.names)...)))
			hosttest.WantEqual(t, differing(files, o.Certificates()), c.files)
			hosttest.WantEqual(t, differing(containers, o.Containers()), c.restarted)
			hosttest.WantEqual(t, kubeconfig != o.readKubeconfig(t), c.names == "admin.conf")
			o.must(t, o.plan(t.Context()))
		}
		wantNone(t, o.Audit(newVersion))
	})
}

func (o *operator) readKubeconfig(t *testing.T) string {
	text, err := os.ReadFile(o.kubeconfig())
	o.must(t, err)
	return string(text)
}

func TestRenewalOfChosenCertificatesRefuses(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(0, 1, 0)...)
		refused := func(names string, texts ...string) {
			before := o.state("cp1")
			hosttest.WantError(t, o.run(t.Context(), renewOnly(strings.Fields(names)...)), texts...)
			wantSame(t, before, o.state("cp1"))
		}
		refused("admin.conf apiservr", `did you mean "apiserver"`)
		refused("everything", "choose from apiserver,")
		refused("etcd-ca", "rotate ca")

		// Only the CA of what is chosen must have its key.
		o.RemoveAuthorityKey("front-proxy-ca")
		refused("front-proxy-client", "external CA")
		o.must(t, o.run(t.Context(), renewOnly("scheduler.conf")))

		o = installed(t, sim.Names(0, 1, 0)...)
		o.ExpectOutage(true)
		o.AgeCertificates(13*month, "cp1")
		refused("apiserver", "expired on", "with no names")
	})
}

func TestRenewalOfChosenCertificatesFinishesAnotherOne(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(0, 1, 0)...)
		ctx, kill := context.WithCancel(t.Context())
		defer kill()
		o.Sabotage(func(p sim.Point) sim.Blow {
			if p.Moment == sim.After && strings.HasPrefix(p.Command, renew) {
				kill()
			}
			return sim.Spare
		})
		containers := o.Containers()
		hosttest.WantEqual(t, o.run(ctx, renewOnly("scheduler.conf")) != nil, true)
		o.Sabotage(nil)
		hosttest.WantEqual(t, len(o.UnloadedCertificates()), 1)
		o.must(t, o.run(t.Context(), renewOnly("admin.conf")))
		hosttest.WantEqual(t, differing(containers, o.Containers()), controlplane.Scheduler)
		o.must(t, o.plan(t.Context()))
	})
}

func TestInterruptedRenewalOfChosenCertificates(t *testing.T) {
	scenario{
		hosts: sim.Names(1, 3, 0), prepare: installAll, run: renewOnly("apiserver", "scheduler.conf"), repeats: true,
		expect: func(t *testing.T, o *operator) func() {
			whole, before := scenario{version: newVersion}.expectWhole(t, o), o.Certificates()
			return func() {
				whole()
				hosttest.WantEqual(t, differing(before, o.Certificates()), thrice("apiserver.crt")+" "+thrice("scheduler.conf"))
				hosttest.WantEqual(t, strings.Join(o.UnloadedCertificates(), ", "), "")
			}
		},
	}.interrupt(t)
}
