package preflight

import "installer/internal/cluster"

// Strangers is the part of Ownership that also binds the commands which take hosts apart: it passes leftovers and
// changed roles, and finds only hosts that belong to another cluster or to a newer installer.
func Strangers(c *cluster.Cluster) Report {
	var report Report
	reference := referencePlane(c)
	for _, h := range cluster.Members(c.Hosts) { // an interrupted reset may have taken the control planes, or only their CA
		if reference == nil || reference.Facts.State.CA == "" {
			reference = h
		}
	}
	for _, h := range c.Hosts {
		switch state := h.Facts.State; {
		case state.Format != "" && state.Format != cluster.StateFormat:
			report.Problem(h.Name, "a newer installer has worked on this host (state format "+state.Format+")", "use that installer")
		case state.Cluster != "" && state.Cluster != c.Inventory.Name:
			report.Problem(h.Name, "belongs to the cluster "+state.Cluster, "check the address and cluster_name")
		case state.CA != "" && state.Joining == "" && reference != nil && reference.Facts.State.CA != "" && state.CA != reference.Facts.State.CA:
			report.Problem(h.Name, "belongs to another cluster than "+reference.Name+": their CAs differ",
				"check the address; if that cluster may go, run `kubeadm reset` on the host")
		}
	}
	return report
}
