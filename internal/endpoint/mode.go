package endpoint

import (
	"cmp"
	"net"
	"strconv"

	"installer/internal/diag"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

// RequireMode refuses an inventory whose mode is not the one that a cluster, or its backup, was made with.
func RequireMode(inv *inventory.Cluster, config kubeadmconfig.Cluster) error {
	const fixed = "services.loadbalancer.mode cannot change, since every node's kubeconfig names the endpoint"
	local := config.Endpoint() == net.JoinHostPort(inv.Name, strconv.Itoa(inventory.NodeLocalPort))
	// A balancer of the user's own may have the same port.
	haproxy := inv.Services.LoadBalancer.HAProxy
	own := inv.SetByUser["control_plain.internal"] || haproxy.Config+haproxy.ConfigFile != ""
	switch {
	case inv.NodeLocal() && !local:
		return diag.Refuse("%s: this cluster's is %s; remove the mode node-local",
			fixed, cmp.Or(config.Endpoint(), "a control plane's address"))
	case !inv.NodeLocal() && local && !own:
		return diag.Refuse("%s: this cluster's is %s, each node's own haproxy; set the mode to node-local",
			fixed, config.Endpoint())
	}
	return nil
}
