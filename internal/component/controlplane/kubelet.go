package controlplane

import (
	"context"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// The kubelet is started again whatever happens in between, and as a job this outlives the installer.
const underNewKubeletScript = `
systemctl daemon-reload
trap 'systemctl start kubelet.service' EXIT
systemctl stop kubelet.service
for id; do
	` + stopContainer + ` "$id" >/dev/null 2>&1 || true
done`

// RestartUnderNewKubelet starts the kubelet that is now on disk, with the static Pods stopped gracefully first.
// A new kubelet often sees them as other Pods, and would kill the old ones within a second, requests in flight included.
func RestartUnderNewKubelet(ctx context.Context, h *host.Host, timeout time.Duration) error {
	before, err := containers(ctx, h)
	if err != nil {
		return err
	}
	if err := dismissClients(ctx, h, before[APIServer]); err != nil {
		return err
	}
	var ids []string
	for _, component := range []string{ControllerManager, Scheduler, APIServer, Etcd} {
		if before[component].running() {
			ids = append(ids, before[component].ID)
		}
	}
	engine.Note(ctx, "restarting the kubelet and the static Pods")
	cmd := remote.Script("restart kubelet", underNewKubeletScript, ids...)
	cmd.Name, cmd.Job = "restart kubelet", "restart-kubelet"
	if err := h.Do(ctx, cmd); err != nil {
		return err
	}
	return newWatch(h, before).await(ctx, timeout)
}
