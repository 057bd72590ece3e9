package kubeadm

import (
	"context"
	_ "embed"

	"installer/internal/host"
	"installer/internal/remote"
)

//go:embed wipe.sh
var wipeScript string

// Wipe deletes what a host holds of a cluster, etcd's data included. The caller has made sure that this may go.
func Wipe(ctx context.Context, h *host.Host) error {
	cmd := remote.Script("wipe", wipeScript)
	cmd.Job = "wipe"
	return h.Do(ctx, cmd)
}
