package routed

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"path"
	"strings"
	"testing"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// node keeps its routes and packet rules under /run/net, which a reboot empties.
func node(t *testing.T) *hosttest.Machine {
	m := hosttest.New(t)
	m.Write("/sys/class/net/eth0/mtu", "1450\n")
	m.FakeSystemctl()
	m.Fake("ip", `
net=/run/net; [ "$1" != -6 ] || net=/run/net6
mkdir -p $net; touch $net/routes
case "$*" in
"-o address show to 192.0.2.11") echo '2: eth0 inet 192.0.2.11/24' ;;
-?" route show proto 201") sort $net/routes ;;
-?" route flush proto 201") : >$net/routes ;;
-?" -force -batch -")
	tee -a /var/batches | while read -r _ verb to _ via _; do
		case $via in 198.*) echo 'Error: Nexthop has invalid gateway.' >&2; exit 1 ;; esac
		sed -i "\|^$to |d" $net/routes
		[ "$verb" = del ] || echo "$to via $via dev eth0" >>$net/routes
	done ;;
esac`)
	for program, folder := range map[string]string{"iptables": "/run/net", "ip6tables": "/run/net6"} {
		m.Fake(program, "net="+folder+`
case $4 in
-C) [ -e "$net/jump-$3" ] ;;
-A) echo >>"$net/jump-$3" ;;
-D) rm "$net/jump-$3" ;;
-S) cat "$net/$3" ;;
-X) rm "$net/$3" ;;
esac`)
		m.Fake(program+"-restore", "net="+folder+`
mkdir -p $net
while read -r line; do
	case $line in \**) table=$net/${line#?} ;; :*) : >"$table" ;; -A*) echo "$line" >>"$table" ;; esac
done`)
	}
	return m
}

func peer(number int) Peer {
	return Peer{
		Node:     inventory.Node{Name: fmt.Sprint("w", number), InternalAddress: netip.MustParseAddr(fmt.Sprint("192.0.2.", 10+number))},
		PodCIDRs: inventory.Subnets(fmt.Sprintf("10.128.%d.0/24", number)),
	}
}

func among(peers ...Peer) hosttest.Build { return within("10.128.0.0/14", peers...) }

func within(subnets string, peers ...Peer) hosttest.Build {
	return func(h *host.Host) engine.Action {
		return Network(h, inventory.Subnets(subnets), func(context.Context) ([]Peer, error) { return peers, nil })
	}
}

func TestEachFamilyGetsItsOwnRoutesAndRules(t *testing.T) {
	m := node(t)
	both := func(numbers ...int) hosttest.Build {
		var peers []Peer
		for _, number := range numbers {
			p := peer(number)
			p.SecondaryAddress = netip.MustParseAddr(fmt.Sprint("2001:db8::", 10+number))
			p.PodCIDRs = append(p.PodCIDRs, netip.MustParsePrefix(fmt.Sprintf("fd02:0:0:%d::/64", number)))
			peers = append(peers, p)
		}
		return within("10.128.0.0/14,fd02::/48", peers...)
	}
	hosttest.WantEqual(t, m.Try(t.Context(), both(1, 2, 3)), nil)
	m.Converge(both(1, 2), "route 10.128.3.0/24 remove", "route fd02:0:0:3::/64 remove")
	hosttest.WantEqual(t, m.Read("/run/net/routes"), "10.128.2.0/24 via 192.0.2.12 dev eth0\n")
	hosttest.WantEqual(t, m.Read("/run/net6/routes"), "fd02:0:0:2::/64 via 2001:db8::12 dev eth0\n")
	hosttest.WantText(t, m.Read("/run/net6/nat"), "-s fd02::/48 ! -d fd02::/48 -j MASQUERADE", "!10.128")
	hosttest.WantEqual(t, json.Valid([]byte(m.Read(conflistPath))), true)
	hosttest.WantText(t, m.Read(conflistPath), `"ranges": [[{"subnet": "10.128.1.0/24"}], [{"subnet": "fd02:0:0:1::/64"}]]`)
	hosttest.WantText(t, m.Read(unitPath), "apply 4\nExecStart=", "apply 6\n\n[Install]")

	m.Converge(Remove, "network routed remove")
	hosttest.WantEqual(t, m.Shell("find /run -type f -size +0"), "")
}

func connected(t *testing.T) *hosttest.Machine {
	m := node(t)
	m.Converge(among(peer(1), peer(2), peer(3), Peer{Node: inventory.Node{Name: "joining"}}),
		"file "+scriptPath+" create", "file "+folder+"/rules4 create", "file "+unitPath+" create", "file "+networkdPath+" create",
		"route 10.128.2.0/24 via 192.0.2.12", "route 10.128.3.0/24 via 192.0.2.13", "firewall INSTALLER-ROUTED update",
		"service installer-routed enable", "file "+conflistPath+" write")
	m.Calls("systemctl")
	m.Remove("/var/batches")
	return m
}

func TestChangeOfPeersTouchesOnlyTheirRoutes(t *testing.T) {
	m := connected(t)
	hosttest.WantEqual(t, json.Valid([]byte(m.Read(conflistPath))), true)
	hosttest.WantText(t, m.Read(conflistPath), `"mtu": 1450`, `"subnet": "10.128.1.0/24"`)

	next := among(peer(1), peer(2), peer(4))
	m.Converge(next, "route 10.128.4.0/24 via 192.0.2.14", "route 10.128.3.0/24 remove")
	hosttest.WantEqual(t, m.Read("/var/batches"), "route replace 10.128.4.0/24 via 192.0.2.14 proto 201\nroute del 10.128.3.0/24 proto 201\n")
	hosttest.WantEqual(t, m.Calls("systemctl"), "")
	hosttest.WantEqual(t, m.Read("/run/net/jump-nat"), "\n")
	m.Trips()
	m.Plan(next)
	hosttest.WantEqual(t, m.Trips(), 1)

	m.Converge(among(peer(1)), "route 10.128.2.0/24 remove", "route 10.128.4.0/24 remove")
}

func TestDriftIsRepairedAndARebootHasNone(t *testing.T) {
	m, same := connected(t), among(peer(1), peer(2), peer(3))
	m.Remove("/run/net/jump-nat")
	m.Shell("sed -i s/192.0.2.12/192.0.2.99/ /run/net/routes")
	m.Converge(same, "route 10.128.2.0/24 via 192.0.2.12", "firewall INSTALLER-ROUTED update")

	m.Remove("/run/net")
	hosttest.WantText(t, m.Read(unitPath), "Before=kubelet.service", "ExecStart=/bin/sh -eu "+scriptPath+" apply 4\n")
	m.Shell(`sed "s|^folder=|folder=$ROOT|" ` + scriptPath + ` | sh -eus apply 4`)
	hosttest.WantEqual(t, len(m.Plan(same)), 0)
}

func TestNodeThatCannotBeConnectedStaysNotReady(t *testing.T) {
	m := node(t)
	hosttest.WantText(t, fmt.Sprint(m.Plan(among(peer(2)))), "once the node has joined")
	hosttest.WantError(t, m.Try(t.Context(), among(peer(2))), "w1 has no pod range")
	far := peer(2)
	far.InternalAddress = netip.MustParseAddr("198.51.100.1")
	hosttest.WantError(t, m.Try(t.Context(), among(peer(1), far)), "on one link")
	hosttest.WantEqual(t, m.Exists(conflistPath), false)
}

func TestRemove(t *testing.T) {
	m := connected(t)
	m.Converge(Remove, "network routed remove")
	hosttest.WantEqual(t, m.Shell("find /etc /var /run -type f -size +0"), "")
}

func TestPluginsNeverReplaceWhatIsThere(t *testing.T) {
	m := hosttest.New(t).Need("tar", "gzip")
	m.Write("/opt/cni/bin/portmap", "theirs")
	for _, plugin := range []string{"bridge", "host-local", "portmap"} {
		m.Write("/usr/lib/cni/"+plugin, "debian")
	}
	m.Shell("chmod +x /usr/lib/cni/*; ln -s /usr/gone /opt/cni/bin/bridge")
	base := func(url string) string { return path.Base(strings.ReplaceAll(url, "${arch}", "amd64")) }
	archive := hosttest.Archive(t, map[string]string{"./loopback": "upstream", "./bridge": "upstream"})
	m.FakeCurl(map[string]string{base(catalog.CNIPlugins().URL): archive, base(catalog.CNIPlugins().ChecksumURL): hosttest.SHA256(archive)})

	m.Converge(Plugins, "file /opt/cni/bin/bridge link", "file /opt/cni/bin/host-local link", "file /opt/cni/bin/loopback link")
	hosttest.WantEqual(t, m.Shell("cat /opt/cni/bin/*"), "debiandebianupstreamtheirs")
}
