package sim_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typed "k8s.io/client-go/kubernetes/typed/core/v1"

	"installer/internal/host/hosttest"
	"installer/internal/kube"
	"installer/tests/sim"
)

const podSecurity = "pod-security.kubernetes.io/"

func (o *operator) withNamespaces(t *testing.T, do func(context.Context, typed.NamespaceInterface) error) {
	t.Helper()
	ctx, exit := context.WithCancel(t.Context())
	defer exit()
	c, err := o.open(ctx)
	o.must(t, err)
	o.must(t, c.WithAPI(ctx, func(client *kube.Client) error { return do(ctx, client.CoreV1().Namespaces()) }))
}

func (o *operator) wantLabels(t *testing.T, name, want string) {
	t.Helper()
	o.withNamespaces(t, func(ctx context.Context, namespaces typed.NamespaceInterface) error {
		namespace, err := namespaces.Get(ctx, name, metav1.GetOptions{})
		hosttest.WantEqual(t, strings.ReplaceAll(fmt.Sprint(namespace.Labels), podSecurity, ""), "map["+want+"]")
		return err
	})
}

func (o *operator) addNamespace(t *testing.T, meta metav1.ObjectMeta) {
	o.withNamespaces(t, func(ctx context.Context, namespaces typed.NamespaceInterface) error {
		_, err := namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: meta}, metav1.CreateOptions{})
		return err
	})
}

func (o *operator) writePodSecurity(t *testing.T, keys string) {
	o.write(t, "rbac: {pss: {"+keys+"}}\n"+o.Inventory(newVersion))
}

func TestNamespacesGetAndLoseTheirLabels(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := newOperator(t, sim.Names(1, 3, 1)...)
		const defaults = "namespaces_defaults: {enforce: baseline, warn: restricted}, "
		o.writePodSecurity(t, defaults+"namespaces: [shop]")
		o.must(t, o.run(t.Context(), install))
		o.wantLabels(t, "shop", "enforce:baseline warn:restricted")
		o.must(t, o.plan(t.Context()))

		o.addNamespace(t, metav1.ObjectMeta{Name: "old", Labels: map[string]string{
			"team": "a", podSecurity + "audit": "baseline", podSecurity + "warn": "restricted",
		}})
		containers := o.Containers()
		o.writePodSecurity(t, defaults+"namespaces: [{old: {enforce: privileged}}]")
		hosttest.WantError(t, o.plan(t.Context()), "enforce of namespace old", "enforce of namespace shop", "!warn of namespace old")
		o.wantLabels(t, "shop", "enforce:baseline warn:restricted")
		o.must(t, o.run(t.Context(), install)) // it removes nothing
		o.wantLabels(t, "shop", "enforce:baseline warn:restricted")
		o.must(t, o.run(t.Context(), apply))
		o.wantLabels(t, "shop", "")
		o.wantLabels(t, "old", "audit:baseline enforce:privileged warn:restricted team:a")
		hosttest.WantEqual(t, differing(containers, o.Containers()), "")
		o.must(t, o.plan(t.Context()))

		// An exception is in place before stricter defaults, and stays until they have gone.
		var order []string
		o.Sabotage(func(p sim.Point) sim.Blow {
			if p.Moment == sim.After && (strings.Contains(p.Command, "namespaces") || strings.Contains(p.Command, "stop")) {
				order = append(order, p.Command)
			}
			return sim.Spare
		})
		o.writePodSecurity(t, "defaults: {enforce: restricted}, namespaces: [{old: {enforce: baseline}}]")
		o.must(t, o.run(t.Context(), apply))
		o.write(t, o.Inventory(newVersion))
		o.must(t, o.run(t.Context(), apply))
		const update = "PUT namespaces old"
		if len(order) != 8 || order[0] != update || order[7] != update {
			t.Errorf("want six restarts between two updates, got %q", order)
		}
		o.wantLabels(t, "old", "audit:baseline warn:restricted team:a")
		o.must(t, o.plan(t.Context()))
	})
}

func TestNamespacesKeepThePluginsLabels(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(1, 3, 0)...)
		o.addNamespace(t, metav1.ObjectMeta{
			Name: "edge", Labels: map[string]string{podSecurity + "enforce": "privileged"},
			ManagedFields: []metav1.ManagedFieldsEntry{{
				Manager: kube.FieldManager, Operation: metav1.ManagedFieldsOperationApply,
				FieldsV1: metav1.NewFieldsV1(`{"f:metadata":{"f:labels":{"f:` + podSecurity + `enforce":{}}}}`),
			}},
		})
		before := o.state("cp1")
		o.writePodSecurity(t, "namespaces: [{edge: {enforce: restricted}}]")
		hosttest.WantError(t, o.run(t.Context(), apply), "namespace edge", "a plugin keeps")
		wantSame(t, before, o.state("cp1"))
		o.wantLabels(t, "edge", "enforce:privileged")
	})
}

func TestInterruptedLabellingOfNamespaces(t *testing.T) {
	scenario{
		hosts: sim.Names(0, 1, 1), run: apply,
		prepare: func(t *testing.T, o *operator) {
			o.writePodSecurity(t, "namespaces: [{a: {warn: restricted}}]")
			o.must(t, o.run(t.Context(), install))
			o.writePodSecurity(t, "namespaces: [{b: {enforce: privileged}}]")
		},
		expect: func(t *testing.T, o *operator) func() {
			return func() {
				o.wantLabels(t, "a", "")
				o.wantLabels(t, "b", "enforce:privileged")
				o.must(t, o.plan(t.Context()))
			}
		},
	}.interrupt(t)
}

func TestASelectedControlPlaneBringsTheExceptions(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := installed(t, sim.Names(0, 1, 1)...)
		o.addNamespace(t, metav1.ObjectMeta{Name: "old"})
		o.writePodSecurity(t, "defaults: {enforce: restricted}, namespaces: [{old: {enforce: baseline}}]")
		o.must(t, o.run(t.Context(), apply.on("w1")))
		o.wantLabels(t, "old", "")
		o.must(t, o.run(t.Context(), apply.on("control-plane")))
		o.wantLabels(t, "old", "enforce:baseline")
	})
}
