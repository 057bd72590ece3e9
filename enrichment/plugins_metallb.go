package enrichment

import (
	"net/netip"
	"slices"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/overlay"
	"installer/schema"
)

// ownMetalLB returns the section metallb if it has only steps of the user's. Files from before the name was built in
// have such a plugin, with whatever keys its templates read.
func (e *enricher) ownMetalLB() *doc.Node {
	steps := e.plugin("metallb", "installation", "procedures")
	ours := func(step *doc.Node) bool { return step.Get("builtin") != nil }
	if !steps.Typed() || steps.Merge || slices.ContainsFunc(steps.List(), ours) {
		return nil
	}
	return e.plugin("metallb")
}

// withOwnMetalLB has such a section judged by the rules for a plugin of the user's own.
func (e *enricher) withOwnMetalLB(problems []schema.Problem) []schema.Problem {
	own := e.ownMetalLB()
	if own == nil {
		return problems
	}
	inside := func(problem schema.Problem) bool {
		n := problem.Node
		for n != nil && n != own {
			n = n.Parent
		}
		return n != nil
	}
	standIn := doc.New(map[string]any{"plugins": map[string]any{}}, "")
	standIn.Get("plugins").Set("own", own)
	asOwn := slices.DeleteFunc(schema.Validate(standIn), func(problem schema.Problem) bool { return !inside(problem) })
	return append(slices.DeleteFunc(problems, inside), asOwn...)
}

func (c checker) checkMetalLB(n *doc.Node) {
	if n.Get("addresses") == nil && !c.flawed[n] {
		c.refuseKey(n, `the key "addresses" is missing: give free addresses of the nodes' network, such as [192.0.2.200-192.0.2.220]`)
	}
	var earlier []inventory.AddressRange
	for _, entry := range n.Get("addresses").List() {
		pool, err := inventory.ParseAddressRange(entry.String())
		if err != nil {
			c.refuse(entry, "%v", err)
			continue
		}
		if i := slices.IndexFunc(earlier, pool.Overlaps); i >= 0 {
			c.refuse(entry, "this overlaps %s, which is earlier in the list", earlier[i])
		}
		earlier = append(earlier, pool)
		c.checkPool(entry, pool)
	}
	proxy := c.cluster.Services.KubeProxy
	if len(earlier) > 0 && proxy["mode"] == "ipvs" && !overlay.Get[bool](proxy, "ipvs", "strictARP") && !c.withoutKubeProxy() {
		c.refuse(n.Get("install"), "with IPVS, every node would answer for MetalLB's addresses; set services.kubeadm_kube-proxy.ipvs.strictARP to true")
	}
	isWorker := func(node inventory.Node) bool { return node.Is(inventory.Worker) }
	if len(earlier) > 0 && c.soundNodes && !slices.ContainsFunc(c.cluster.Nodes, isWorker) {
		c.warn(n.Get("install"), "only workers announce MetalLB's addresses, and no node has that role")
	}
}

// checkPool keeps MetalLB from handing out an address that the cluster has another use for.
func (c checker) checkPool(entry *doc.Node, pool inventory.AddressRange) {
	if pool.First.IsUnspecified() || pool.First.IsMulticast() || pool.Last.IsMulticast() {
		c.refuse(entry, "a host cannot have these addresses")
	}
	taken := []*doc.Node{c.root.Get("control_plain", "internal"), c.root.Get("control_plain", "external"), c.root.Get("public_cluster_ip")}
	for _, vip := range c.vips() {
		taken = append(taken, vip.Get("floating_ip"), vip.Get("ip"))
	}
	for _, node := range slices.Concat(c.root.Get("gateway_nodes").List(), c.nodes()) {
		taken = append(taken, node.Get("address"), node.Get("secondary_address"), node.Get("internal_address"))
	}
	for _, n := range slices.Backward(taken) { // the keys that others are computed from go first
		if address := c.address(n); pool.Contains(address) {
			c.refuse(entry, "this holds %s, which is %s", address, n.Path())
		}
	}
	overlaps := func(key string, subnets []netip.Prefix) {
		for _, subnet := range subnets {
			if subnet.IsValid() && pool.Overlaps(inventory.RangeOf(subnet)) {
				c.refuse(entry, "this overlaps %s %s", key, subnet)
			}
		}
	}
	services := c.cluster.ServiceSubnets()
	overlaps("podSubnet", c.cluster.PodSubnets())
	overlaps("serviceSubnet", services)
	if len(services) > 0 && !slices.ContainsFunc(services, func(subnet netip.Prefix) bool { return subnet.Addr().Is4() == pool.First.Is4() }) {
		c.warn(entry, "serviceSubnet has no subnet of this IP family, so no Service can get these addresses")
	}
}
