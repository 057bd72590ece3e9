package preflight

import (
	"cmp"

	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/inventory"
)

// referenceHost returns a member whose CA counts as the cluster's, or nil. The control planes decide, if they can:
// an interrupted reset may have taken them, or only their CA. One of another name has no say.
func referenceHost(c *cluster.Cluster) *host.Host {
	members := cluster.Filter(cluster.Members(c.Hosts), func(h *host.Host) bool {
		return cmp.Or(h.Facts.State.Cluster, c.Inventory.Name) == c.Inventory.Name
	})
	planes := cluster.Filter(members, func(h *host.Host) bool { return h.Is(inventory.ControlPlane) })
	return cmp.Or(mostCommon(planes), mostCommon(members))
}

// mostCommon returns a host with the CA that most of them have, or nil if none has one.
func mostCommon(hosts []*host.Host) *host.Host {
	var best *host.Host
	votes := map[string]int{}
	for _, h := range hosts {
		if ca := h.Facts.State.CA; ca != "" {
			if votes[ca]++; best == nil || votes[ca] > votes[best.Facts.State.CA] {
				best = h
			}
		}
	}
	return best
}
