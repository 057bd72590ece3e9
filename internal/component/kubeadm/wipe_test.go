package kubeadm_test

import (
	"slices"
	"strings"
	"testing"

	"installer/internal/component/kubeadm"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestClearTakesOnlyTheClustersOwnEtcd(t *testing.T) {
	const plane, worker = inventory.ControlPlane, inventory.Worker
	member := host.State{Cluster: "demo", CA: "a", KubeletConf: true}
	admin := host.State{CA: "a", KubeletConf: true, AdminConf: true}
	for name, test := range map[string]struct {
		role       inventory.Role
		facts      host.Facts
		configured string
		gone       string
	}{
		"a worker":                        {worker, host.Facts{State: member}, "", ""},
		"a worker with admin.conf":        {worker, host.Facts{State: admin}, "", ""},
		"a worker whose join broke off":   {worker, host.Facts{State: host.State{Joining: "join"}}, "", ""},
		"a worker with a Pod of its own":  {worker, host.Facts{State: member, EtcdPodFolder: "/srv/etcd"}, "", ""},
		"a worker, promoted in the file":  {plane, host.Facts{State: member}, "", ""},
		"an etcd that is not kubeadm's":   {plane, host.Facts{State: admin}, "", ""},
		"a control plane":                 {plane, host.Facts{State: admin, EtcdPodFolder: "/var/lib/etcd"}, "", "/var/lib/etcd"},
		"one that is demoted in the file": {worker, host.Facts{State: admin, EtcdPodFolder: "/srv/etcd"}, "", "/srv/etcd"},
		"one that has lost its manifest":  {plane, host.Facts{State: admin, EtcdPeerKey: true}, "/srv/etcd", "/srv/etcd"},
		"one whose join broke off":        {plane, host.Facts{State: host.State{Joining: "join"}}, "", "/var/lib/etcd"},
	} {
		t.Run(name, func(t *testing.T) {
			m := stoppable(t)
			m.Node.Roles, m.Facts = []inventory.Role{test.role}, test.facts
			for _, path := range []string{"/var/lib/etcd/member/db", "/srv/etcd/member/db", "/srv/etcd/notes"} {
				m.Write(path, "x")
			}
			inv := &inventory.Cluster{}
			inv.Services.Kubeadm = map[string]any{"etcd": map[string]any{"local": map[string]any{"dataDir": test.configured}}}
			hosttest.WantEqual(t, kubeadm.Clear(t.Context(), m.Host(), inv), nil)
			for _, folder := range []string{"/var/lib/etcd", "/srv/etcd"} {
				hosttest.WantEqual(t, m.Exists(folder+"/member/db"), folder != test.gone)
			}
			hosttest.WantEqual(t, m.Read("/srv/etcd/notes"), "x")
		})
	}
}

func TestClearUnmountsVolumesBehindALink(t *testing.T) {
	const volume = "/srv/kubelet/pods/a/volumes/data"
	m := stoppable(t)
	m.Write(volume+"/orders", "the user's")
	m.Shell("mkdir -p /var/lib; ln -s /srv/kubelet /var/lib/kubelet")
	m.FakeMounts(volume)
	m.Fake("umount", `mv "$2" /srv/pv1; sed -i '$d' /proc/self/mountinfo`)
	hosttest.WantEqual(t, kubeadm.Clear(t.Context(), m.Host(), &inventory.Cluster{}), nil)
	hosttest.WantEqual(t, m.Calls("umount"), "-- "+volume+"\n")
	hosttest.WantEqual(t, m.Shell("ls -A /var/lib/kubelet/; cat /srv/pv1/orders"), "the user's")
}

func TestClearLeavesOtherFoldersOnTheKubeletsDisk(t *testing.T) {
	m := stoppable(t)
	for _, path := range []string{"pv1/orders", "pv1/pods/log", "pods/a/etc-hosts", "pki/key", "cpu_manager_state"} {
		m.Write("/var/lib/kubelet/"+path, "x")
	}
	hosttest.WantEqual(t, kubeadm.Clear(t.Context(), m.Host(), &inventory.Cluster{}), nil)
	hosttest.WantEqual(t, m.Shell("cd /var/lib/kubelet; ls; find . -type f | sort"), "pv1\n./pv1/orders\n./pv1/pods/log\n")
}

func TestClearSparesOwnFilesAndAnExternalEtcd(t *testing.T) {
	m := hosttest.New(t)
	m.Fake("systemctl", "")
	own := []string{"/etc/kubernetes/manifests/vip.yaml", "/var/lib/kubelet/seccomp/a b.json", "/etc/kubernetes/manifests/by-hand.yaml"}
	external := []string{"/var/lib/etcd/member/db", "/etc/kubernetes/pki/etcd/ca.crt", "/etc/kubernetes/pki/apiserver-etcd-client.key"}
	ours := []string{"/etc/kubernetes/manifests/kube-apiserver.yaml", "/etc/kubernetes/pki/ca.key", "/var/lib/kubelet/pki/key"}
	for _, path := range slices.Concat(own, external, ours) {
		m.Write(path, "x")
	}
	m.Write("/var/lib/installer/owned/files", m.Path(own[0])+"\n"+m.Path(own[1])+"\n")
	inv := &inventory.Cluster{}
	inv.Services.Kubeadm = map[string]any{"etcd": map[string]any{"external": map[string]any{"keyFile": m.Path(external[2])}}}
	if err := kubeadm.Clear(t.Context(), m.Host(), inv); err != nil {
		t.Fatal(err)
	}
	for _, path := range slices.Concat(own, external, ours) {
		if m.Exists(path) == slices.Contains(ours, path) {
			t.Errorf("%s exists: %v", path, m.Exists(path))
		}
	}
}

func TestClearLeavesForeignFilesLinksAndMountsOnTheKubeletsDisk(t *testing.T) {
	m := stoppable(t)
	for _, path := range []string{"orders.db", ".hidden", "nfs/orders", "pods/a/etc-hosts", "config.yaml"} {
		m.Write("/srv/disk/"+path, "x")
	}
	m.Shell("mkdir -p /var/lib; ln -s /srv/disk /var/lib/kubelet; ln -s orders.db /srv/disk/current")
	m.FakeMounts("/srv/disk/nfs", "/srv/disk/pods")
	m.Fake("umount", "exit 1")
	hosttest.WantEqual(t, kubeadm.Clear(t.Context(), m.Host(), &inventory.Cluster{}), nil)
	hosttest.WantEqual(t, m.Calls("umount"), "")
	left := m.Shell("cd /srv/disk; find . ! -type d | LC_ALL=C sort")
	hosttest.WantEqual(t, left, "./.hidden\n./current\n./nfs/orders\n./orders.db\n")
}

func TestClearLeavesNothingOfTheKubelets(t *testing.T) {
	m := stoppable(t)
	for path := range strings.FieldsSeq(`pods/a/x pki/x plugins/x plugins_registry/x plugin-containers/x device-plugins/x
		pod-resources/x pods-api/x checkpoints/x image_manager/pulled/x config.yaml instance-config.yaml
		kubeadm-flags.env cpu_manager_state memory_manager_state dra_manager_state pod_status_manager_state
		allocated_pods_state actuated_pods_state graceful_node_shutdown_state`) {
		m.Write("/var/lib/kubelet/"+path, "x")
	}
	hosttest.WantEqual(t, kubeadm.Clear(t.Context(), m.Host(), &inventory.Cluster{}), nil)
	hosttest.WantEqual(t, m.Shell("ls -A /var/lib/kubelet"), "")
}
