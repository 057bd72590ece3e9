package system

import (
	"fmt"
	"net/netip"
	"os"
	"strings"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

// marked builds an action with the marks that a new run would find.
func marked(m *hosttest.Machine, build hosttest.Build) hosttest.Build {
	return func(h *host.Host) engine.Action {
		h.Facts.Features = strings.Fields(m.Shell(`ls /var/lib/installer/features 2>/dev/null || true`))
		if action := build(h); action != nil {
			return action
		}
		return engine.Sequence{}
	}
}

func services(m *hosttest.Machine, inv *inventory.Cluster) hosttest.Build {
	return marked(m, func(h *host.Host) engine.Action { return Services(h, inv, nil) })
}

func TestUnusedKeysCostNothing(t *testing.T) {
	m := hosttest.New(t)
	h, inv := m.Host(), &inventory.Cluster{Nodes: []inventory.Node{m.Node}}
	packages := NewPackages(h, inv, nil)
	hosttest.WantEqual(t, Series(Services(h, inv, nil), Resolver(h, inv), Software(h, inv, packages, nil)), nil)
	m.Converge(Undo)
	hosttest.WantEqual(t, m.Trips(), 0)
}

func TestResolverReplacesALinkAndPutsItBack(t *testing.T) {
	const stub, target = "nameserver 127.0.0.53\noptions edns0\nsearch old\n", "../run/stub.conf"
	m := hosttest.New(t)
	m.Facts.Programs, m.Facts.StubResolver = []string{"NetworkManager"}, true
	m.Fake("systemctl", "")
	m.Write("/run/stub.conf", stub)
	m.Write("/etc/hosts", "")
	hosttest.WantEqual(t, os.Symlink(target, m.Path(resolvConf)), nil)
	inv := &inventory.Cluster{}
	inv.Services.Resolver = inventory.Resolver{Search: "a.test  b.test", Nameservers: []string{"192.0.2.1", "2001:db8::1"}}
	resolver := marked(m, func(h *host.Host) engine.Action { return Resolver(h, inv) })

	m.Converge(resolver, "file /etc/NetworkManager/conf.d/zz-installer.conf create", "service NetworkManager reload", "file /etc/resolv.conf update")
	hosttest.WantEqual(t, m.Read(resolvConf), managedHeader+"search a.test b.test\nnameserver 192.0.2.1\nnameserver 2001:db8::1\n")
	hosttest.WantEqual(t, m.Read("/run/stub.conf"), stub)
	hosttest.WantEqual(t, StubResolver(m.Host(), inv), false)

	inv.Services.Resolver.Nameservers = nil
	m.Converge(resolver, "file /etc/resolv.conf update")
	hosttest.WantText(t, m.Read(resolvConf), "search a.test", "nameserver 127.0.0.53\noptions edns0\n", "!old")
	hosttest.WantEqual(t, StubResolver(m.Host(), inv), true)

	m.Converge(marked(m, Undo), "file /etc/resolv.conf put the original back",
		"file /etc/NetworkManager/conf.d/zz-installer.conf remove", "service NetworkManager reload")
	link, _ := os.Readlink(m.Path(resolvConf))
	hosttest.WantEqual(t, link, target)
}

func TestTimeServices(t *testing.T) {
	m := hosttest.New(t)
	m.Fake("systemctl", `[ "$1" != restart ] || [ ! -e /etc/broken ]`)
	m.Fake("chronyc", "")
	m.Fake("timeout", "")
	m.Write("/etc/chrony/chrony.conf", "pool own.test\n")
	inv := &inventory.Cluster{}
	inv.Services.NTP.Chrony = inventory.Chrony{Servers: []string{"a.test iburst"}, Makestep: "5 10"}

	m.Write("/etc/broken", "")
	hosttest.WantError(t, m.Try(t.Context(), services(m, inv)), "chrony.service")
	m.Remove("/etc/broken")
	m.Converge(services(m, inv), "service chrony restart")
	hosttest.WantText(t, m.Read("/etc/chrony/chrony.conf"), "server a.test iburst\n", "makestep 5 10\n", "!rtcsync", "!own.test")

	const dropIn = "/etc/systemd/timesyncd.conf.d/zz-installer.conf"
	inv.Services.NTP.Timesyncd.Time = map[string]any{"NTP": []any{"b.test", "c.test"}, "RootDistanceMaxSec": 7}
	m.Converge(services(m, inv), "file /etc/chrony/chrony.conf put the original back", "service chrony restart",
		"file "+dropIn+" create", "service systemd-timesyncd restart")
	hosttest.WantEqual(t, m.Read("/etc/chrony/chrony.conf"), "pool own.test\n")
	hosttest.WantEqual(t, m.Read(dropIn), managedHeader+"[Time]\nNTP=\nNTP=b.test c.test\nRootDistanceMaxSec=7\n")

	m.Facts.Family, inv.Services.NTP.Chrony = host.RHEL, inventory.Chrony{}
	hosttest.WantEqual(t, TimeService(m.Host(), inv), chrony)
	hosttest.WantText(t, renderChrony(inv.Services.NTP, "drift"), "server b.test iburst\nserver c.test iburst\n")
}

func twoNodes(m *hosttest.Machine) *inventory.Cluster {
	inv := &inventory.Cluster{Nodes: []inventory.Node{m.Node, {Name: "cp1", InternalAddress: netip.MustParseAddr("192.0.2.12")}}}
	inv.Services.Kubeadm = map[string]any{"networking": map[string]any{"podSubnet": "10.128.0.0/14"}}
	return inv
}

func TestUfwKeepsTheHostsOwnRules(t *testing.T) {
	const own = "ufw allow 22/tcp\nufw allow 30000:32767/udp comment 'mine'\n"
	m := hosttest.New(t)
	m.Facts.Firewalls = []string{"ufw"}
	m.Write("/var/rules", own)
	m.Fake("ufw", `case $* in
show*) cat /var/rules ;;
*delete*) grep -vF "ufw $(echo "$*" | sed 's/delete //') " /var/rules >/var/left; mv /var/left /var/rules ;;
*) echo "ufw $*" | sed "s/installer/'&'/" >>/var/rules ;;
esac`)
	m.Converge(services(m, twoNodes(m)), "ufw allow from 10.128.0.0/14 add", "ufw route allow from 10.128.0.0/14 add",
		"ufw allow from 192.0.2.12 add", "ufw route allow from 192.0.2.12 add", "ufw route allow to 10.128.0.0/14 add", "ufw allow 30000:32767/tcp add")
	hosttest.WantEqual(t, m.Try(t.Context(), marked(m, Undo)), nil)
	hosttest.WantEqual(t, m.Read("/var/rules"), own)
}

func TestFirewalldOnABalancerForwardsNothing(t *testing.T) {
	const in, forward = "/etc/firewalld/policies/installer-in.xml", "/etc/firewalld/policies/installer-fwd.xml"
	m := hosttest.New(t)
	m.Facts.Firewalls = []string{"firewalld"}
	m.Fake("systemctl", "")
	m.Fake("firewall-cmd", "")
	inv := twoNodes(m)
	m.Converge(services(m, inv), "file "+in+" create", "file "+forward+" create", "file "+podZonePath+" create", "service firewalld update")
	hosttest.WantText(t, m.Read(forward), `<destination address="10.128.0.0/14"/>`, `<source address="10.128.0.0/14"/>`)
	hosttest.WantText(t, m.Read(podZonePath), `<source address="10.128.0.0/14"/>`, "!192.0.2")

	m.Write("/etc/firewalld/zones/trusted.xml", "<zone>\n  <source address=\"10.128.0.0/14\"/>\n</zone>\n")
	m.Converge(services(m, inv), "file "+podZonePath+" remove", "service firewalld update")

	m.Node.Roles = []inventory.Role{inventory.Balancer}
	m.Converge(services(m, inv), "file "+in+" update", "file "+forward+" remove", "service firewalld update")
	hosttest.WantText(t, m.Read(in), `<source address="192.0.2.12/32"/>`, `<port port="6443" protocol="tcp"/>`, "!10.128", "!30000")
}

func TestFirewalldIsReloadedOnceAndThePodsRulesOutliveThat(t *testing.T) {
	const rule = `rule family="ipv4" source address="192.0.2.%d/32" accept`
	m := hosttest.New(t)
	m.Facts.Firewalls = []string{"firewalld"}
	m.Write("/run/iptables", "-A CNI-HOSTPORT-DNAT\n")
	m.Write("/run/rules", fmt.Sprintf(rule+"\n", 12))
	m.Fake("systemctl", "")
	m.Fake("iptables-save", "cat /run/iptables")
	m.Fake("iptables-restore", "cat >/run/iptables")
	m.Fake("firewall-cmd", `case $* in
--reload) : >/run/iptables; echo installer-fwd installer-in installer-pods >/run/policies ;;
--get-policies) cat /run/policies 2>/dev/null || true ;;
*--list-sources) echo 10.128.0.0/14 ;;
*--list-rich-rules) cat /run/rules ;;
*-in*--list-ports) echo 30000-32767/tcp 30000-32767/udp ;;
esac`)
	inv := twoNodes(m)
	hosttest.WantEqual(t, m.Try(t.Context(), services(m, inv)), nil)
	hosttest.WantText(t, m.Calls("firewall-cmd"), "--reload")
	hosttest.WantEqual(t, m.Read("/run/iptables"), "-A CNI-HOSTPORT-DNAT\n")

	inv.Nodes[1].InternalAddress = netip.MustParseAddr("192.0.2.13")
	hosttest.WantEqual(t, m.Try(t.Context(), services(m, inv)), nil)
	hosttest.WantText(t, m.Calls("firewall-cmd"), "!--reload", "!-port=", "!-source=",
		"--policy=installer-in --remove-rich-rule="+fmt.Sprintf(rule+"\n", 12), "--add-rich-rule="+fmt.Sprintf(rule, 13))

	m.Facts.Firewalls = nil // stopped for a while
	m.Converge(services(m, inv))
}

func TestAMemberKeepsItsRuntimeAndKubelet(t *testing.T) {
	m := hosttest.New(t)
	m.Fake("dpkg-query", `printf 'installed %s 1 amd64\n' containerd runc kubelet podman`)
	inv := &inventory.Cluster{}
	inv.Services.Packages.Remove.Include = []string{"container*", "runc", "kube*", "podman"}
	removed := func() string {
		plan := m.Plan(func(h *host.Host) engine.Action { return Software(h, inv, NewPackages(h, inv, nil), nil) })
		return strings.Join(hosttest.Describe(plan), "; ")
	}
	hosttest.WantText(t, removed(), "containerd", "runc", "kubelet", "podman")
	m.Facts.State = host.State{CA: "a", KubeletConf: true}
	hosttest.WantEqual(t, removed(), "package podman remove")
	inv.Services.Packages.Associations = map[string]any{"containerd": map[string]any{"package_name": "containerd.io"}}
	hosttest.WantText(t, removed(), "containerd", "!kubelet")
}

func TestSELinux(t *testing.T) {
	m := hosttest.New(t)
	m.Facts.SELinuxConfig, m.Facts.SELinuxLoaded = true, true
	m.Write("/etc/selinux/config", "# SELINUX=disabled\nSELINUX=permissive\nSELINUXTYPE=targeted\n")
	m.Write("/sys/fs/selinux/enforce", "0")
	m.Fake("setenforce", `printf %s "$1" >/sys/fs/selinux/enforce`)
	m.Fake("semodule", "echo installer")
	inv := twoNodes(m)
	m.Converge(services(m, inv))

	inv.Services.Security.SELinux = inventory.SELinux{State: "enforcing", Permissive: []string{"a_t"}}
	m.Converge(services(m, inv), "file "+seLinuxModule+" create", "policy selinux reload", "selinux state", "selinux running mode set for enforcing")
	hosttest.WantEqual(t, m.Read(seLinuxModule), "(typepermissive a_t)\n")

	inv.Services.Security.SELinux = inventory.SELinux{Policy: "strict"}
	hosttest.WantError(t, m.Try(t.Context(), services(m, inv)), "strict is not installed")
	hosttest.WantText(t, m.Calls("semodule"), "--remove installer")
	hosttest.WantEqual(t, m.Read("/etc/selinux/config"), "# SELINUX=disabled\nSELINUX=enforcing\nSELINUXTYPE=targeted\n")
}

func TestAppArmor(t *testing.T) {
	const man, ping = "/etc/apparmor.d/usr.bin.man", "/etc/apparmor.d/usr.bin.ping"
	m := hosttest.New(t)
	m.Facts.AppArmor = true
	m.Fake("apparmor_parser", "")
	m.Write(man, "profile man_filter {\n}\nprofile man_groff {\n}\n")
	m.Write(ping, "profile ping flags=(complain) {\n}\n")
	inv := &inventory.Cluster{}
	inv.Services.Security.AppArmor = map[string][]string{"complain": {"man_filter"}, "disable": {"man_groff", "absent"}, "enforce": {"ping"}}
	m.Converge(services(m, inv), "apparmor "+man+" set", "apparmor "+ping+" set")
	hosttest.WantEqual(t, m.Shell("ls /etc/apparmor.d/disable; ls /etc/apparmor.d/force-complain"), "usr.bin.man\n")
	hosttest.WantText(t, m.Calls("apparmor_parser"), "--Complain "+man, "!--remove")
	hosttest.WantEqual(t, m.Read(ping), "profile ping {\n}\n")

	m.Converge(marked(m, Undo), "apparmor "+man+" restore", "apparmor "+ping+" restore")
	hosttest.WantEqual(t, m.Shell("ls /etc/apparmor.d/force-complain"), "usr.bin.ping\n")
}

func TestAssociationsAndMandatoryPackages(t *testing.T) {
	m := hosttest.New(t)
	inv := &inventory.Cluster{}
	inv.Services.Packages = inventory.Packages{
		Mandatory: map[string]bool{"iptables": false, "openssl": true, "semanage": true},
		Install:   inventory.PackageChoice{Include: []string{"socat=1.*", "gdb"}, Exclude: []string{"g*"}},
		Associations: map[string]any{
			"haproxy": map[string]any{"package_name": "haproxy=2.*"},
			"rhel9":   map[string]any{"haproxy": map[string]any{"package_name": []any{"haproxy-2*"}}},
		},
	}
	hosttest.WantEqual(t, strings.Join(Packages(m.Host(), inv, "haproxy"), " "), "ca-certificates conntrack curl haproxy=2.* iproute2 openssl socat=1.*")
	m.Facts.Family, m.Facts.OSVersion = host.RHEL, "9.4"
	hosttest.WantText(t, strings.Join(Packages(m.Host(), inv, "haproxy"), " "), "haproxy-2* ", "policycoreutils-python-utils")
}

func TestRepositoryCredentialsStayPrivate(t *testing.T) {
	m := hosttest.New(t)
	inv := &inventory.Cluster{}
	build := marked(m, func(h *host.Host) engine.Action { return repositories(h, inv, nil) })
	inv.Services.Packages.Manager.Repositories = []any{"deb https://me:hidden@a.test/ ./"}
	m.Converge(build, "file /etc/apt/sources.list.d/installer.list create")
	hosttest.WantEqual(t, m.Mode("/etc/apt/sources.list.d/installer.list"), 0o600)
	inv.Services.Packages.Manager.Repositories = []any{"deb https://a.test/ ./"}
	hosttest.WantEqual(t, m.Plan(build)[0].Before, "")
}
