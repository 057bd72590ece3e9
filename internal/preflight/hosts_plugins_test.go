package preflight

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"installer/internal/bundle"
	"installer/internal/component/plugins"
	"installer/internal/host"
	"installer/internal/inventory"
)

func TestCalicoNeedsANewerProcessorFromSomeVersionOn(t *testing.T) {
	for version, want := range map[string]string{
		"v3.28.5": "", "v3.30.7": "", "master": "",
		"v3.31.0": "problem b: calico v3.31.0 needs an x86-64-v2 processor, and this one lacks popcnt",
		"v3.32.1": "problem b: calico v3.32.1 needs",
	} {
		s, calico := newSite(), inventory.Plugin{Name: "calico", Version: version}
		s.inv.Plugins.Enabled, s.b.Facts.CPULacks = []inventory.Plugin{calico}, []string{"popcnt"}
		s.expect(t, want)
		report := PodNetwork(t.Context(), s.inv, plugins.NetworkNeeds{Plugin: calico, Hosts: []*host.Host{s.a, s.b}})
		if len(report.Problems) != min(len(want), 1) {
			t.Errorf("%s: got %v", version, report)
		}
	}
}

func TestThePodNetworksRegistryIsTried(t *testing.T) {
	open, closed := httptest.NewServer(nil), httptest.NewServer(nil)
	defer open.Close()
	closed.Close()
	registry := closed.Listener.Addr().String()
	for _, test := range []struct {
		mirror, want  string
		wait, bundled bool
	}{
		{open.URL, "0 0", true, false},
		{closed.URL, "1 0", true, false},
		{closed.URL, "0 1", false, false},
		{closed.URL, "0 0", true, true},
	} {
		s := newSite()
		s.a.Facts.Programs = append(s.a.Facts.Programs, "curl")
		s.inv.Services.CRI.Registries = map[string]map[string]any{registry: {fmt.Sprintf("host.%q", test.mirror): map[string]any{}}}
		if test.bundled {
			s.a.Bundle = &bundle.Archive{}
		}
		needs := plugins.NetworkNeeds{Hosts: []*host.Host{s.a}, Images: []string{registry + "/calico/cni:1", registry + "/calico/node:1"}}
		needs.Name, needs.Wait = "calico", test.wait
		report := PodNetwork(t.Context(), s.inv, needs)
		if got := fmt.Sprint(len(report.Problems), len(report.Warnings)); got != test.want ||
			got != "0 0" && !strings.Contains(fmt.Sprint(report), "cannot reach the image registry "+registry) {
			t.Errorf("%+v: got %v", test, report)
		}
	}
}
