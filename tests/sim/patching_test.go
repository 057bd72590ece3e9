package sim_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"installer/internal/host/hosttest"
	"installer/tests/sim"
)

func TestInterruptedPatchOS(t *testing.T) {
	scenario{
		hosts: sim.Names(2, 3, 2), run: patchOS,
		prepare: func(t *testing.T, o *operator) {
			installAll(t, o)
			o.OfferUpdates(map[string]string{"curl": "9.9"}, "lb2", "cp1", "cp2", "cp3", "w1")
			o.OfferUpdates(map[string]string{"haproxy": "9.9"}, "lb1")
			o.OfferUpdates(map[string]string{"containerd": "1.7.99"}, "cp3")
			o.OfferUpdates(map[string]string{sim.Kernel: "9.9"}, "cp2", "w1")
		},
		expect: func(t *testing.T, o *operator) func() {
			whole := scenario{version: newVersion}.expectWhole(t, o)
			return func() {
				whole()
				for name, boot := range o.Boots() {
					want := map[string]int{"cp2": 1, "w1": 1}[name]
					hosttest.WantEqual(t, fmt.Sprint(name, boot.Reboots, o.NeedsReboot(name)), fmt.Sprint(name, want, false))
				}
				hosttest.WantEqual(t, o.Installed("cp1")["curl"]+" "+o.Installed("lb1")["haproxy"]+" "+o.Installed("cp3")["containerd"], "9.9 9.9 1.7.99")
			}
		},
	}.interrupt(t)
}

func TestApplyDrainsForAPackageThatItUpgrades(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(0, 1, 2)...)
		// The workers' steps need the balancer, which needs its own packages.
		text := strings.Replace(o.Inventory(newVersion), "roles: [worker]", "roles: [worker, balancer]", 1)
		text = "vrrp_ips: [10.11.255.250]\n" + text
		o.write(t, text)
		o.must(t, o.run(t.Context(), install))
		o.OfferUpdates(map[string]string{"curl": "9.9", "containerd": "1.7.99"}, "w2")
		o.write(t, text+"  packages: {upgrade: ['*']}\n")
		var during string
		o.Sabotage(func(p sim.Point) sim.Blow {
			during += p.Command + "\n"
			return sim.Spare
		})
		o.must(t, o.run(t.Context(), apply))
		hosttest.WantText(t, during, "POST pods web-w2", "!w1")
		hosttest.WantText(t, fmt.Sprint(o.Installed("w2")), "curl:9.9", "!1.7.99")
	})
}

func TestPatchingTheVIPsHolder(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(2, 1, 1)...)
		o.OfferUpdates(map[string]string{"haproxy": "9.9"})
		o.must(t, o.run(t.Context(), patchOS))
		hosttest.WantEqual(t, o.Installed("lb1")["haproxy"]+" "+o.Installed("lb2")["haproxy"], "9.9 9.9")
		o.must(t, o.plan(t.Context()))
	})
}

func TestAPatchedControlPlaneThatCannotRebootIsTested(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(1, 3, 1)...)
		o.write(t, o.Inventory(newVersion)+"rollout: {"+gateAgainst("broken", "/etc/verdict")+"}")
		o.OfferUpdates(map[string]string{sim.Kernel: "9.9"}, "cp1")
		patch := procedure(patchOS).on("cp1")
		o.without("cp3", func() {
			o.WriteFile("cp1", "/etc/verdict", "broken")
			for range 2 { // the second run finds only the reboot left
				hosttest.WantError(t, o.run(t.Context(), patch), "carry on", "rollout.gates[0]", "is cordoned")
				o.wantMinors(t, "31* 31 31 31")
			}
			o.WriteFile("cp1", "/etc/verdict", "sound")
			hosttest.WantError(t, o.run(t.Context(), patch), "carry on", "!rollout.gates[0]")
			o.wantMinors(t, "31 31 31 31")
		})
		o.must(t, o.run(t.Context(), patch))
		hosttest.WantEqual(t, o.Boots()["cp1"].Reboots, 1)
		wantNone(t, o.Audit(newVersion))
	})
}
