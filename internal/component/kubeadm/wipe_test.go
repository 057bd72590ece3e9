package kubeadm_test

import (
	"testing"

	"installer/internal/component/kubeadm"
	"installer/internal/host/hosttest"
)

func TestWipeTakesOnlyEtcdsDataFromTheUsersFolders(t *testing.T) {
	m := stoppable(t)
	for _, path := range []string{"/found/member/snap/db", "/given/member/snap/db", "/given/notes"} {
		m.Write(path, "x")
	}
	m.Facts.EtcdFolders = []string{m.Path("/found")}
	hosttest.WantEqual(t, kubeadm.Wipe(t.Context(), m.Host(), m.Path("/given"), ""), nil)
	hosttest.WantEqual(t, m.Exists("/found/member") || m.Exists("/given/member"), false)
	hosttest.WantEqual(t, m.Read("/given/notes"), "x")
}
