package observe

import (
	"context"
	"fmt"
	"testing"

	"installer/internal/cluster/clustertest"
	"installer/internal/component/settings"
	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
)

// mounting is a host whose etcd has these volume mounts.
type mounting struct {
	remote.Conn
	mounts string
}

func (c mounting) Run(context.Context, remote.Cmd) ([]byte, error) {
	return []byte("spec: {containers: [{name: etcd, volumeMounts: [" + c.mounts + "]}]}\x00"), nil
}

func TestOnlyAVolumeOfOthersOnEveryControlPlaneHoldsAFile(t *testing.T) {
	const (
		flags = "services: {kubeadm: {etcd: {local: {extraArgs: {client-crl-file: /all/a, peer-crl-file: /one/b, cert-file: /ours}}}}}"
		all   = "{name: all, mountPath: /all}, {name: " + kubeadmconfig.FileVolumePrefix + "x, mountPath: /ours}"
	)
	c := clustertest.Open(t, clustertest.FiveHosts+flags, map[string]string{"cp1": clustertest.ControlPlane, "cp2": clustertest.ControlPlane})
	for i, mounts := range []string{all + ", {name: one, mountPath: /one}", all} {
		c.Hosts[i].Conn().(*clustertest.Conn).Conn = mounting{mounts: mounts}
	}
	s := &Snapshot{Cluster: c}
	if err := s.keepMounts(t.Context(), settings.Stored{}); err != nil {
		t.Fatal(err)
	}
	hosttest.WantText(t, fmt.Sprint(kubeadmconfig.FromInventory(s.Inventory).Patches(s.Inventory, c.Hosts[0].Node)),
		"mountPath: /one/b", "mountPath: /ours", "!mountPath: /all")
}
