//go:build linux

package netns_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/component/plugins"
	"installer/internal/component/trial"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/preflight"
)

const threeHosts = `cluster_name: netns.invalid
vrrp_ips: ["%[1]s99"]
nodes:
- {name: a, internal_address: "%[1]s1", roles: [control-plane, worker, balancer]}
- {name: b, internal_address: "%[1]s2", roles: [control-plane, worker, balancer]}
- {name: c, internal_address: "%[1]s3", roles: [control-plane, worker, balancer]}
`

type site struct {
	*bridge
	inv   *inventory.Cluster
	hosts []*host.Host
	vip   netip.Addr
}

func inEachFamily(t *testing.T, test func(*testing.T, *site)) {
	t.Parallel()
	for name, subnet := range map[string]string{"IPv4": "192.0.2.", "IPv6": "2001:db8::"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "cluster.yaml")
			must(t, os.WriteFile(path, fmt.Appendf(nil, threeHosts, subnet), 0o600))
			loaded, err := enrichment.Load(path, enrichment.Options{})
			must(t, err)
			s := &site{bridge: newBridge(t), inv: loaded.Cluster, vip: loaded.Cluster.VIPs[0].IP}
			for _, node := range s.inv.Nodes {
				s.hosts = append(s.hosts, s.host(node))
			}
			test(t, s)
		})
	}
}

// reach also sees that nothing is left.
func (s *site) reach() error {
	report, err := preflight.Reach(s.t.Context(), s.inv, plugins.New(s.inv, plugins.Cluster{}), s.hosts)
	for _, h := range s.hosts {
		hosttest.WantEqual(s.t, on(h).sh(`ss -Hltun; ip -o address show to %s; ls "$INSTALLER_RUN_DIR"`, s.vip), "")
	}
	hosttest.WantEqual(s.t, len(report.Warnings), 0)
	return errors.Join(err, report.Err())
}

func (s *site) drop(h *host.Host, selector string) {
	on(h).sh("ip -%d rule add %s blackhole", map[bool]int{true: 4, false: 6}[s.vip.Is4()], selector)
}

func TestAGoodNetworkPassesOverWhatAKilledRunLeft(t *testing.T) {
	inEachFamily(t, func(t *testing.T, s *site) {
		b := s.hosts[1]
		_, err := trial.Listen(t.Context(), b, []trial.Socket{{Kind: trial.TCP, Address: netip.AddrPortFrom(b.InternalAddress, 2380)}})
		must(t, errors.Join(err, trial.Hold(t.Context(), b, s.vip, "eth0")))
		hosttest.WantText(t, on(b).sh("ss -Hltnp; ip address"), `"`+trial.Process+`"`, "dynamic")
		must(t, s.reach())
	})
}

func TestClosedPortsAreNamed(t *testing.T) {
	inEachFamily(t, func(t *testing.T, s *site) {
		s.drop(s.hosts[1], "ipproto tcp sport 2380")
		s.drop(s.hosts[0], "to "+s.hosts[2].InternalAddress.String()+" ipproto udp dport 4789")
		hosttest.WantError(t, s.reach(), "2 problems", "b: TCP port 2380, for etcd, cannot be reached from a, c: no answer",
			"c: UDP port 4789, for Calico's VXLAN, cannot be reached from a: nothing arrives")
	})
}

func TestADroppedVIPIsNamed(t *testing.T) {
	inEachFamily(t, func(t *testing.T, s *site) {
		s.drop(s.hosts[2], "from "+s.vip.String())
		hosttest.WantError(t, s.reach(), "1 problem", "c: the VIP "+s.vip.String()+" cannot be reached", "OpenStack")
	})
}

func TestATakenVIPIsNamed(t *testing.T) {
	inEachFamily(t, func(t *testing.T, s *site) {
		stranger, _ := s.plug(s.vip)
		hosttest.WantError(t, s.reach(), "is in use", strings.Fields(stranger.sh("ip -brief link show eth0"))[2])
	})
}

func TestWhatIsNotOursStays(t *testing.T) {
	inEachFamily(t, func(t *testing.T, s *site) {
		a := s.hosts[0]
		on(a).sh("ip address add %s dev eth0 preferred_lft 0; ip link add tunnel up type vxlan id 1 dstport 4789 local %s", s.vip, a.InternalAddress)
		report, err := preflight.Reach(t.Context(), s.inv, plugins.New(s.inv, plugins.Cluster{}), s.hosts)
		must(t, errors.Join(err, report.Err()))
		hosttest.WantText(t, on(a).sh("ip address"), s.vip.String())
	})
}
