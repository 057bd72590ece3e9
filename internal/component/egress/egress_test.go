package egress

import (
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func trusting(certificates ...string) hosttest.Build {
	return func(h *host.Host) engine.Action {
		return Authorities(h, &inventory.Cluster{Egress: inventory.Egress{TrustedCAs: certificates}})
	}
}

func TestTheStoreFollowsTheInventory(t *testing.T) {
	for family, tool := range map[host.Family][2]string{
		host.Debian: {"update-ca-certificates", "/usr/local/share/ca-certificates"},
		host.RHEL:   {"update-ca-trust", "/etc/pki/ca-trust/source/anchors"},
	} {
		m := hosttest.New(t)
		m.Facts.Family = family
		hosttest.WantEqual(t, len(m.Plan(trusting())), 0)
		m.Write(tool[1]+"/theirs.crt", "theirs\n")
		m.Fake(tool[0], "exit 1")
		hosttest.WantError(t, m.Try(t.Context(), trusting("one\n", "two\n")), tool[0])

		m.Fake(tool[0], "sort "+tool[1]+"/*.crt >/etc/store")
		m.Write("/etc/store", "")
		m.Converge(trusting("one\n", "two\n"), "trust store "+tool[1]+" rebuild")
		hosttest.WantEqual(t, m.Read("/etc/store"), "one\ntheirs\ntwo\n")
		hosttest.WantEqual(t, m.Try(t.Context(), trusting()), nil)
		hosttest.WantEqual(t, m.Read("/etc/store"), "theirs\n")
	}
}

func TestAHostWithNoStoreGetsOne(t *testing.T) {
	m := hosttest.New(t)
	hosttest.WantEqual(t, m.Try(t.Context(), trusting("one\n")), nil)
	hosttest.WantEqual(t, m.Read("/etc/ssl/certs/ca-certificates.crt"), "one\n")
}

func TestOnlyUplinksKeepTakingAdvertisements(t *testing.T) {
	m := hosttest.New(t)
	setting := func(device string) string { return "/proc/sys/net/ipv6/conf/" + device + "/accept_ra" }
	for device, value := range map[string]string{"eth0.5": "1\n", "managed": "0\n", "veth1": "1\n"} {
		m.Write(setting(device), value)
	}
	m.Fake("ip", `case $* in *route*) echo 'default via fe80::1 dev eth0.5 metric 1024' ;; *) echo '3: managed inet6 2001:db8::5/64' ;; esac`)
	with := func(pods string) hosttest.Build {
		inv := &inventory.Cluster{}
		inv.Services.Kubeadm = map[string]any{"networking": map[string]any{"podSubnet": pods}}
		return func(h *host.Host) engine.Action { return KeepRouter(h, inv) }
	}
	hosttest.WantEqual(t, len(m.Plan(with("10.128.0.0/14"))), 0)
	m.Converge(with("10.128.0.0/14,fd02::/48"), "sysctl net/ipv6/conf/eth0.5/accept_ra 1 becomes 2", "file "+routerPath+" write")
	hosttest.WantEqual(t, m.Read(setting("eth0.5"))+m.Read(setting("managed"))+m.Read(setting("veth1")), "2\n0\n1\n")

	m.Fake("ip", "") // the route has expired, and the interface is still an uplink
	m.Write(setting("eth0.5"), "1\n")
	m.Converge(with("fd02::/48"), "sysctl net/ipv6/conf/eth0.5/accept_ra 1 becomes 2")
}
