package system

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func with(constructor func(*host.Host, *inventory.Cluster) engine.Action, services inventory.SystemServices) hosttest.Build {
	return func(h *host.Host) engine.Action {
		return constructor(h, &inventory.Cluster{Name: "k8s.example.com", Services: inventory.Services{SystemServices: services}})
	}
}

func balancers() inventory.Selector {
	return inventory.Selector{Groups: []inventory.Role{inventory.Balancer}}
}

func TestHostWithoutSwapIsNotTouched(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/proc/swaps", "Filename Type Size\n")
	m.Write("/etc/fstab", "#/a none swap sw\n/b none swap noauto\n/dev/c /swap ext4 defaults")
	hosttest.WantEqual(t, len(m.Plan(Swap)), 0)
	hosttest.WantEqual(t, m.Trips(), 1)
}

func TestSwapStaysOff(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/proc/swaps", "Filename Type Size\n/swapfile file 1\n")
	m.Write("/etc/fstab", "//nas/x /mnt cifs password=hunter2\n /swapfile\tnone swap sw 0 0\n")
	m.Shell("chmod 640 /etc/fstab")
	m.Write("/run/systemd/generator/swap.target.requires/swapfile.swap", "SourcePath=/etc/fstab\n")
	m.Write("/run/systemd/generator.late/swap.target.wants/dev-sda3.swap", "")
	m.Write("/etc/systemd/system/multi-user.target.wants/zramswap.service", "")
	m.Fake("swapoff", "echo Filename >/proc/swaps")
	m.Fake("systemctl", `case ${2-} in mask) ln -s /dev/null "/etc/systemd/system/$4" ;; disable) rm /etc/systemd/system/*.wants/"$4" ;; esac`)
	hosttest.WantText(t, fmt.Sprint(m.Plan(Swap)), "!hunter2")
	m.Converge(Swap, "file /etc/fstab comment out swap on /swapfile", "swap zramswap.service disable", "swap dev-sda3.swap mask", "swap /swapfile swapoff")
	hosttest.WantEqual(t, m.Read("/etc/fstab"), "//nas/x /mnt cifs password=hunter2\n# disabled by installer:  /swapfile\tnone swap sw 0 0\n")
	hosttest.WantEqual(t, m.Mode("/etc/fstab"), 0o640)
}

func TestModulesAreLoadedOnlyIfTheirEffectIsAbsent(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/proc/sys/net/bridge/bridge-nf-call-iptables", "1")
	m.Write("/proc/filesystems", "nodev\toverlay\n")
	m.Write("/lib/modules/6.1/modules.builtin", "kernel/drivers/md/dm-crypt.ko\n")
	m.Fake("uname", "echo 6.1")
	m.Fake("modprobe", `[ "$3" != nosuch ] && mkdir -p "/sys/module/$3"`)
	modules := func(names ...string) hosttest.Build {
		list := []inventory.Module{{Name: "off"}, {Name: "elsewhere", Install: true, Selector: balancers()}}
		for _, name := range names {
			list = append(list, inventory.Module{Name: name, Install: true})
		}
		return with(Modules, inventory.SystemServices{Modprobe: map[string][]inventory.Module{"debian": list}})
	}
	const path = "/etc/modules-load.d/installer.conf"
	m.Converge(modules("br_netfilter", "overlay", "dm-crypt", "ip_vs"), "module ip_vs load", "file "+path+" create")
	hosttest.WantEqual(t, m.Calls("modprobe"), "--all -- ip_vs\n")
	hosttest.WantEqual(t, m.Read(path), managedHeader+"br_netfilter\noverlay\ndm_crypt\nip_vs\n")
	hosttest.WantError(t, m.Try(t.Context(), modules("nosuch")), "nosuch", "services.modprobe.debian")
	m.Converge(modules(), "file "+path+" remove")
}

func TestModuleFamily(t *testing.T) {
	for want, all := range map[string][]host.Facts{
		"debian":      {{OS: "debian", OSVersion: "13"}, {OS: "ubuntu", OSVersion: "24.04"}, {OS: "debian"}},
		"ubuntu26.04": {{OS: "ubuntu", OSVersion: "26.04"}},
		"rhel8":       {{Family: host.RHEL, OSVersion: "8.10"}},
		"rhel10":      {{Family: host.RHEL, OSVersion: "10.0"}, {Family: host.RHEL, OSVersion: "42"}},
	} {
		for _, facts := range all {
			hosttest.WantEqual(t, facts.Release(), want)
		}
	}
}

func sysctls(pairs ...string) hosttest.Build {
	all := map[string]inventory.Sysctl{"net.off": {Value: "1"}, "net.elsewhere": {Value: "1", Install: true, Selector: balancers()}}
	for i := 0; i < len(pairs); i += 2 {
		all[pairs[i]] = inventory.Sysctl{Value: pairs[i+1], Install: true}
	}
	return with(Sysctl, inventory.SystemServices{Sysctl: all})
}

func TestSysctl(t *testing.T) {
	m := hosttest.New(t)
	const forward, ports = "/proc/sys/net/conf/eth0.1/forwarding", "/proc/sys/net/ports"
	m.Write(forward, "0\n")
	m.Write(ports, "1024\t65000\n")
	both := sysctls("net.conf.eth0/1.forwarding", "1", "net.ports", "1024  65000")
	m.Converge(both, "sysctl net.conf.eth0/1.forwarding", "file "+sysctlFile+" create")
	hosttest.WantEqual(t, m.Read(forward)+m.Read(ports), "1\n1024\t65000\n")
	hosttest.WantEqual(t, m.Read(sysctlFile), managedHeader+"net.conf.eth0/1.forwarding = 1\nnet.ports = 1024 65000\n")
	m.Trips()
	m.Plan(both)
	hosttest.WantEqual(t, m.Trips(), 1)

	m.Write(forward, "2\n")
	change := m.Plan(both)[0]
	hosttest.WantEqual(t, change.Before+change.After, "21")
	m.Converge(both, "sysctl net.conf.eth0/1.forwarding")

	m.Converge(sysctls(), "sysctl net.conf.eth0/1.forwarding restore", "file "+sysctlFile+" remove")
	hosttest.WantEqual(t, m.Read(forward), "0\n")
	m.Write(forward, "3\n")
	m.Converge(sysctls())
}

func TestKubeProxysLargerConnectionTableIsNoDrift(t *testing.T) {
	const table = "/proc/sys/net/netfilter/nf_conntrack_max"
	m := hosttest.New(t)
	m.Write(table, "65536\n")
	wanted := sysctls("net.netfilter.nf_conntrack_max", "1000000")
	m.Converge(wanted, "sysctl net.netfilter.nf_conntrack_max", "file "+sysctlFile+" create")
	for _, test := range []struct {
		cpus    int
		live    string
		changes int
	}{{31, "1015808", 0}, {64, "2097152", 0}, {64, "1048576", 0}, {8, "262144", 1}, {8, "2097152", 1}, {64, "2000000", 1}} {
		m.Write(table, test.live+"\n")
		changes := m.Plan(func(h *host.Host) engine.Action {
			h.Facts.CPUs = test.cpus
			return wanted(h)
		})
		hosttest.WantEqual(t, len(changes), test.changes)
	}
}

func TestRefusedSysctlsAreNamedAndNotPersisted(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/proc/sys/net/unwritable/folder", "")
	m.Write("/proc/sys/net/fine", "0\n")
	_, err := sysctls("net.absent", "1")(m.Host()).Check(t.Context())
	hosttest.WantError(t, err, "net.absent: this kernel has no such setting", "install: false")
	err = m.Try(t.Context(), sysctls("net.fine", "1", "net.unwritable", "2"))
	hosttest.WantError(t, err, "net.unwritable = 2: ", "install: false")
	hosttest.WantEqual(t, m.Read("/proc/sys/net/fine"), "0\n")
	hosttest.WantEqual(t, m.Exists(sysctlFile), false)
}

func TestHosts(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/etc/hosts", "127.0.0.1 localhost\n192.0.2.9 K8s.example.com old # note\n192.0.2.250 k8s.example.com")
	names := map[string][]string{"192.0.2.250": {"k8s.example.com"}, "192.0.2.11": {"w1", "w1.k8s.example.com"}}
	hosts := with(Hosts, inventory.SystemServices{EtcHosts: names})
	m.Converge(hosts, "file /etc/hosts update")

	m.Write("/etc/hosts", m.Read("/etc/hosts")+"192.0.2.7 later\n")
	delete(names, "192.0.2.11")
	m.Converge(hosts, "file /etc/hosts update")
	hosttest.WantEqual(t, m.Read("/etc/hosts"), `127.0.0.1 localhost
# disabled by installer: 192.0.2.9 K8s.example.com old # note
192.0.2.9 old
192.0.2.250 k8s.example.com
# BEGIN installer
192.0.2.250 k8s.example.com
# END installer
192.0.2.7 later
`)
}

func TestAnyHostsFileSettlesAtOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lines := []string{blockBegin, blockEnd, "", "# text", "192.0.2.1 a", "192.0.2.2 k8s", "192.0.2.3 k8s b\r", "word"}
	names := map[string][]string{"192.0.2.250": {"k8s"}}
	for range 2000 {
		var file string
		for range random.IntN(8) {
			file += lines[random.IntN(len(lines))] + "\n"
		}
		once := withNames(file, names, "k8s")
		hosttest.WantEqual(t, withNames(once, names, "k8s"), once)
		hosttest.WantText(t, "\n"+once, "\n192.0.2.250 k8s\n", "!\n192.0.2.2 k8s", "!\n192.0.2.3 k8s")
		if !strings.Contains(file, blockEnd) {
			hosttest.WantEqual(t, strings.Count(once, "192.0.2.1 a"), strings.Count(file, "192.0.2.1 a"))
		}
	}
}

func TestPackages(t *testing.T) {
	m := hosttest.New(t)
	inv := &inventory.Cluster{Services: inventory.Services{
		Kubeadm: map[string]any{"imageRepository": "mirror:5000/k8s"},
		CRI:     inventory.CRI{Registries: map[string]map[string]any{"mirror:5000": {`host."http://mirror:5000"`: map[string]any{}}}},
	}}
	inv.Services.Thirdparties = map[string]inventory.Thirdparty{"/usr/bin/x": {Source: "https://example.com/x", Selector: balancers()}}
	want := func(names string) {
		t.Helper()
		hosttest.WantEqual(t, strings.Join(Packages(m.Host(), inv), " "), names)
	}
	want("conntrack curl iproute2 iptables")
	m.Facts.Family, inv.Services.KubeProxy, inv.Services.Kubeadm = host.RHEL, map[string]any{"mode": "ipvs"}, nil
	want("ca-certificates conntrack-tools container-selinux curl iproute ipset iptables")
	m.Node.Roles = []inventory.Role{inventory.Balancer}
	want("ca-certificates curl iproute")
}

func TestThirdparties(t *testing.T) {
	m := hosttest.New(t)
	m.FakeCurl(map[string]string{"file": "content", "file.sha256": hosttest.SHA256("content")})
	const source = "http://mirror.invalid/file"
	inv := &inventory.Cluster{}
	inv.Services.Thirdparties = map[string]inventory.Thirdparty{
		"/usr/bin/kubeadm": {Source: source}, "/usr/bin/kubectl": {Source: source, Selector: balancers()}, "/opt/tool": {Source: source},
	}
	others := func(h *host.Host) engine.Action { return Thirdparties(h, inv) }
	m.Converge(func(h *host.Host) engine.Action {
		return Thirdparties(h, inv, "/usr/bin/kubeadm", "/usr/bin/kubectl", "/unlisted")
	},
		"download /usr/bin/kubeadm fetch "+source)
	m.Converge(others, "download /opt/tool fetch "+source)
	clear(inv.Services.Thirdparties)
	m.Converge(others, "download /opt/tool remove")
	hosttest.WantEqual(t, m.Read("/usr/bin/kubeadm"), "content")
}
