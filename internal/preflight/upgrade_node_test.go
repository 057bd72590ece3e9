package preflight

import (
	"fmt"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"installer/internal/catalog"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kube"
)

func TestAnAddonThatKubeadmWouldBringBackStopsTheUpgrade(t *testing.T) {
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Name: name, Namespace: metav1.NamespaceSystem}
	}
	leftover, running := &corev1.ConfigMap{ObjectMeta: named("kube-proxy")}, &appsv1.DaemonSet{ObjectMeta: named("kube-proxy")}
	skipped := []string{"addon/kube-proxy"}
	for _, test := range []struct {
		minor   catalog.Minor
		skipped []string
		objects []runtime.Object
		want    string
	}{
		{31, skipped, []runtime.Object{leftover}, "delete configmap kube-proxy"},
		{31, skipped, nil, ""},
		{31, skipped, []runtime.Object{leftover, running}, ""},
		{32, skipped, []runtime.Object{leftover}, ""},
		{32, nil, nil, "the cluster has no kube-proxy"},
	} {
		hop := &inventory.Cluster{Version: catalog.Version{Minor: test.minor}}
		hop.Services.KubeadmFlags.SkipPhases = test.skipped
		u := &upgradeCheck{UpgradeOf: UpgradeOf{Hops: []*inventory.Cluster{hop}}, target: hop}
		client := &kube.Client{Interface: fake.NewClientset(append(test.objects, &appsv1.Deployment{ObjectMeta: named("coredns")})...)}
		hosttest.WantEqual(t, u.checkAddonsIn(t.Context(), client), nil)
		hosttest.WantEqual(t, len(u.report.Problems) > 0, test.want != "")
		hosttest.WantText(t, fmt.Sprint(u.report.Problems), test.want)
	}
}
