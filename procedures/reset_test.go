package procedures

import (
	"errors"
	"testing"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func clusterInStates(states ...host.State) *cluster.Cluster {
	c := &cluster.Cluster{Source: cluster.Source{Inventory: newRemovable().inv}}
	for i, state := range states {
		h := host.New(c.Inventory.Nodes[i+1], nil)
		h.Facts.State = state
		c.Hosts = append(c.Hosts, h)
	}
	return c
}

func TestResetRefusesOnlyForeignHosts(t *testing.T) {
	member := host.State{Cluster: "demo", CA: "a", KubeletConf: true}
	for name, test := range map[string]struct {
		states []host.State
		want   string
	}{
		"adopted":               {[]host.State{{CA: "a", KubeletConf: true}, {CA: "a", KubeletConf: true}}, ""},
		"half installed":        {[]host.State{{Cluster: "demo", CA: "a", Joining: "init"}, {Cluster: "demo"}, {EtcdData: true}}, ""},
		"half reset":            {[]host.State{{Cluster: "demo", KubeletConf: true}, member}, ""},
		"claimed, though bare":  {[]host.State{member, {Cluster: "prod"}}, "cp2: belongs to the cluster prod"},
		"another CA":            {[]host.State{member, member, {CA: "b", KubeletConf: true}}, "cp3: belongs to another cluster"},
		"records of a new kind": {[]host.State{{Format: "9"}}, "newer installer"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Reset(t.Context(), clusterInStates(test.states...), "")
			wantRefused(t, err, test.want)
		})
	}
}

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
	kept := []string{"/etc/cni/net.d/87-podman.conflist", "/var/lib/installer/downloads/kubeadm-1", "/var/lib/installer/sysctl-originals", "/var/lib/installer/owned/sysctl"}
	kept = append(kept, "/var/lib/installer/plugin-originals/0a1b")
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
	procedure, err := Reset(t.Context(), c, "")
	hosttest.WantEqual(t, err, nil)

	_, err = engine.Run(t.Context(), procedure.Graph, engine.Options{})
	hosttest.WantError(t, err, "w2: connect: not reset: no route", "!w1")
	for _, path := range append(gone, "/var/lib/installer/cluster", resettingPath) {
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
