package sim_test

import (
	"strings"
	"testing"
	"testing/synctest"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/host/hosttest"
	"installer/internal/kube"
	"installer/internal/operation"
	"installer/tests/sim"
)

func TestAnotherRepositoryChangesOnlyTheAddonsImages(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, "cp1")
		installAll(t, o)
		c, err := o.open(t.Context())
		o.must(t, err)
		client, err := c.API(t.Context())
		o.must(t, err)
		sets := client.AppsV1().DaemonSets(metav1.NamespaceSystem)
		o.must(t, kube.Update(t.Context(), sets, "kube-proxy", func(set *appsv1.DaemonSet) (bool, error) {
			set.Spec.Template.Spec.PriorityClassName = "mine"
			return true, nil
		}))

		o.write(t, o.Inventory(newVersion)+"    imageRepository: moved.invalid\n    dns: {imageTag: v1.99.0}\n")
		o.must(t, o.run(t.Context(), apply))
		o.must(t, o.plan(t.Context()))
		proxy, err := sets.Get(t.Context(), "kube-proxy", metav1.GetOptions{})
		o.must(t, err)
		hosttest.WantText(t, proxy.Spec.Template.String(), "moved.invalid/kube-proxy:"+newVersion, "PriorityClassName:mine")
		dns, err := client.AppsV1().Deployments(metav1.NamespaceSystem).Get(t.Context(), "coredns", metav1.GetOptions{})
		o.must(t, err)
		hosttest.WantEqual(t, dns.Spec.Template.Spec.Containers[0].Image, "moved.invalid/coredns/coredns:v1.99.0")
	})
}

func TestFilesStayOwedToAWorkerThatMissesTheEndOfAnUpgrade(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(0, 1, 2)...)
		o.write(t, crictlFollowing(o.Inventory(oldVersion)))
		o.must(t, o.run(t.Context(), install))
		o.killAt(t, upgrade, func(p sim.Point) bool { return p.Host == "w1" && strings.Contains(p.Command, "crictl.tar.gz") })
		o.SwitchOff("w1")
		_ = o.run(t.Context(), upgrade)
		o.SwitchOn("w1")
		c, err := o.open(t.Context())
		o.must(t, err)
		journal, err := operation.ReadJournal(t.Context(), c)
		o.must(t, err)
		hosttest.WantEqual(t, len(journal.Following), 1)
		o.must(t, o.run(t.Context(), upgrade))
		o.wantAt(t, newVersion)
	})
}
