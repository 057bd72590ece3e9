package kubeadm_test

import (
	"slices"
	"testing"

	"installer/internal/component/kubeadm"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func TestWipeTakesOnlyEtcdsDataFromTheUsersFolders(t *testing.T) {
	m := stoppable(t)
	for _, path := range []string{"/found/member/snap/db", "/given/member/snap/db", "/given/notes"} {
		m.Write(path, "x")
	}
	m.Facts.EtcdFolders = []string{m.Path("/found")}
	hosttest.WantEqual(t, kubeadm.Clear(t.Context(), m.Host(), &inventory.Cluster{}, m.Path("/given"), ""), nil)
	hosttest.WantEqual(t, m.Exists("/found/member") || m.Exists("/given/member"), false)
	hosttest.WantEqual(t, m.Read("/given/notes"), "x")
}

func TestClearSparesOwnFilesAndAnExternalEtcd(t *testing.T) {
	m := hosttest.New(t)
	m.Fake("systemctl", "")
	m.Fake("findmnt", "")
	own := []string{"/etc/kubernetes/manifests/vip.yaml", "/var/lib/kubelet/seccomp/a b.json"}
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
