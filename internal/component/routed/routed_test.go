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
)

// node keeps its routes and packet rules under /run/net, which a reboot empties.
func node(t *testing.T) *hosttest.Machine {
	m := hosttest.New(t)
	m.Write("/sys/class/net/eth0/mtu", "1450\n")
	m.FakeSystemctl()
	m.Fake("ip", `
mkdir -p /run/net; touch /run/net/routes
case "$*" in
"-o address show to 192.0.2.11") echo '2: eth0 inet 192.0.2.11/24' ;;
"-4 route show proto 201") sort /run/net/routes ;;
"-4 route flush proto 201") : >/run/net/routes ;;
"-4 -force -batch -")
	tee -a /var/batches | while read -r _ verb to _ via _; do
		case $via in 198.*) echo 'Error: Nexthop has invalid gateway.' >&2; exit 1 ;; esac
		sed -i "\|^$to |d" /run/net/routes
		[ "$verb" = del ] || echo "$to via $via dev eth0" >>/run/net/routes
	done ;;
esac`)
	m.Fake("iptables", `
case $4 in
-C) [ -e "/run/net/jump-$3" ] ;;
-A) echo >>"/run/net/jump-$3" ;;
-D) rm "/run/net/jump-$3" ;;
-S) cat "/run/net/$3" ;;
-X) rm "/run/net/$3" ;;
esac`)
	m.Fake("iptables-restore", `
mkdir -p /run/net
while read -r line; do
	case $line in \**) table=/run/net/${line#?} ;; :*) : >"$table" ;; -A*) echo "$line" >>"$table" ;; esac
done`)
	return m
}

func peer(number int) Peer {
	return Peer{
		Name: fmt.Sprint("w", number), Address: netip.MustParseAddr(fmt.Sprint("192.0.2.", 10+number)),
		PodCIDR: netip.MustParsePrefix(fmt.Sprintf("10.128.%d.0/24", number)),
	}
}

func among(peers ...Peer) hosttest.Build {
	return func(h *host.Host) engine.Action {
		return Network(h, netip.MustParsePrefix("10.128.0.0/14"), func(context.Context) ([]Peer, error) { return peers, nil })
	}
}

func connected(t *testing.T) *hosttest.Machine {
	m := node(t)
	m.Converge(among(peer(1), peer(2), peer(3), Peer{Name: "joining"}),
		"file "+scriptPath+" create", "file "+folder+"/rules create", "file "+unitPath+" create", "file "+networkdPath+" create",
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
	far.Address = netip.MustParseAddr("198.51.100.1")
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
