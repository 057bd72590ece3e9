package kubelet

import (
	"context"

	"installer/internal/host"
	"installer/internal/remote"
)

// The kernel refuses to remove a cgroup that has a process or a child.
const emptyCgroupsScript = `
[ ! -f /sys/fs/cgroup/cgroup.controllers ] || exit 0
find /sys/fs/cgroup -type d -name 'cri-containerd-*.scope' -prune -exec rmdir {} + 2>/dev/null || true`

// RemoveEmptyCgroups clears away what ended containers leave now and then on cgroup v1. A kubelet that starts looks
// for each one's container for six seconds, and runs no pod meanwhile. It is for a drained node.
func RemoveEmptyCgroups(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Script("empty cgroups", emptyCgroupsScript))
}
