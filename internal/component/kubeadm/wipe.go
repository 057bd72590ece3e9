package kubeadm

import (
	"context"
	_ "embed"
	"slices"

	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed wipe.sh
var wipeScript string

// Wipe deletes what a host holds of a cluster, etcd's data included: that which its facts found, and any in etcdFolders.
// The caller has made sure that this may go.
func Wipe(ctx context.Context, h *host.Host, etcdFolders ...string) error {
	cmd := remote.Script("wipe", wipeScript, slices.Concat([]string{"all"}, h.Facts.EtcdFolders, etcdFolders)...)
	cmd.Job = "wipe"
	return h.Do(ctx, cmd)
}
