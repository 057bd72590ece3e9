package kubeadm_test

import (
	"os"
	"os/exec"
	"testing"

	"installer/internal/component/kubeadm"
	"installer/internal/host/hosttest"
)

const aside = "/var/lib/installer-set-aside/first"

func stoppable(t *testing.T) *hosttest.Machine {
	m := hosttest.New(t)
	if program, err := exec.LookPath("flock"); err == nil {
		hosttest.WantEqual(t, os.Symlink(program, m.Path("/bin/flock")), nil)
	}
	m.Fake("systemctl", "")
	m.Fake("crictl", "")
	return m.Need("flock")
}

var usualFolder = kubeadm.EtcdFolders{Next: "/var/lib/etcd"}

func TestSetAsideKeepsAllThatItTakesAway(t *testing.T) {
	m := stoppable(t)
	taken := []string{
		"/data/etcd/member/snap/db", "/var/lib/etcd/member/snap/db", "/var/lib/etcd/.note",
		"/etc/kubernetes/pki/ca.crt", "/etc/kubernetes/kubelet.conf", "/etc/kubernetes/manifests/etcd.yaml",
	}
	kept := []string{"/etc/kubernetes/manifests/kube-vip.yaml", "/srv/encryption keys.yaml"}
	for _, path := range append(taken, kept...) {
		m.Write(path, "old "+path)
	}
	m.Write("/var/lib/kubelet/cpu_manager_state", "of a later kubelet")

	moving := kubeadm.EtcdFolders{Next: m.Path("/data/etcd"), Former: "/var/lib/etcd"}
	saved, err := kubeadm.SetAside(t.Context(), m.Host(), aside, moving, "/srv/encryption keys.yaml", "/srv/absent")
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, saved, true)
	for _, path := range append(taken, kept...) {
		hosttest.WantEqual(t, m.Read(aside+m.Path(path)), "old "+path)
	}
	for _, path := range append(taken, "/var/lib/kubelet/cpu_manager_state") {
		hosttest.WantEqual(t, m.Exists(path), false)
	}
	for _, path := range append(kept, "/var/lib/etcd", "/data/etcd") {
		hosttest.WantEqual(t, m.Exists(path), true)
	}
	hosttest.WantEqual(t, m.Mode(aside), 0o700)
	hosttest.WantEqual(t, m.Read("/var/lib/installer/joining"), "restore\n")

	saved, err = kubeadm.SetAside(t.Context(), m.Host(), aside+"-again", usualFolder)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, saved, false)
	hosttest.WantEqual(t, m.Exists(aside+m.Path("/var/lib/etcd/member/snap/db")), true)
}

func TestSetAsideMovesNothingWhileAContainerRuns(t *testing.T) {
	m := stoppable(t)
	m.Fake("crictl", `case "$*" in *"ps --quiet") echo 0a1b2c ;; esac`)
	m.Write("/var/lib/etcd/member/snap/db", "in use")
	_, err := kubeadm.SetAside(t.Context(), m.Host(), aside, usualFolder)
	hosttest.WantError(t, err, "could not be stopped", "0a1b2c")
	hosttest.WantEqual(t, m.Read("/var/lib/etcd/member/snap/db"), "in use")
}

func TestSetAsideSparesAVolumeThatStaysMounted(t *testing.T) {
	m := stoppable(t)
	m.FakeMounts("/var/lib/kubelet/pods/a/volumes/data")
	m.Fake("umount", "echo target is busy >&2; exit 32")
	m.Write("/var/lib/kubelet/pods/a/volumes/data/orders", "the user's")
	_, err := kubeadm.SetAside(t.Context(), m.Host(), aside, usualFolder)
	hosttest.WantError(t, err, "target is busy")
	hosttest.WantEqual(t, m.Read("/var/lib/kubelet/pods/a/volumes/data/orders"), "the user's")
}

func TestSetAsideLeavesAWorkersEtcd(t *testing.T) {
	m := stoppable(t)
	m.Write("/var/lib/etcd/member/snap/db", "another's")
	_, err := kubeadm.SetAside(t.Context(), m.Host(), aside, kubeadm.EtcdFolders{})
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, m.Read("/var/lib/etcd/member/snap/db"), "another's")
}

func TestSetAsideLeavesAMountInEtcdsFolder(t *testing.T) {
	m := stoppable(t)
	m.FakeMounts("/var/lib/etcd", "/var/lib/etcd/snapshots")
	m.Write("/var/lib/etcd/member/snap/db", "ours")
	m.Write("/var/lib/etcd/snapshots/monday.db", "the user's")
	_, err := kubeadm.SetAside(t.Context(), m.Host(), aside, usualFolder)
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, m.Shell("find /var/lib/etcd -type f"), "/var/lib/etcd/snapshots/monday.db\n")
}

func TestSetAsideTakesOnlyTheMemberFromAFolderOfTheUsersChoice(t *testing.T) {
	m := stoppable(t)
	for _, path := range []string{"new/member/db", "new/pv1/orders", "old/member/db", "old/.notes"} {
		m.Write("/srv/"+path, "x")
	}
	_, err := kubeadm.SetAside(t.Context(), m.Host(), aside, kubeadm.EtcdFolders{Next: "/srv/new", Former: "/srv/old"})
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, m.Shell("find /srv -type f | sort"), "/srv/new/pv1/orders\n/srv/old/.notes\n")
	hosttest.WantEqual(t, m.Read(aside+m.Path("/srv/old/member/db")), "x")
}

func TestARestoredClusterGetsKubeadmsRBACRules(t *testing.T) {
	m, inv := withKubeadm(t, "")
	hosttest.WantEqual(t, kubeadm.CompleteRestored(t.Context(), m.Host(), inv), nil)
	hosttest.WantText(t, m.Calls("kubeadm"), "--skip-token-print --skip-phases=addon,certs,", "!bootstrap-token")
}
