package sim_test

import (
	"strings"
	"testing"
	"testing/synctest"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/host/hosttest"
	"installer/internal/operation"
	"installer/tests/sim"
)

func TestThirtyWorkersShareOneToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 1, 30)...)
		o.write(t, o.Inventory(newVersion))
		tokens := 0
		o.Sabotage(func(p sim.Point) sim.Blow {
			if p.Moment == sim.After && p.Command == "POST secrets" {
				tokens++
			}
			return sim.Spare
		})
		o.must(t, o.run(t.Context(), install))
		hosttest.WantEqual(t, tokens, 1)
		hosttest.WantEqual(t, strings.Join(o.Audit(newVersion), "\n"), "")
	})
}

func TestAnEndpointThatDoesNotLeadBackIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, "cp1")
		o.write(t, "control_plain: {internal: 10.11.255.1}\n"+o.Inventory(newVersion))
		hosttest.WantError(t, o.run(t.Context(), install), "cp1", "the API at sim.invalid:6443", "when a control plane calls itself through it")
	})
}

func TestAnUnknownFieldStopsAnUpgradeBeforeItBegins(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, "cp1")
		o.write(t, o.Inventory(oldVersion))
		o.must(t, o.run(t.Context(), install))
		c, err := o.open(t.Context())
		o.must(t, err)
		client, err := c.API(t.Context())
		o.must(t, err)
		configMaps := client.CoreV1().ConfigMaps(metav1.NamespaceSystem)
		stored, err := configMaps.Get(t.Context(), "kubeadm-config", metav1.GetOptions{})
		o.must(t, err)
		stored.Data["ClusterConfiguration"] += sim.UnknownField + ": true\n"
		_, err = configMaps.Update(t.Context(), stored, metav1.UpdateOptions{})
		o.must(t, err)

		hosttest.WantError(t, o.run(t.Context(), upgrade), "kubeadm "+newVersion, `unknown field "`+sim.UnknownField)
		journal, err := operation.ReadJournal(t.Context(), c)
		o.must(t, err)
		hosttest.WantEqual(t, len(journal.Hops), 0)
	})
}
