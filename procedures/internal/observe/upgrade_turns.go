package observe

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubelet"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
)

// planWorkers drains each worker in the last hop, and earlier only where the next would leave it too far behind, or
// an interrupted run has begun its turn.
func (u *Upgrade) planWorkers() {
	if u.StopAfter == AfterControlPlane {
		return
	}
	workers, last := u.Chosen(cluster.Members(u.Workers())), len(u.Hops)-1
	if u.Hops[last].Workers = workers; u.StopAfter == AfterCanary {
		return
	}
	for _, h := range workers {
		node := u.Live.Nodes[h.Name]
		if node == nil { // preflight reports it
			continue
		}
		version, _ := cluster.KubeletVersion(node)
		minor, begun := version.Minor, h.Facts.MidUpgrade || kube.CordonedByUs(node)
		for i := range last {
			if hop := &u.Hops[i]; begun && i == 0 || u.Hops[i+1].Version.Minor-minor > catalog.MaxKubeletLag {
				hop.Workers, minor = append(hop.Workers, h), max(minor, hop.Version.Minor)
			}
		}
	}
}

// planTurns finds the hops in which a control plane's new kubelet cannot meet another node's older API server.
// In a patch hop the new kubelet restarts no static Pod, so there is nothing to save.
func (u *Upgrade) planTurns(ctx context.Context) error {
	kubelets, err := cluster.Gather(ctx, u.MemberControlPlanes(), kubelet.Inspect)
	if err != nil {
		return err
	}
	staysElsewhere := slices.ContainsFunc(u.MemberControlPlanes(), func(h *host.Host) bool {
		server := kubelets[h.Name].Server // kubeadm rewrites only the endpoint's address
		return server != "https://"+u.Live.Cluster.Endpoint() && !u.IsOwnServer(h, server)
	})
	before := u.Live.Version.Minor
	for i := range u.Hops {
		hop := &u.Hops[i]
		hop.Patch, before = hop.Version.Minor <= before, hop.Version.Minor
		hop.OneTurn = !hop.Patch && !staysElsewhere && catalog.KubeletIsLocal(hop.Version.Minor, hop.Config.Gates())
	}
	return nil
}

// IsOwnServer reports whether a URL leads a control plane to its own API server and no other.
// On loopback a proxy may have the port, unless the API server holds it on every address.
func (u *Upgrade) IsOwnServer(h *host.Host, server string) bool {
	bound, _ := netip.ParseAddr(u.Manifests[h.Name][controlplane.APIServer].Flag("bind-address"))
	holdsPort := (!bound.IsValid() || bound.IsUnspecified()) &&
		strings.HasSuffix(server, fmt.Sprint(":", kubeadmconfig.APIPort))
	return server == "https://"+kubeadmconfig.LocalAPI(h.Node) || kubelet.OnLoopback(server) && holdsPort
}
