package kubeadm

import (
	"context"
	_ "embed"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

//go:embed wipe.sh
var wipeScript string

// Clear deletes what a host holds of a cluster, a local etcd's data included: that which its facts found, and any in etcdFolders.
// The user's own files stay, and all of an external etcd. The caller has made sure that the rest may go.
func Clear(ctx context.Context, h *host.Host, inv *inventory.Cluster, etcdFolders ...string) error {
	cmd := remote.Script("wipe", wipeScript, slices.Concat([]string{"all"}, h.Facts.EtcdFolders, etcdFolders)...)
	cmd.Job = "wipe"
	if external := inv.ExternalEtcd(); external != nil {
		cmd.Env = map[string]string{"EXTERNAL_ETCD": strings.Join(external.Paths(), "\n")}
	}
	return h.Do(ctx, cmd)
}
