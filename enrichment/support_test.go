package enrichment

import (
	"strings"
	"testing"
	"time"
)

func TestAnEndedVersionGetsOneWarning(t *testing.T) {
	for _, c := range []struct{ version, today, want string }{
		{"v1.34.3", "2026-10-27", ""},
		{"v1.34.3", "2026-10-28", "Kubernetes 1.34 gets no more fixes, as its support ended on 2026-10-27; the oldest supported version is 1.35"},
		{"1.30", "2027-03-01", "ended on 2025-07-15; the oldest supported version is 1.36"},
		{"v1.37.3", "2027-01-02", ""},
		{"v1.37.3", "2099-01-01", "a newer installer knows the supported versions"},
	} {
		today, _ := time.Parse(time.DateOnly, c.today)
		loaded, err := Parse("cluster.yaml", []byte(kubeadm(c.version, "")), Options{Today: today})
		if err != nil {
			t.Fatal(err)
		}
		if got := loaded.Warnings; len(got) != min(1, len(c.want)) || len(got) == 1 && !strings.Contains(got[0].Message, c.want) {
			t.Errorf("%s on %s: got %v, want %q", c.version, c.today, got, c.want)
		}
	}
}

func TestOnlyAFileWithNoVersionIsProvisional(t *testing.T) {
	const gate = "featureGates: {ControlPlaneKubeletLocalMode: true}"
	unversioned := []byte(base + "services: {kubeadm: {" + gate + "}}")
	if loaded, err := Parse("cluster.yaml", unversioned, Options{Provisional: true}); err != nil || !loaded.Cluster.Provisional {
		t.Errorf("the default version judged a file before the cluster was asked: %v", err)
	}
	if _, err := Parse("cluster.yaml", unversioned, Options{}); err == nil || !strings.Contains(err.Error(), "or set kubernetesVersion") {
		t.Errorf("got %v, want the advice to name the version", err)
	}
	if _, err := Parse("cluster.yaml", []byte(kubeadm("v1.37.3", gate)), Options{Provisional: true}); err == nil {
		t.Error("a gate that the file's own version lacks was accepted")
	}
}
