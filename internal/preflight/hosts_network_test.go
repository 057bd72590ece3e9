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
		h := host.New(inventory.Node{InternalAddress: netip.MustParseAddr("192.0.2.11"), SecondaryAddress: test.typed, Roles: []inventory.Role{inventory.Worker}}, nil)
		for _, prefix := range append(test.has, "192.0.2.11/24") {
			h.Facts.Addresses = append(h.Facts.Addresses, host.Address{Interface: "eth0", Prefix: netip.MustParsePrefix(prefix)})
		}
		h.Settle(inv)
		var report Report
		checkSecondaryAddress(&report, inv, h)
		hosttest.WantText(t, fmt.Sprint(report.Problems), test.want)
	}
}
