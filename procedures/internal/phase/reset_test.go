package phase

import (
	"errors"
	"testing"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/procedures/internal/observe"
)

func TestResetLeavesAHostThatInstallsAgain(t *testing.T) {
	m := hosttest.New(t)
	m.Facts.State = host.State{CA: "a", KubeletConf: true}
	m.Fake("systemctl", `case $1 in is-*) exit 1 ;; esac`)
	m.Fake("flock", "")
	m.Fake("iptables-save", `printf '%s\n' '*nat' ':KUBE-SERVICES - [0:0]' '-A OUTPUT -j KUBE-SERVICES' '-A KUBE-SERVICES -j RETURN' '-A OUTPUT -j MINE' COMMIT`)
	m.Fake("iptables-restore", `cat >"$ROOT/restored"`)
	m.Write("/etc/hosts", "127.0.0.1 localhost\n# BEGIN installer\n192.0.2.10 demo\n# END installer\n")
	gone := []string{"/etc/kubernetes/kubelet.conf", "/etc/kubernetes/pki/ca.crt", "/var/lib/installer/previous/kubelet/x", "/var/lib/installer/upgrade.json"}
	gone = append(gone, "/etc/cni/net.d/10-calico.conflist", "/etc/cni/net.d/10-flannel.conflist", "/run/flannel/subnet.env")
	kept := []string{"/etc/cni/net.d/87-podman.conflist", "/var/lib/installer/downloads/kubeadm-1", "/var/lib/installer/sysctl-originals"}
	kept = append(kept, "/var/lib/installer/owned/sysctl", "/var/lib/installer/plugin-originals/0a1b")
	for set, path := range map[string]string{"trusted-cas": "/usr/local/share/ca-certificates/installer-1.crt", "containerd": "/etc/containerd/proxy.env"} {
		m.Write("/var/lib/installer/owned/"+set, m.Path(path)+"\n")
		gone = append(gone, path)
	}
	m.Fake("update-ca-certificates", "")
	for _, path := range append(gone, kept...) {
		m.Write(path, "x")
	}
	c := &cluster.Cluster{Source: cluster.Source{Inventory: &inventory.Cluster{Name: "demo"}}, Hosts: []*host.Host{m.Host()}}
	c.Absent = []cluster.Absent{{Node: inventory.Node{Name: "w2"}, Err: errors.New("no route")}}
	g := &engine.Graph{}
	ResetHosts(g, c, nil)
	FailFor(g, c.Absent, "not reset")
	_, err := engine.Run(t.Context(), g, engine.Options{})
	hosttest.WantError(t, err, "w2: connect: not reset: no route", "!w1")
	for _, path := range append(gone, "/var/lib/installer/cluster", observe.ResettingPath) {
		if m.Exists(path) {
			t.Errorf("%s is still there", path)
		}
	}
	for _, path := range kept {
		hosttest.WantEqual(t, m.Read(path), "x")
	}
	hosttest.WantEqual(t, m.Read("/etc/hosts"), "127.0.0.1 localhost\n")
	hosttest.WantEqual(t, m.Read("/restored"), "*nat\n-A OUTPUT -j MINE\nCOMMIT\n")

	m.Facts.State = host.State{Format: cluster.StateFormat}
	hosttest.WantEqual(t, len(m.Plan(func(h *host.Host) engine.Action { return resetHost(c, h) })), 0)
}
