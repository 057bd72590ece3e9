package host_test

import (
	"net/netip"
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

func TestOnlyOutboundCommandsGetTheProxy(t *testing.T) {
	m := hosttest.New(t)
	inv := &inventory.Cluster{Name: "k8s.test", Nodes: []inventory.Node{m.Node}}
	inv.Proxy = inventory.Proxy{HTTPS: "http://proxy.test:3128", NoProxy: []string{"a.test, .b.test"}}
	inv.Services.Kubeadm = map[string]any{"networking": map[string]any{"podSubnet": "10.128.0.0/14,fd02::/48", "serviceSubnet": "172.30.0.0/16"}}
	h := m.Host()
	h.Settle(inv)
	show := remote.Script("show", `echo "$https_proxy|$NO_PROXY|$OWN"`)
	show.Env = map[string]string{"OWN": "kept"}
	for want, cmd := range map[string]remote.Cmd{
		"||kept\n": show,
		"http://proxy.test:3128|a.test,.b.test,localhost,127.0.0.1,::1,k8s.test,.k8s.test,.svc,.cluster.local," +
			"10.128.0.0/14,fd02::/48,172.30.0.0/16,192.0.2.11,w1|kept\n": h.Outbound(show),
	} {
		got, err := h.Query(t.Context(), cmd)
		hosttest.WantEqual(t, err, nil)
		hosttest.WantEqual(t, got, want)
	}
}

func TestASecondaryAddressIsFoundOnlyIfThereIsNoDoubt(t *testing.T) {
	inv := &inventory.Cluster{VIPs: []inventory.VIP{{IP: netip.MustParseAddr("2001:db8::250")}}}
	inv.Services.Kubeadm = map[string]any{"networking": map[string]any{"podSubnet": "10.128.0.0/14,fd02::/48"}}
	for extra, want := range map[string]string{"fe80::1/64": "2001:db8::11", "2001:db8::250/128": "2001:db8::11", "2001:db8::99/64": "invalid IP"} {
		h := hosttest.New(t).Host()
		h.Facts.Addresses = []host.Address{{Interface: "eth1", Prefix: netip.MustParsePrefix("2001:db8:1::11/64")}}
		for _, prefix := range []string{"192.0.2.11/24", extra, "2001:db8::11/64"} {
			h.Facts.Addresses = append(h.Facts.Addresses, host.Address{Interface: "eth0", Prefix: netip.MustParsePrefix(prefix)})
		}
		h.Settle(inv)
		hosttest.WantEqual(t, h.SecondaryAddress.String(), want)
	}
}
