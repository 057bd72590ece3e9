package preflight

import (
	"fmt"
	"net/netip"
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestDualStackNeedsOneSecondAddress(t *testing.T) {
	inv := &inventory.Cluster{}
	inv.Services.Kubeadm = map[string]any{"networking": map[string]any{"podSubnet": "10.128.0.0/14,fd02::/48"}}
	for _, test := range []struct {
		typed netip.Addr
		has   []string
		want  string
	}{
		{has: []string{"2001:db8::11/64"}, want: "[]"},
		{has: []string{"fe80::1/64"}, want: "no address of the second"},
		{has: []string{"2001:db8::11/64", "2001:db8::12/64"}, want: "several addresses"},
		{typed: netip.MustParseAddr("2001:db8::9"), has: []string{"2001:db8::11/64"}, want: "secondary_address 2001:db8::9 is on none"},
	} {
		h := host.New(inventory.Node{InternalAddress: netip.MustParseAddr("192.0.2.11"), SecondaryAddress: test.typed, Roles: []inventory.Role{inventory.Worker}},
			nil)
		for _, prefix := range append(test.has, "192.0.2.11/24") {
			h.Facts.Addresses = append(h.Facts.Addresses, host.Address{Interface: "eth0", Prefix: netip.MustParsePrefix(prefix)})
		}
		h.Settle(inv)
		var report Report
		checkSecondaryAddress(&report, inv, h)
		hosttest.WantText(t, fmt.Sprint(report.Problems), test.want)
	}
}

func TestServicesNeedARoute(t *testing.T) {
	const warning = "warning a: there is no default route"
	for _, test := range []struct{ subnet, mode, lacks, route, want string }{
		{"172.30.0.0/16", "", "4", "192.0.2.0/24", warning},
		{"172.30.0.0/16", "", "4", "172.16.0.0/12", ""},
		{"172.30.0.0/16", "", "4", "172.30.0.1", ""},
		{"172.30.0.0/16", "ipvs", "4", "192.0.2.0/24", ""},
		{"172.30.0.0/16", "", "6", "fe80::/64", ""},
		{"fd03::/112", "", "6", "fe80::/64", warning},
	} {
		s := newSite()
		s.inv.Services.Kubeadm = map[string]any{"networking": map[string]any{"serviceSubnet": test.subnet}}
		s.inv.Services.KubeProxy = map[string]any{"mode": test.mode}
		s.a.Facts.NoDefaultRoute, s.a.Facts.Routes = []string{test.lacks}, []string{test.route}
		s.expect(t, test.want)
	}
}
