package kubeadm

import (
	"context"
	_ "embed"
	"strings"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/overlay"
	"installer/internal/remote"
)

//go:embed wipe.sh
var wipeScript string

// Clear deletes what a host holds of a cluster, with the data in EtcdFolder. The user's own files stay, and all of any
// other etcd. The caller has made sure that the rest may go.
func Clear(ctx context.Context, h *host.Host, inv *inventory.Cluster) error {
	cmd := wipe(EtcdFolder(h, inv))
	if external := inv.ExternalEtcd(); external != nil {
		cmd.Env = map[string]string{"EXTERNAL_ETCD": strings.Join(external.Paths(), "\n")}
	}
	return h.Do(ctx, cmd)
}

// EtcdFolder returns the data folder of the cluster's own etcd on a host, or nothing if no folder is provably that.
func EtcdFolder(h *host.Host, inv *inventory.Cluster) string {
	if inv.ExternalEtcd() != nil {
		return ""
	}
	return h.OwnEtcdFolder(overlay.Get[string](inv.Services.Kubeadm, "etcd", "local", "dataDir"))
}

func wipe(etcdFolder string) remote.Cmd {
	cmd := host.TreeScript("wipe", wipeScript, etcdFolder)
	cmd.Job = "wipe"
	return cmd
}
