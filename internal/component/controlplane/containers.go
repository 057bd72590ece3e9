package controlplane

import (
	"context"
	"encoding/json"
	"fmt"

	"installer/internal/host"
	"installer/internal/remote"
)

const crictl = "crictl --runtime-endpoint unix:///run/containerd/containerd.sock"

const listContainers = crictl + " ps --all --output json --label io.kubernetes.pod.namespace=kube-system"

// Eight seconds are for the requests in flight of an API server, which sends its clients away as soon as it is told
// to stop. Without shutdown-watch-termination-grace-period it would wait a minute for watches that never end.
const stopContainer = crictl + " --timeout 60s stop --timeout 8"

type container struct {
	ID        string `json:"id"`
	State     string `json:"state"`
	CreatedAt int64  `json:"createdAt,string"`
	Metadata  struct {
		Name string `json:"name"`
	} `json:"metadata"`
}

func (c container) running() bool { return c.State == "CONTAINER_RUNNING" }
func (c container) exited() bool  { return c.State == "CONTAINER_EXITED" }

// newestContainers returns the latest container of each name in the output of listContainers.
func newestContainers(listing string) (map[string]container, error) {
	var list struct{ Containers []container }
	if err := json.Unmarshal([]byte(listing), &list); err != nil {
		return nil, fmt.Errorf("reading crictl's list of containers: %w", err)
	}
	newest := map[string]container{}
	for _, c := range list.Containers {
		if c.CreatedAt >= newest[c.Metadata.Name].CreatedAt {
			newest[c.Metadata.Name] = c
		}
	}
	return newest, nil
}

func containers(ctx context.Context, h *host.Host) (map[string]container, error) {
	listing, err := h.Query(ctx, remote.Script("crictl ps", listContainers))
	if err != nil {
		return nil, err
	}
	return newestContainers(listing)
}

// stop ends containers gracefully and waits for them. The kubelet may have been quicker, which is no failure.
func stop(ctx context.Context, h *host.Host, ids ...string) error {
	const script = `for id; do ` + stopContainer + ` "$id" >/dev/null 2>&1 & done; wait`
	return h.Do(ctx, remote.Script("crictl stop", script, ids...))
}

// lastLog returns nothing if the log cannot be read: the container's own failure matters more.
func lastLog(ctx context.Context, h *host.Host, id string) string {
	lines, _ := h.Query(ctx, remote.Script("crictl logs", crictl+` logs --tail 400 "$1" 2>&1`, id))
	return lines
}
