package procedures

import (
	"context"
	"fmt"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

// lag returns the version of a member's kubelet if it is not the cluster's, as when an upgrade has left the node out.
func (p *convergence) lag(h *host.Host) string {
	if p.live == nil || p.live.Nodes[h.Name] == nil || !h.Facts.State.Member() {
		return ""
	}
	if version, known := cluster.KubeletVersion(p.live.Nodes[h.Name]); known && version == p.live.Version {
		return ""
	}
	return p.live.Nodes[h.Name].Status.NodeInfo.KubeletVersion
}

// keepsPrograms holds where other programs would be an upgrade with no drain, due at the kubelet's next start.
// With the API down, that cannot be ruled out for a worker.
func (p *convergence) keepsPrograms(h *host.Host) bool {
	return p.lag(h) != "" || p.live == nil && h.Facts.State.Member() && !h.Is(inventory.ControlPlane)
}

func (p *convergence) reportLagging(ctx context.Context) {
	for _, h := range p.Nodes() {
		version := p.lag(h)
		if running, _, err := catalog.ParseVersion(version); err == nil && running.Compare(p.live.Version) > 0 {
			engine.Warn(ctx, "%s runs kubelet %s, which is newer than the cluster's %s, and keeps its programs",
				h.Name, version, p.live.Version)
		} else if version != "" {
			p.leaveAlone(ctx, "version", h.Name, fmt.Sprintf("runs kubelet %s in a cluster at %s, and keeps its programs; "+
				"`installer upgrade --to %s` brings it along", version, p.live.Version, p.live.Version))
		}
	}
}
