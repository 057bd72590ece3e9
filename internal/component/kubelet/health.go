package kubelet

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// stableAfter is how long a kubelet must have run. It opens its port before it starts its container manager,
// which is where most bad settings end it.
const stableAfter = 10 * time.Second

// maxExits is how often a kubelet may exit while we watch.
const maxExits = 3

// ErrKeepsExiting is the verdict on a kubelet in a crash loop.
var ErrKeepsExiting = errors.New("the kubelet keeps exiting")

// The kubelet's own health port can be moved or closed, so this asks systemd. It prints the number of restarts,
// the process's age in seconds (its start is in hundredths), and the sockets on which it serves the cluster.
const stateScript = `
systemctl show --property=NRestarts --value kubelet.service
pid=$(systemctl show --property=MainPID --value kubelet.service)
[ "$pid" != 0 ] || exit 0
awk 'NR == 1 { up = $1 } NR == 2 { print int(up - $22 / 100) }' /proc/uptime "/proc/$pid/stat" || exit 0
ss -Hltnp | grep "pid=$pid," | grep -v ' 127\.0\.0\.1:' || true`

// AwaitServing waits until the kubelet has opened its port, which does not show yet that it stays up.
func AwaitServing(ctx context.Context, h *host.Host) error { return await(ctx, h, 0, 2*time.Minute) }

// AwaitSteady waits until the kubelet serves and has stayed up. One that has run for a while passes at once.
func AwaitSteady(ctx context.Context, h *host.Host, timeout time.Duration) error {
	return await(ctx, h, stableAfter, stableAfter+timeout)
}

func await(ctx context.Context, h *host.Host, age, timeout time.Duration) error {
	restarts := map[string]bool{}
	return engine.AwaitBriskly(ctx, "the kubelet", timeout, func(ctx context.Context) error {
		output, err := h.Query(ctx, remote.Script("kubelet state", stateScript))
		if err != nil {
			return err
		}
		count, output, _ := strings.Cut(output, "\n")
		uptime, sockets, _ := strings.Cut(output, "\n")
		seconds, _ := strconv.Atoi(uptime) // there is none between two starts
		restarts[count] = true
		switch {
		case len(restarts) > maxExits:
			return engine.Final(ErrKeepsExiting)
		case uptime == "":
			return errors.New("it is not running")
		case sockets == "":
			return errors.New("it does not listen yet")
		case time.Duration(seconds)*time.Second < age:
			// Each look costs the host some processor time, and a crash shows in the count of restarts.
			engine.Note(ctx, "waiting for the kubelet: it has only just started")
			select {
			case <-time.After(age - time.Duration(seconds+1)*time.Second):
			case <-ctx.Done():
			}
			return errors.New("it has only just started")
		}
		return nil
	})
}
