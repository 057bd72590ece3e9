package importer

import (
	"fmt"
	"net/netip"
	"testing"

	"installer/internal/component/balancer"
	"installer/internal/host/hosttest"
)

func TestAVIPsHolderIsFoundAmongANodesNeighbours(t *testing.T) {
	const vip, holder = "192.0.2.250 dev eth0 lladdr 02:00:00:00:00:0b STALE\n", "192.0.2.11 dev eth0 lladdr 02:00:00:00:00:0b REACHABLE\n"
	const others = "192.0.2.13 dev eth0 lladdr 02:00:00:00:00:0d STALE\nfe80::1 dev eth0 lladdr 02:00:00:00:00:0b STALE\n192.0.2.9 dev eth0 FAILED\n"
	for neighbours, want := range map[string]string{
		others + holder + vip: "[192.0.2.11]",
		others + holder:       "[]",
		vip + holder + "192.0.2.12 dev eth0 lladdr 02:00:00:00:00:0b STALE\n": "[]",
	} {
		s := &survey{machines: []*machine{{texts: map[string]string{"neighbours": neighbours}}}}
		hosttest.WantEqual(t, fmt.Sprint(s.holderOf(netip.MustParseAddr("192.0.2.250"))), want)
	}
}

func TestABalancerWithNoUsableHostNameIsNamedAfterItsAddress(t *testing.T) {
	for address, want := range map[string]string{
		"192.0.2.11": "balancer-192-0-2-11", "fd00::a": "balancer-fd00-a", "fd00::b": "balancer-fd00-b",
	} {
		m := &machine{texts: map[string]string{"hostname": "localhost"}}
		m.InternalAddress = netip.MustParseAddr(address)
		(&survey{}).name(m, balancer.FoundInstance{})
		hosttest.WantEqual(t, m.Name, want)
	}
}
