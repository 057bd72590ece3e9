package enrichment

import (
	"fmt"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
)

// checkNodeLocal refuses whatever would lead a node past its own haproxy, or take that away.
func (c checker) checkNodeLocal() {
	endpoint := c.service("kubeadm", "controlPlaneEndpoint")
	if local := fmt.Sprintf("%s:%d", c.cluster.Name, inventory.NodeLocalPort); endpoint.Typed() && endpoint.Text != local {
		c.refuse(endpoint, "with the mode node-local, nodes reach the API at %s; remove this key, "+
			"and put an address for clients outside in public_cluster_ip", local)
	}
	loopback, _ := c.clusterAddress()
	for _, names := range c.service("etc_hosts").Fields() {
		for _, name := range names.List() {
			if strings.EqualFold(name.String(), c.cluster.Name) && names.Key != loopback.String() {
				c.refuse(name, "with the mode node-local, the cluster's name stands for %s on every node; remove it here", loopback)
			}
		}
	}
	c.checkLocalHAProxy()
}

// checkLocalHAProxy keeps the keys that replace haproxy's file to the hosts that are only balancers.
func (c checker) checkLocalHAProxy() {
	haproxy := c.service("loadbalancer", "haproxy")
	blank := func(n *doc.Node) bool { return n.String() == "" }
	replacing := slices.DeleteFunc(haproxy.Select("config|config_file"), blank)
	if kept := haproxy.Get("keep_configs_updated"); kept.Typed() && !c.flag(kept) {
		replacing = append(replacing, kept)
	}
	shared := slices.ContainsFunc(c.cluster.Nodes, func(node inventory.Node) bool {
		return node.Is(inventory.Balancer) && node.InKubernetes()
	})
	if shared || len(c.withRole(inventory.Balancer)) == 0 {
		for _, n := range replacing {
			c.refuse(n, "with the mode node-local, the installer writes the haproxy.cfg of every Kubernetes node; "+
				"this key needs balancers that have no other role")
		}
	}
}
