package preflight

import (
	"fmt"
	"net/netip"
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestAMetricsPortMustBeFree(t *testing.T) {
	h := host.New(inventory.Node{Name: "lb", Roles: []inventory.Role{inventory.Balancer}}, nil)
	h.Facts.Listeners = []host.Listener{{Address: netip.MustParseAddrPort("0.0.0.0:8405"), Process: "other"}}
	for metrics, want := range map[bool]string{true: "haproxy needs port 8405, which other holds", false: "!8405"} {
		var r Report
		checkPorts(&r, &inventory.Cluster{Services: inventory.Services{Metrics: metrics}}, h, false)
		hosttest.WantText(t, fmt.Sprint(r.Problems), want)
	}
}
