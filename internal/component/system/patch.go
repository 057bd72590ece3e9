package system

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

// Patches upgrades a host's packages, those of Holds among them. It leaves alone Kubernetes' own programs, what the
// inventory pins or excludes from upgrades, and the host's own holds. containerd moves only to a supported version.
// The action keeps what its first Check found in the repositories, so build it once for a run.
func Patches(h *host.Host, inv *inventory.Cluster) engine.Action {
	inv = inv.For(h.Node)
	choice := inv.Services.Packages.Upgrade
	pins := slices.Concat(Packages(h, inv, "containerd", "haproxy", "keepalived"), choice.Include)
	objection := func(name, version string) string {
		containerd, minor := catalog.ContainerdIn(version), inv.Version.Minor
		if !h.InKubernetes() || strings.TrimSuffix(name, ".io") != "containerd" || containerd.Supports(minor) {
			return ""
		}
		return fmt.Sprintf("with Kubernetes %s, its maintainers support %s+",
			minor, strings.Join(catalog.ContainerdSupported(minor), "+, "))
	}
	return NewPackages(h, inv, nil, pins...).Patch(slices.Concat(choice.Exclude, kubernetesPackages()), objection)
}

// NeedsReboot returns why a host has to reboot for its updates to take effect, or nothing. It only reads.
func NeedsReboot(ctx context.Context, h *host.Host) (reason string, err error) {
	output, err := h.Query(ctx, h.Facts.System().NeedsReboot)
	if err != nil {
		return "", fmt.Errorf("finding out whether the host needs a reboot: %w", err)
	}
	return strings.TrimSpace(output), nil
}
