package kubeadm_test

import (
	"os"
	"testing"

	"installer/internal/catalog"
	"installer/internal/component/kubeadm"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

func withKubeadm(t *testing.T, script string) (*hosttest.Machine, *inventory.Cluster) {
	m := hosttest.New(t)
	m.Fake("kubeadm", script)
	m.Shell("mkdir /usr")
	hosttest.WantEqual(t, os.Symlink(m.Path("/bin"), m.Path("/usr/bin")), nil)
	return m, &inventory.Cluster{Version: catalog.Default()}
}

func TestAFailedJoinLeavesNoConfigurationWithItsToken(t *testing.T) {
	m, inv := withKubeadm(t, `{ stat -c %a "$3"; cat "$3"; } >/etc/seen; echo refused >&2; exit 1`)
	err := kubeadm.Join(t.Context(), m.Host(), inv, kubeadm.Invitation{Endpoint: "192.0.2.250:6443", Token: "abcdef.0123456789abcdef"})
	hosttest.WantError(t, err, "refused")
	hosttest.WantText(t, m.Read("/etc/seen"), "600\n", "JoinConfiguration")
	hosttest.WantText(t, m.Calls("kubeadm"), "join --config", "!abcdef")
	hosttest.WantEqual(t, m.Exists("/etc/kubernetes/installer-kubeadm.yaml"), false)
	hosttest.WantEqual(t, m.Exists("/etc/kubernetes/manifests"), true)
}

func TestAResumedInitKeepsTheCAsAndDropsWhatMayBeStale(t *testing.T) {
	m, inv := withKubeadm(t, "")
	m.Facts.State.Joining = "init"
	stays := map[string]bool{"pki/ca.crt": true, "pki/etcd/ca.key": true, "admin.conf": false, "pki/apiserver.crt": false, "pki/apiserver.key": false}
	for name := range stays {
		m.Write("/etc/kubernetes/"+name, "content")
	}
	m.Write("/etc/kubernetes/pki/sa.key", "") // cut short
	stays["pki/sa.key"] = false
	hosttest.WantEqual(t, kubeadm.StartInit(t.Context(), m.Host(), inv), nil)
	for name, want := range stays {
		hosttest.WantEqual(t, m.Exists("/etc/kubernetes/"+name), want)
	}
}
