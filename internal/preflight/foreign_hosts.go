package preflight

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
)

const resetFix = "check the address; if that cluster may go, run `kubeadm reset` on the host"

// ForeignHosts finds the hosts that belong to another cluster, by its name or by its CA, or to a newer installer.
// Unlike Ownership it passes leftovers and changed roles, so it also binds the commands that take hosts apart.
func ForeignHosts(c *cluster.Cluster) Report {
	var report Report
	reference := referenceHost(c)
	for _, h := range c.Hosts {
		report.inOtherCluster(h, c.Inventory.Name, reference)
	}
	return report
}

// inOtherCluster reports a host whose name or CA is not the cluster's, and returns whether it is one.
func (r *Report) inOtherCluster(h *host.Host, clusterName string, reference *host.Host) bool {
	if r.Foreign(h, clusterName) {
		return true
	}
	state := h.Facts.State
	if state.CA == "" || state.Joining != "" || reference == nil || h.Facts.SharesCA(reference.Facts) {
		return false
	}
	r.Problem(h.Name, "belongs to another cluster than "+reference.Name+": their CAs differ", resetFix)
	return true
}

// Foreign reports a host whose records are a newer installer's or another cluster's, and returns whether it is one.
func (r *Report) Foreign(h *host.Host, clusterName string) bool {
	if format := h.Facts.State.Format; format != "" && format != cluster.StateFormat {
		r.Problem(h.Name, "a newer installer has worked on this host (state format "+format+")", "use that installer")
		return true
	}
	return r.misnamed(h, clusterName)
}

func (r *Report) misnamed(h *host.Host, clusterName string) bool {
	name := h.Facts.State.Cluster
	if name == "" || name == clusterName {
		return false
	}
	r.Problem(h.Name, "belongs to the cluster "+name, "check the address and cluster_name, which cannot change; "+
		"`installer remove-node` or `installer reset` with that cluster's inventory releases the host")
	return true
}

// OwnControlPlanes returns the control planes that are surely those of the inventory's cluster, for a command that
// only reads from them. Another cluster's host among the rest is a warning; it is a problem if the cluster itself is
// in doubt.
func OwnControlPlanes(c *cluster.Cluster) (own []*host.Host, report Report) {
	controlPlanes, name := c.ControlPlanes(), c.Inventory.Name
	candidates := cluster.Filter(controlPlanes, func(h *host.Host) bool { return !new(Report).misnamed(h, name) })
	reference := mostCommon(candidates)
	if reference == nil { // all have another name, or have lost their CA
		for _, h := range controlPlanes {
			report.misnamed(h, name)
		}
		return candidates, report
	}
	sameCA := func(h *host.Host) bool { return h.Facts.SharesCA(reference.Facts) }
	for _, h := range cluster.Filter(c.Hosts, sameCA) { // one that has joined by hand has no name of its own
		if reference.Facts.State.Cluster == "" {
			report.misnamed(h, name)
		}
	}
	own = cluster.Filter(candidates, sameCA)
	otherCA := cluster.Filter(candidates, func(h *host.Host) bool { return !sameCA(h) && h.Facts.State.CA != "" })
	if len(otherCA) >= len(own) {
		for _, h := range otherCA {
			report.inOtherCluster(h, name, reference)
		}
	}
	if len(report.Problems) == 0 {
		report.Warnings = ForeignHosts(c).Problems
	}
	return own, report
}

// referenceHost returns a member whose CA counts as the cluster's, or nil. The control planes decide, if they can:
// an interrupted reset may have taken them, or only their CA. One of another name has no say.
func referenceHost(c *cluster.Cluster) *host.Host {
	members := cluster.Filter(cluster.Members(c.Hosts), func(h *host.Host) bool {
		return cmp.Or(h.Facts.State.Cluster, c.Inventory.Name) == c.Inventory.Name
	})
	controlPlanes := cluster.Filter(members, func(h *host.Host) bool { return h.Is(inventory.ControlPlane) })
	return cmp.Or(mostCommon(controlPlanes), mostCommon(members))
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

// KeepOwnControlPlanes leaves in ControlPlanes only those that OwnControlPlanes finds, and at least one.
func KeepOwnControlPlanes(ctx context.Context, c *cluster.Cluster) error {
	own, report := OwnControlPlanes(c)
	if err := report.Settle(ctx); err != nil {
		return diag.Refuse("%w", err)
	} else if len(own) == 0 {
		return errors.Join(cluster.ErrNoCluster, c.RequireAll())
	}
	for _, h := range c.ControlPlanes() {
		if !slices.Contains(own, h) {
			c.Exclude(h)
		}
	}
	return nil
}
