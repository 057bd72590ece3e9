package preflight

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"installer/internal/catalog"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// site is three sound control planes. They have no curl, so their checks need no connection.
type site struct {
	inv     *inventory.Cluster
	a, b, c *host.Host
	conn    *shellConn
}

// shellConn runs commands on this machine.
type shellConn struct {
	remote.Conn
	commands []remote.Cmd
}

func (c *shellConn) Run(ctx context.Context, cmd remote.Cmd) ([]byte, error) {
	c.commands = append(c.commands, cmd)
	process := exec.CommandContext(ctx, cmd.Args[0], cmd.Args[1:]...)
	process.Stdin, process.Env = bytes.NewReader(cmd.Stdin), []string{"PATH=" + os.Getenv("PATH")}
	return process.Output()
}

func newSite() *site {
	s := &site{inv: &inventory.Cluster{Version: catalog.Version{Minor: 34}}, conn: &shellConn{}}
	s.inv.Plugins.Routed.Install = true
	for i, h := range []**host.Host{&s.a, &s.b, &s.c} {
		*h = host.New(inventory.Node{Name: string(rune('a' + i)), Roles: []inventory.Role{inventory.ControlPlane}}, s.conn)
		(*h).Facts = host.Facts{
			OS: "rocky", OSVersion: "9.4", Family: host.RHEL, Arch: "amd64", Kernel: "5.14.0-427.el9.x86_64", Systemd: true,
			CPUs: 2, MemoryBytes: 2 << 30, FreeBytes: 20 << 30, Programs: []string{"ip"},
		}
		place(*h, fmt.Sprintf("192.0.2.%d/24", i+1))
	}
	return s
}

func place(h *host.Host, address string) {
	prefix := netip.MustParsePrefix(address)
	h.InternalAddress, h.Facts.Addresses = prefix.Addr(), []host.Address{{Interface: "eth0", Prefix: prefix}}
}

func listen(h *host.Host, port uint16, process string) {
	h.Facts.Listeners = append(h.Facts.Listeners, host.Listener{Address: netip.AddrPortFrom(netip.IPv6Unspecified(), port), Process: process})
}

// expect checks for one finding that starts with want, or for none if want is empty.
func (s *site) expect(t *testing.T, want string) {
	t.Helper()
	report := Hosts(t.Context(), s.inv, []*host.Host{s.a, s.b, s.c})
	var got []string
	for kind, findings := range map[string][]Finding{"problem ": report.Problems, "warning ": report.Warnings} {
		for _, finding := range Group(findings) {
			got = append(got, kind+finding.String())
		}
	}
	if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.HasPrefix(got[0], want)) {
		t.Errorf("got %q; want %q", got, want)
	}
}

func TestHostFacts(t *testing.T) {
	const el8 = "4.18.0-553.el8_10.x86_64"
	cgroupV1 := func(s *site) { s.inv.Version.Minor, s.a.Facts.CgroupV1 = 35, true }
	onlyBalancer := func(s *site) { s.a.Roles = []inventory.Role{inventory.Balancer} }
	vipOnA := func(s *site) { s.inv.VIPs = []inventory.VIP{{IP: s.a.InternalAddress}} }
	for i, test := range []struct {
		want    string
		arrange func(*site)
	}{
		{"", func(*site) {}},
		{`problem a: the system "alpine 9.4"`, func(s *site) { s.a.Facts.OS, s.a.Facts.Family = "alpine", "" }},
		{`warning a: the release "rocky 7.9"`, func(s *site) { s.a.Facts.OSVersion = "7.9" }},
		{"problem a, c: systemd", func(s *site) { s.a.Facts.Systemd, s.c.Facts.Systemd = false, false }},
		{"problem b: the architecture", func(s *site) { s.b.Facts.Arch = "riscv64" }},
		{"problem a: internal_address 192.0.2.9", func(s *site) { s.a.InternalAddress = netip.MustParseAddr("192.0.2.9") }},
		{"problem a: the VIP", vipOnA},
		{"warning a: the VIP", func(s *site) { vipOnA(s); s.a.Facts.State.Format = "1" }},
		{"", func(s *site) { vipOnA(s); s.inv.VIPs[0].Hosts = []inventory.VIPHost{{Name: "a"}} }},
		{"problem a: plugins.routed", func(s *site) { place(s.a, "198.51.100.1/24") }},
		{"problem c: plugins.routed", func(s *site) { place(s.c, "192.0.2.3/32") }},
		{"", func(s *site) { place(s.a, "198.51.100.1/24"); s.inv.Plugins.Routed.Install = false }},
		{"problem a: kube-apiserver needs port 6443, which haproxy holds", func(s *site) { listen(s.a, 6443, "haproxy"); listen(s.a, 6443, "haproxy") }},
		{"", func(s *site) {
			s.a.Roles, s.a.Facts.State.Cluster = append(s.a.Roles, inventory.Balancer), "ours"
			listen(s.a, 6443, "haproxy")
			listen(s.a, 6443, "kube-apiserver")
			listen(s.a, 10257, "kube-controller")
			listen(s.a, 80, "nginx")
		}},
		{"problem a: etcd needs port 2379, which etcd holds", func(s *site) { listen(s.a, 2379, "etcd") }},
		{"problem a: haproxy needs port 6443, which haproxy holds", func(s *site) { onlyBalancer(s); listen(s.a, 6443, "haproxy") }},
		{"", func(s *site) { onlyBalancer(s); listen(s.a, 6443, "haproxy"); s.b.Facts.State.KubeletConf = true }},
		{"warning a: services.packages.package_manager.repositories is written for the rhel family", func(s *site) {
			s.inv.Services.Packages.Manager.Repositories, s.a.Facts.Family = map[string]any{"own": nil}, host.Debian
			s.a.Facts.OS, s.a.Facts.OSVersion = "debian", "12"
		}},
		{"warning a: /etc/resolv.conf names a loopback address", func(s *site) { s.a.Facts.LocalResolver = true }},
		{"", func(s *site) { s.a.Facts.LocalResolver, s.a.Facts.StubResolver = true, true }},
		{"", func(s *site) {
			s.a.Facts.LocalResolver, s.inv.Services.Kubelet = true, map[string]any{"resolvConf": "/etc/upstream.conf"}
		}},
		{"", func(s *site) { s.a.Facts.CloudInitHosts = true }},
		{"warning a, b, c: downloads and the image registry were not checked", func(s *site) {
			s.inv.Services.Kubeadm = map[string]any{"imageRepository": "127.0.0.1:1"}
		}},
		{"problem a: kube-scheduler needs port 9000", func(s *site) {
			s.inv.Services.KubeadmPatches = map[string][]inventory.Patch{
				"scheduler": {{Selector: inventory.Selector{Nodes: []string{"a"}}, Patch: map[string]any{"secure-port": "9000"}}},
			}
			listen(s.a, 9000, "minio")
			listen(s.a, 10259, "other")
			listen(s.b, 9000, "minio")
		}},
		{"problem a: the clock is 15m0s behind", func(s *site) { s.a.Facts.ClockAhead = -15 * time.Minute }},
		{"warning c: the clock is 5s ahead", func(s *site) { s.c.Facts.ClockAhead = 5 * time.Second }},
		{"", func(s *site) { s.c.Facts.ClockAhead, s.c.Facts.ClockError = 5*time.Second, 4*time.Second }},
		{"warning the hosts' clocks are 1h0m0s ahead", func(s *site) {
			s.a.Facts.ClockAhead, s.b.Facts.ClockAhead, s.c.Facts.ClockAhead = time.Hour, time.Hour, time.Hour
		}},
		{"problem a: a control plane needs 2 CPUs", func(s *site) { s.a.Facts.CPUs = 1 }},
		{"", func(s *site) { s.a.Facts.CPUs, s.inv.Services.KubeadmFlags.IgnorePreflightErrors = 1, "Swap, numcpu" }},
		{"problem a: a control plane needs 1700 MiB", func(s *site) { s.a.Facts.MemoryBytes = 1 << 30 }},
		{"problem a: only 1.0 GiB", func(s *site) { s.a.Facts.FreeBytes = 1 << 30 }},
		{"warning a: only 1.0 GiB", func(s *site) { s.a.Facts.FreeBytes, s.a.Facts.State.KubeletConf = 1<<30, true }},
		{"", func(s *site) { s.a.Facts.CgroupV1 = true }},
		{"problem a: the host uses cgroup v1", cgroupV1},
		{"", func(s *site) { cgroupV1(s); s.inv.Services.Kubelet = map[string]any{"failCgroupV1": false} }},
		{"problem b: kubeadm 1.32 needs Linux 4.19", func(s *site) { s.inv.Version.Minor, s.b.Facts.Kernel = 32, el8 }},
		{"", func(s *site) { s.inv.Version.Minor, s.b.Facts.Kernel, s.b.Facts.State.KubeletConf = 32, el8, true }},
		{"", func(s *site) { s.b.Facts.Kernel = el8 }},
		{"problem b: kube-proxy's nftables", func(s *site) {
			s.inv.Services.KubeProxy, s.b.Facts.Kernel = map[string]any{"mode": "nftables"}, el8
		}},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			s := newSite()
			test.arrange(s)
			s.expect(t, test.want)
		})
	}
}

func TestOurClockDecidesBetweenTwoHosts(t *testing.T) {
	for _, ahead := range []time.Duration{time.Hour, -time.Hour} {
		s := newSite()
		s.b.Facts.ClockAhead = ahead
		if report := Hosts(t.Context(), s.inv, []*host.Host{s.a, s.b}); len(report.Problems) != 1 || report.Problems[0].Host != "b" {
			t.Errorf("%s: %v", ahead, report)
		}
	}
}

func TestHostMirrors(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/amd64/large", "/bare", `/a"$(b) c`:
			w.Header().Set("Content-Length", "2000000")
			_, _ = w.Write(make([]byte, 2000000))
		case "/amd64/large.sha256":
		case "/v2/":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			http.NotFound(w, r)
		}
	}))
	defer mirror.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	withPassword := strings.Replace(mirror.URL, "//", "//user:sesame@", 1)
	placed := filepath.Join(t.TempDir(), "placed")
	hosttest.WantEqual(t, os.WriteFile(placed, nil, 0o600), nil)

	for _, test := range []struct {
		want, destination, registry string
		file                        inventory.Thirdparty
	}{
		{file: inventory.Thirdparty{Source: mirror.URL + "/${arch}/large"}},
		{want: "problem a: there is no checksum", file: inventory.Thirdparty{Source: mirror.URL + "/bare?token=sesame"}},
		{file: inventory.Thirdparty{Source: mirror.URL + `/a"$(b) c`, SHA256: "00"}},
		{file: inventory.Thirdparty{Source: mirror.URL + "/gone", Selector: inventory.Selector{Nodes: []string{"b"}}}},
		{want: "problem a: there is no checksum at " + mirror.URL + "/bare.sha256", file: inventory.Thirdparty{Source: mirror.URL + "/bare"}},
		{want: "problem a: " + mirror.URL + "/gone answers HTTP 404", file: inventory.Thirdparty{Source: withPassword + "/gone"}},
		{want: "problem a: cannot reach " + closed.URL, file: inventory.Thirdparty{Source: closed.URL + "/file"}},
		{destination: placed, file: inventory.Thirdparty{Source: closed.URL + "/file", SHA256: hosttest.SHA256("")}},
		{want: "problem a: cannot reach", destination: placed, file: inventory.Thirdparty{Source: closed.URL + "/file", SHA256: "00"}},
		{want: "problem a: gone must be sent from this machine", file: inventory.Thirdparty{Source: placed + "s", LocalName: "gone"}},
		{registry: mirror.URL},
		{want: "problem a: cannot reach the image registry", registry: closed.URL},
	} {
		s := newSite()
		s.a.Facts.Programs = append(s.a.Facts.Programs, "curl")
		s.b.Facts.State.KubeletConf, s.c.Facts.State.KubeletConf = true, true
		s.inv.Services.Thirdparties = map[string]inventory.Thirdparty{test.destination: test.file}
		if test.registry != "" {
			name := strings.TrimPrefix(closed.URL, "http://")
			s.inv.Services.Kubeadm = map[string]any{"imageRepository": name + "/k8s"}
			s.inv.Services.CRI.Registries = map[string]map[string]any{name: {fmt.Sprintf("host.%q", test.registry): map[string]any{}}}
		}
		s.expect(t, test.want)
		if len(s.conn.commands) > 3 || slices.ContainsFunc(s.conn.commands, func(cmd remote.Cmd) bool {
			return strings.Contains(fmt.Sprint(cmd.Args), "sesame")
		}) {
			t.Errorf("ran %v", s.conn.commands)
		}

		s.a.Facts.State.KubeletConf, s.conn.commands = true, nil
		if s.expect(t, ""); len(s.conn.commands) > 0 {
			t.Errorf("ran %v on a member", s.conn.commands)
		}
	}
}

func TestReportErr(t *testing.T) {
	var report, other Report
	report.Warning("a", "odd", "")
	if report.Err() != nil {
		t.Error("a warning is an error")
	}
	report.Problem("a", "broken", "mend it")
	other.Problem("", "general", "")
	other.Problem("b", "broken", "mend it")
	report.Merge(other)
	if got, want := report.Err().Error(), "preflight found 2 problems:\n  a, b: broken\n    fix: mend it\n  general"; got != want {
		t.Errorf("got:\n%s", got)
	}
}
