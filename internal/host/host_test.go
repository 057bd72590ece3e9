package host_test

import (
	"fmt"
	"net/netip"
	"testing"

	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
)

func read(t *testing.T, probe *host.Probe) string {
	t.Helper()
	output, err := probe.Read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func TestProbesShareOneRoundTrip(t *testing.T) {
	m := hosttest.New(t)
	texts := []string{"", "no newline", "two\nlines\n", `'; $(exit 1) "%s\`}
	h := m.Host()
	var probes []*host.Probe
	for _, text := range texts {
		probes = append(probes, h.Probe(remote.Script("print", `printf %s "$1"`, text)))
	}
	for i, probe := range probes {
		hosttest.WantEqual(t, read(t, probe), texts[i])
	}
	hosttest.WantEqual(t, m.Trips(), 1)
}

func TestProbeIsNeverStale(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/etc/a", "old")
	h := m.Host()
	first, second := h.Probe(host.Cat("/etc/a")), h.Probe(host.Cat("/etc/a"))
	hosttest.WantEqual(t, read(t, first), "old")
	m.Write("/etc/a", "edited")
	hosttest.WantEqual(t, read(t, first), "edited")
	if err := h.Write(t.Context(), "/etc/a", 0o644, "written"); err != nil {
		t.Fatal(err)
	}
	hosttest.WantEqual(t, read(t, second), "written")
}

func TestFailedProbeIsAnErrorOfItsOwn(t *testing.T) {
	h := hosttest.New(t).Host()
	bad, good := h.Probe(remote.Script("bad", `echo cause >&2; exit 3`)), h.Probe(host.Cat("/etc/absent"))
	hosttest.WantEqual(t, read(t, good), "")
	_, err := bad.Read(t.Context())
	hosttest.WantError(t, err, "exited with 3", "cause")
}

func gather(t *testing.T, m *hosttest.Machine) host.Facts {
	t.Helper()
	m.Boot()
	h := m.Host()
	if err := h.Gather(t.Context()); err != nil {
		t.Fatal(err)
	}
	return h.Facts
}

func TestFactsOfABareHost(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/etc/os-release", "ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"\nVERSION_ID=\"9.4\"\n")
	m.Fake("uname", `[ "$1" = -m ] && echo aarch64 || echo 5.14.0`)
	m.Fake("ip", `echo '2: eth0    inet 192.0.2.11/24 brd 192.0.2.255 scope global eth0'
echo '3: tun0    inet 198.51.100.1 peer 198.51.100.2/32 scope global tun0'`)
	m.Fake("ss", `echo 'LISTEN 0 4096 127.0.0.53%lo:53 0.0.0.0:* users:(("systemd-resolve",pid=1,fd=2))'
echo 'LISTEN 0 4096 *:6443 *:* users:(("haproxy",pid=2,fd=2))'
echo 'LISTEN 0 4096 [::ffff:192.0.2.11]:80 *:*'`)
	facts := gather(t, m)

	hosttest.WantEqual(t, fmt.Sprintln(facts.OS, facts.OSVersion, facts.Family, facts.Arch, facts.Kernel, facts.BootID, facts.MemoryBytes),
		"rocky 9.4 rhel arm64 5.14.0 b00t 2097152\n")
	hosttest.WantEqual(t, fmt.Sprint(facts.Addresses), "[{eth0 192.0.2.11/24} {tun0 198.51.100.1/32}]")
	hosttest.WantEqual(t, fmt.Sprint(facts.Listeners), "[{127.0.0.53:53 systemd-resolve} {[::]:6443 haproxy} {192.0.2.11:80 }]")
	address, _ := facts.Lookup(netip.MustParseAddr("192.0.2.11"))
	hosttest.WantEqual(t, address.Interface, "eth0")
	if !facts.State.Fresh() || facts.State.Member() || !facts.Has("ip") || facts.Has("dnf") || !facts.CgroupV1 || facts.Systemd {
		t.Errorf("facts are %+v", facts)
	}
}

func TestFactsOfAMember(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/etc/os-release", "ID=linuxmint\nID_LIKE=ubuntu\n")
	m.Write("/etc/kubernetes/kubelet.conf", "")
	m.Write("/etc/kubernetes/pki/ca.crt", "a b\r\nc\n")
	m.Write("/etc/resolv.conf", "nameserver 127.0.0.53\n")
	m.Write("/run/systemd/resolve/resolv.conf", "")
	facts := gather(t, m)
	// The digest of "abc".
	hosttest.WantEqual(t, facts.State.CA, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")
	if facts.Family != host.Debian || !facts.State.Member() || !facts.StubResolver {
		t.Errorf("facts are %+v", facts)
	}

	m.Write(layout.State+"/joining", "join\n")
	if state := gather(t, m).State; state.Member() || state.Fresh() {
		t.Errorf("an unfinished join gives %+v", state)
	}
}

func TestFactsOfAnInheritedHost(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/etc/kubernetes/kubelet.conf", "")
	m.Write("/etc/kubernetes/kubelet.env", "# --config=old\nKUBELET_ARGS=\"--config=own.yaml \\\n--v=2\"\n")
	m.Shell("mkdir -p /opt/bin; for name in kubelet kubeadm; do : >/opt/bin/$name; chmod +x /opt/bin/$name; done")
	m.Fake("systemctl", `case $2 in
*ExecStart) echo "{ path=/opt/bin/kubelet ; argv[]=kubelet \$KUBELET_ARGS }" ;;
*EnvironmentFiles) echo "/etc/kubernetes/kubelet.env (ignore_errors=yes)" ;;
*MainPID) echo 0 ;;
esac`)
	h := m.Host()
	h.Facts = gather(t, m)
	hosttest.WantEqual(t, h.Facts.State.Inherited, true)
	hosttest.WantEqual(t, h.Path(layout.Kubeadm)+" "+h.Path(layout.Kubectl), "/opt/bin/kubeadm "+layout.Kubectl)
	hosttest.WantText(t, fmt.Sprint(h.Facts.KubeletCommand), " --config=own.yaml ", "!old")

	m.Write(layout.State+"/cluster", "k8s.example.com\n")
	hosttest.WantEqual(t, gather(t, m).State.Inherited, false)
	m.Write(layout.State+"/inherited", "node\n")
	hosttest.WantEqual(t, gather(t, m).State.Inherited, true)
	m.Write(layout.State+"/inherited", "balancer\n") // and now it is a worker
	hosttest.WantEqual(t, gather(t, m).State.Inherited, false)
}

func TestFactsOfWhatGetsInTheWay(t *testing.T) {
	m := hosttest.New(t)
	describe := func() string {
		facts := gather(t, m)
		return fmt.Sprint(facts.SELinuxLoaded, facts.Firewalls, facts.CloudInitHosts)
	}
	m.Fake("ufw", "")
	m.Write("/etc/ufw/ufw.conf", "ENABLED=no\n")
	hosttest.WantEqual(t, describe(), "false [] false")
	m.Fake("systemctl", "")
	m.Write("/etc/ufw/ufw.conf", "ENABLED=yes\n")
	m.Write("/sys/fs/selinux/enforce", "1")
	m.Write("/etc/hosts", "# Your system has configured 'manage_etc_hosts' as True.\n")
	hosttest.WantEqual(t, describe(), "true [firewalld ufw] true")
}

func TestFactsFindEtcdInAnotherFolder(t *testing.T) {
	m := hosttest.New(t)
	m.Node.Roles = []inventory.Role{inventory.ControlPlane}
	m.Write("/data/etcd/member/snap/db", "")
	hosttest.WantEqual(t, gather(t, m).State.EtcdData, false)
	h := m.Host()
	hosttest.WantEqual(t, h.GatherWithEtcdIn(t.Context(), m.Path("/data/etcd")), nil)
	hosttest.WantEqual(t, h.Facts.State.EtcdData, true)
	m.Write("/etc/kubernetes/manifests/etcd.yaml", "    - --data-dir="+m.Path("/data/etcd")+"\n")
	hosttest.WantText(t, fmt.Sprint(gather(t, m).EtcdFolders), "/data/etcd]")
}

func TestAWorkerWithAnotherEtcdIsFresh(t *testing.T) {
	m := hosttest.New(t)
	m.Write("/var/lib/etcd/member/snap/db", "")
	hosttest.WantEqual(t, gather(t, m).State.Fresh(), true)

	// This one is a control plane, whatever the inventory says.
	m.Write("/etc/kubernetes/manifests/etcd.yaml", "    - --data-dir="+m.Path("/var/lib/etcd")+"\n")
	m.Write("/etc/kubernetes/admin.conf", "")
	hosttest.WantEqual(t, gather(t, m).State.EtcdData, true)
}

func TestFactsOfALocalResolver(t *testing.T) {
	m := hosttest.New(t)
	for text, want := range map[string]bool{
		"nameserver 127.0.0.1\n": true, "search a\nnameserver\t::1\n": true, "nameserver ::1:2\n": false, "#nameserver 127.0.0.1\nnameserver 192.0.2.127\n": false,
	} {
		m.Write("/etc/resolv.conf", text)
		hosttest.WantEqual(t, gather(t, m).LocalResolver, want)
	}
}

func TestFactsOfRoutes(t *testing.T) {
	m := hosttest.New(t)
	m.Fake("ip", `case $2 in
-4) printf '%s\n' '192.0.2.0/24 dev eth0' 'unreachable 172.30.0.0/16' 'local 192.0.2.1 dev eth0 table local' ;;
-6) echo 'default via fe80::1 dev eth0' ;;
esac`)
	facts := gather(t, m)
	for address, want := range map[string]bool{"192.0.2.9": true, "172.30.0.1": false, "fd03::1": true} {
		hosttest.WantEqual(t, facts.HasRoute(netip.MustParseAddr(address)), want)
	}
}

func TestReadAllTakesOneRoundTripAfterAChange(t *testing.T) {
	m := hosttest.New(t)
	h := m.Host()
	a, b, bad := h.Probe(host.Cat("/etc/a")), h.Probe(host.Cat("/etc/b")), h.Probe(remote.Script("bad", "exit 3"))
	if err := h.Write(t.Context(), "/etc/b", 0o644, "written"); err != nil {
		t.Fatal(err)
	}
	m.Trips()
	if outputs, err := h.ReadAll(t.Context(), a, b); err != nil || len(outputs) != 2 || outputs[0] != "" || outputs[1] != "written" {
		t.Errorf("got %q, %v", outputs, err)
	}
	hosttest.WantEqual(t, m.Trips(), 1)
	_, err := h.ReadAll(t.Context(), a, bad)
	hosttest.WantError(t, err, "exited with 3")
}
