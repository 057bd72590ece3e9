package controlplane

import (
	"context"
	_ "embed"
	"strconv"

	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/remote"
)

//go:embed dismiss.sh
var dismissScript string

// dismissClients begins an API server's shutdown, and returns once the clients on its open connections have been sent elsewhere.
// It is a job, so that the packet rule is removed even if the installer dies.
func dismissClients(ctx context.Context, h *host.Host, server container) error {
	if !server.running() {
		return nil
	}
	cmd := remote.Script("dismiss clients", dismissScript, server.ID, h.InternalAddress.String(), strconv.Itoa(kubeadmconfig.APIPort), h.IPTables())
	cmd.Job = "dismiss-clients"
	return h.Do(ctx, cmd)
}
