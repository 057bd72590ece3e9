package settings

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

func wantedOver(t *testing.T, stored, typed string) kubeadmconfig.Cluster {
	t.Helper()
	cluster, err := kubeadmconfig.ParseCluster("apiVersion: kubeadm.k8s.io/v1beta4\n" + stored)
	must(t, err)
	wanted, _ := Stored{Cluster: cluster}.Wanted(inventoryWith(t, "v1.36.8", typed))
	return wanted
}

func TestStoredFlagsKeepTheirOrder(t *testing.T) {
	wanted := wantedOver(t, `scheduler: {extraArgs: [{name: v, value: "2"}, {name: x, value: b}, {name: profiling, value: "false"}, {name: x, value: a}]}`,
		"scheduler: {extraArgs: {v: 4, kube-api-qps: 9}}")
	prepared, _ := wanted.PreparedFor(inventoryWith(t, "v1.37.3", ""))
	_, text, _ := strings.Cut(prepared.Text(), "scheduler:")
	hosttest.WantEqual(t, strings.TrimSpace(regexp.MustCompile(`(\s|- name:|value:|extraArgs:|")+`).ReplaceAllString(text, " ")),
		"v 4 x b profiling false x a kube-api-qps 9")
}

func TestKubeadmsCopyOfTheEndpointsFollowsThem(t *testing.T) {
	for _, test := range []struct{ stored, typed, want string }{
		{"", "", "<nil>"},
		{"httpEndpoints: ['http://old:2379']", "", "[http://new:2379]"},
		{"httpEndpoints: ['http://old:2381']", "", "[http://old:2381]"},
		{"httpEndpoints: ['http://old:2379']", "httpEndpoints: ['http://new:2381']", "[http://new:2381]"},
	} {
		wanted := wantedOver(t, "etcd: {external: {endpoints: ['http://old:2379'], "+test.stored+"}}",
			"etcd: {external: {endpoints: ['http://new:2379'], "+test.typed+"}}")
		hosttest.WantEqual(t, fmt.Sprint(overlay.Get[any](wanted.Document, "etcd", "external", "httpEndpoints")), test.want)
	}
}
