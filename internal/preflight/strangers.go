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
		case report.Foreign(h, c.Inventory.Name):
		case state.CA != "" && state.Joining == "" && reference != nil && reference.Facts.State.CA != "" && state.CA != reference.Facts.State.CA:
			report.Problem(h.Name, "belongs to another cluster than "+reference.Name+": their CAs differ",
				"check the address; if that cluster may go, run `kubeadm reset` on the host")
		}
	}
	return report
}
