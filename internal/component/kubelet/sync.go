package kubelet

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

const metricsScript = `
pair=/etc/kubernetes/pki/apiserver-kubelet-client
curl --fail --silent --show-error --insecure --globoff --noproxy '*' --max-time 3 --cert $pair.crt --key $pair.key "$1" |
	grep -e '^kubelet_desired_pods{' -e '^kubelet_pod_worker_duration_seconds_count{'`

// AwaitFirstSync waits until a control plane's restarted kubelet has done as many pod syncs as it has pods. By then it
// has stopped the containers that its version sees as changed. Only its metrics tell; where they cannot be read, the wait runs out.
func AwaitFirstSync(ctx context.Context, h *host.Host) {
	url := "https://" + netip.AddrPortFrom(h.InternalAddress, 10250).String() + "/metrics"
	_ = engine.Await(ctx, "the kubelet to take over its pods", time.Minute, func(ctx context.Context) error {
		metrics, err := h.Query(ctx, remote.Script("kubelet metrics", metricsScript, url))
		if err != nil {
			return err
		}
		return firstSync(metrics)
	})
}

func firstSync(metrics string) error {
	var desired, synced float64
	for line := range strings.Lines(metrics) {
		name, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		value, _ := strconv.ParseFloat(text, 64)
		if strings.HasPrefix(name, "kubelet_desired_pods") {
			desired += value
		} else {
			synced += value
		}
	}
	if desired == 0 || synced < desired {
		return fmt.Errorf("%.0f of %.0f are done", synced, desired)
	}
	return nil
}
