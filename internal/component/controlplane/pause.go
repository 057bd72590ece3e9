package controlplane

import (
	"context"
	"errors"
	"sync"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
	"installer/internal/resource"
)

const cancelTimer = `systemctl stop installer-start-kubelet.timer 2>/dev/null || true`

// As a job this outlives the installer, and its timer starts the kubelet again if the installer does not.
const pauseScript = cancelTimer + `
systemctl daemon-reload
trap 'systemd-run --quiet --collect --unit=installer-start-kubelet \
	--on-active=20 --timer-property=AccuracySec=1 systemctl start kubelet.service' EXIT
systemctl stop kubelet.service
for id; do
	` + stopContainer + ` "$id" >/dev/null 2>&1 || true
done`

// Paused surrounds a change with a graceful stop of the kubelet and the static Pods, and then starts the kubelet that
// is on disk. Otherwise the Pods may be killed with requests in flight: a new kubelet often sees them as other Pods,
// and a containerd that restarts now and then takes their sandboxes for leaked ones.
func Paused(h *host.Host, timeout time.Duration) resource.Guard {
	return func(ctx context.Context, change func(context.Context) error) error {
		before, err := containers(ctx, h)
		// The change may be what repairs the runtime.
		if _, refused := errors.AsType[*remote.ExitError](err); err != nil && !refused {
			return err
		}
		resume := remote.Script("resume kubelet", "systemctl start kubelet.service\n"+cancelTimer)
		if err := pause(ctx, h, before); err != nil {
			return errors.Join(err, h.Do(ctx, resume))
		}
		failure := prolonged(ctx, h, change)
		if err = h.Do(ctx, resume); err == nil {
			err = newWatch(h, before).await(ctx, timeout)
		}
		return errors.Join(failure, err)
	}
}

// prolonged winds the timer up again for as long as a change takes, and the installer lives.
func prolonged(ctx context.Context, h *host.Host, change func(context.Context) error) error {
	over := make(chan struct{})
	var winding sync.WaitGroup
	defer winding.Wait()
	defer close(over)
	winding.Go(func() {
		for {
			select {
			case <-over:
				return
			case <-time.After(7 * time.Second):
				// If this fails the kubelet only starts early.
				_ = h.Do(ctx, remote.Script("prolong pause", `systemctl try-restart installer-start-kubelet.timer`))
			}
		}
	})
	return change(ctx)
}

func pause(ctx context.Context, h *host.Host, running map[string]container) error {
	var ids []string
	for _, component := range []string{ControllerManager, Scheduler, APIServer, Etcd} {
		if running[component].running() {
			ids = append(ids, running[component].ID)
		}
	}
	engine.Note(ctx, "restarting the kubelet and the static Pods")
	cmd := remote.Script("pause kubelet", pauseScript, ids...)
	cmd.Name, cmd.Job = "pause kubelet", "pause-kubelet"
	return h.Do(ctx, cmd)
}
