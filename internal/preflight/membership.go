package preflight

import (
	"fmt"
	"net/netip"

	"installer/internal/cluster"
	"installer/internal/inventory"
	"installer/internal/layout"
)

// Logins reports every node that we could not log in to.
func Logins(c *cluster.Cluster) Report {
	var report Report
	for _, absent := range c.Missing() {
		report.Problem(absent.Name, absent.Err.Error(), "")
	}
	return report
}

// Ownership finds hosts that hold another cluster. With adopt, one that kubeadm made without us counts as this one.
func Ownership(c *cluster.Cluster, adopt bool) Report {
	var report Report
	reference := referenceHost(c)
	for _, h := range c.Hosts {
		state := h.Facts.State
		switch {
		case report.inOtherCluster(h, c.Inventory.Name, reference), state.Fresh():
		case !h.InKubernetes():
			report.Problem(h.Name, "is a Kubernetes node, but has only the balancer role",
				"give it its roles back, or run `installer remove-node "+h.Name+"`")
		case state.Joining != "":
		case !state.Member():
			report.Problem(h.Name, "holds what is left of a cluster, in "+layout.Kubernetes+" or etcd's data folder", resetFix)
		case reference != nil && state.CA == "":
			report.Problem(h.Name, "has no CA certificate in "+layout.PKI, "copy ca.crt from "+reference.Name+"; or "+resetFix)
		case state.Cluster == "" && !adopt && (reference == nil || reference.Facts.State.Cluster == ""):
			report.Problem(h.Name, "belongs to a cluster that the installer did not make",
				"`installer plan` and `installer apply` adopt it; or "+resetFix)
		case h.Is(inventory.ControlPlane) != state.AdminConf &&
			(state.EtcdData != h.Is(inventory.ControlPlane) || c.Inventory.ExternalEtcd() != nil):
			report.Problem(h.Name, "cannot gain or lose the control-plane role in place",
				"run `installer remove-node "+h.Name+"`, then `installer apply`")
		}
	}
	return report
}

// Identities compares the inventory with the cluster: nodes' names and addresses cannot change, nor who runs etcd.
func Identities(c *cluster.Cluster, live *cluster.Live) Report {
	var report Report
	switch listed := c.Inventory.ExternalEtcd() != nil; {
	case live.Cluster.ExternalEtcd() && !listed:
		report.Problem("", "the cluster uses an external etcd, and the inventory has none",
			"copy etcd.external from the ConfigMap kube-system/kubeadm-config to services.kubeadm")
	case !live.Cluster.ExternalEtcd() && listed:
		report.Problem("", "the cluster's etcd runs on its control planes, and cannot move to an external one",
			"remove services.kubeadm.etcd.external")
	}
	nameAt := map[string]string{}
	for name, node := range live.Nodes {
		nameAt[cluster.Describe(node).InternalAddress.String()] = name
	}
	for _, h := range c.Nodes() {
		node, registered := live.Nodes[h.Name]
		other := nameAt[h.InternalAddress.String()]
		rejoin := "or run `installer remove-node %s`, then `installer apply`"
		var known netip.Addr
		if registered {
			known = cluster.Describe(node).InternalAddress
		}
		switch {
		case known.IsValid() && known != h.InternalAddress:
			report.Problem(h.Name, "the cluster knows this node at "+known.String(),
				"correct internal_address, "+fmt.Sprintf(rejoin, h.Name))
		case !registered && other != "":
			report.Problem(h.Name, "the cluster knows this address as the node "+other,
				"correct the name, "+fmt.Sprintf(rejoin, other))
		case !registered && h.Facts.State.Member():
			report.Problem(h.Name, "has joined, but the cluster has no such node",
				"restart its kubelet, "+fmt.Sprintf(rejoin, h.Name))
		}
	}
	return report
}
