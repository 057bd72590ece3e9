package preflight

import (
	"context"
	"fmt"

	"installer/internal/component/containerd"
	"installer/internal/host"
	"installer/internal/inventory"
)

// Runtime is a node's containerd, and what an upgrade does with it.
type Runtime struct {
	containerd.State
	// MovesIn is the hop in which upstream's archive takes over, or nil.
	MovesIn *inventory.Cluster
}

func (u *upgradeCheck) checkRuntime(ctx context.Context, h *host.Host) error {
	runtime := u.Runtimes[h.Name]
	if runtime.MovesIn == nil {
		advice := containerd.Advice(runtime.Version, u.target.Version.Minor)
		if setting := containerd.Chosen(h, u.target); advice != "" && setting != "" {
			u.find(!runtime.Version.Works(), h.Name, advice+", and "+setting+" chooses it",
				"choose a newer one there and run `installer apply`, or remove the setting, and the upgrade replaces it")
		} else if !runtime.Version.Works() {
			u.problem(h.Name, advice, "")
		} else if advice != "" {
			u.warning(h.Name, advice, "the upgrade to the next minor replaces it")
		}
		return nil
	}
	if !runtime.Version.LeadsToArchive() {
		u.warning(h.Name, fmt.Sprintf("containerd's maintainers do not test a move from %s straight to %s; "+
			"if that starts no pod, the old one is put back",
			runtime.Version, containerd.ArchiveVersion()), "")
	}
	obstacles := runtime.MoveObstacles()
	missing, err := missingUpstream(ctx, h, runtime.MovesIn)
	for _, obstacle := range append(obstacles, missing...) {
		u.problem(h.Name, fmt.Sprintf("%s needs a newer containerd than %s; %s",
			runtime.MovesIn.Version.Minor, runtime.Version, obstacle.Message), obstacle.Fix)
	}
	return err
}
