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
	"installer/internal/cluster"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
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
		u := &upgradeCheck{UpgradeOf: UpgradeOf{Live: &cluster.Live{}, Hops: []*inventory.Cluster{hop}}, target: hop}
		client := &kube.Client{Interface: fake.NewClientset(append(test.objects, &appsv1.Deployment{ObjectMeta: named("coredns")})...)}
		hosttest.WantEqual(t, u.checkAddonsIn(t.Context(), client), nil)
		hosttest.WantEqual(t, len(u.report.Problems) > 0, test.want != "")
		hosttest.WantText(t, fmt.Sprint(u.report.Problems), test.want)
	}
}

func TestACoreDNSThatKubeadmCannotMigrateStopsTheUpgrade(t *testing.T) {
	for _, test := range []struct {
		image, pin string
		hops       []string
		skipped    bool
		want       string
	}{
		{"r:5000/coredns:v1.11.1", "", []string{"1.30.3", "1.31.4", "1.32.3", "1.33.4"}, false, ""},
		{"coredns:1.11.3@sha256:ab", "", []string{"1.31.4"}, false, ""},
		{"coredns:v1.12.1", "", []string{"1.31.4"}, false, "v1.31.4 cannot upgrade from CoreDNS v1.12.1"},
		{"coredns:v1.12.1", "", []string{"1.31.9"}, false, "newer than its own, v1.11.3"},
		{"coredns:v1.11.3", "", []string{"1.30.9"}, false, ""}, // only a warning: that patch may have it
		{"coredns:v1.11.1", "v1.12.1", []string{"1.31.4", "1.32.3"}, false, "v1.32.3 cannot upgrade"},
		{"coredns:v1.11.1-own", "", []string{"1.31.4"}, false, "cannot tell the version"},
		{"coredns:v1.14.2", "", []string{"1.32.3"}, true, ""},
		{"coredns:v1.14.2", "", []string{"1.31.4"}, true, "cannot upgrade"},
	} {
		stored := kubeadmconfig.Cluster{Document: map[string]any{"dns": map[string]any{"imageTag": test.pin}}}
		u := &upgradeCheck{UpgradeOf: UpgradeOf{Live: &cluster.Live{}}}
		u.Live.Cluster = stored
		for _, tag := range test.hops {
			u.target = &inventory.Cluster{}
			hosttest.WantEqual(t, u.target.Version.UnmarshalText([]byte(tag)), nil)
			u.Hops = append(u.Hops, u.target)
		}
		if test.skipped {
			u.target.Services.KubeadmFlags.SkipPhases = []string{"addon/coredns"}
		}
		dns := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "coredns", Namespace: metav1.NamespaceSystem}}
		dns.Spec.Template.Spec.Containers = []corev1.Container{{Image: test.image}}
		proxy := &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: "kube-proxy", Namespace: metav1.NamespaceSystem}}
		hosttest.WantEqual(t, u.checkAddonsIn(t.Context(), &kube.Client{Interface: fake.NewClientset(dns, proxy)}), nil)
		hosttest.WantEqual(t, len(u.report.Problems) > 0, test.want != "")
		hosttest.WantText(t, fmt.Sprint(u.report.Problems), test.want)
	}
}
