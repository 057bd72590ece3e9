package enrichment

import (
	"net/netip"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

func (c checker) checkBuiltin(plugin inventory.Plugin, n *doc.Node, entry catalog.Plugin) {
	if !slices.ContainsFunc(plugin.Steps, func(step inventory.Step) bool { return step.Kind == "builtin" }) {
		c.warn(n.Get("installation", "procedures"), "these steps replace %s's own; add the item '<<': merge to keep those",
			plugin.Name)
	}
	if entry.Chart != "" {
		c.checkSource(n.Get("source"), "http", "https", "oci")
	} else {
		c.checkPinned(n, n.Get("version"))
	}
	switch plugin.Name {
	case "calico":
		c.checkCalico(n)
	case "metallb":
		c.checkMetalLB(n)
	case "metrics-server":
		c.checkMetricsServer(n)
	case nginxPlugin:
		if certificate := n.Get("controller", "ssl", "default-certificate"); len(certificate.Keys()) > 1 {
			c.refuse(certificate, "give either data or paths")
		}
	case envoyPlugin:
		c.checkEnvoy(n)
	}
}

// checkPinned only warns, so that the file can still be shown, and used for commands that run no plugin.
func (c checker) checkPinned(holder, version *doc.Node) {
	if c.checkSource(holder.Get("source"), "http", "https") && holder.Get("sha256") == nil {
		c.warn(version, "no digest is pinned for this version, "+
			"so it cannot be installed until you set %s.sha256 or remove the version", holder.Path())
	}
}

func (c checker) checkCalico(n *doc.Node) {
	calico := c.cluster.Plugins.Calico
	if calico.APIServer.Enabled {
		c.checkPinned(n.Get("apiserver"), n.Get("version"))
	}
	c.checkRetries(n.Get("apiserver", "expect", "apiservice"))
	c.warn(n.Get("flexvol"), "it has no effect: Calico's manifest no longer has this container")
	for _, peer := range n.Select("globalBgpPeers[].ip") {
		if _, err := netip.ParseAddr(peer.String()); err != nil {
			c.refuse(peer, "expected an IP address")
		}
	}
	for _, value := range n.Get("env").Fields() {
		if value.Is(doc.List) {
			c.refuse(value, "expected text, or a map such as fieldRef")
		} else if strings.HasSuffix(value.Key, "_AUTODETECTION_METHOD") && value.Text == "first-found" &&
			len(c.cluster.VIPs) > 0 {
			c.warn(value, "first-found can pick a virtual address; without this key, Calico takes the node's internal_address")
		}
	}
	reflects := func(node inventory.Node) bool { return node.Labels["route-reflector"] == "True" }
	if !calico.FullMesh && len(calico.Peers) == 0 && !slices.ContainsFunc(c.cluster.Nodes, reflects) {
		c.warn(n.Get("fullmesh"),
			"no node has the label route-reflector: True and there are no globalBgpPeers, so the nodes learn no routes over BGP")
	}
	backend := n.Get("env", "CALICO_NETWORKING_BACKEND")
	if backend.String() == "vxlan" && (calico.Mode != "vxlan" || calico.WantsBGP()) {
		c.warn(backend, "this turns BGP off, which another setting needs: "+
			"mode, fullmesh, announceServices, defaultAsNumber or globalBgpPeers")
	}
}

// checkMetricsServer looks at a list of flags that takes the place of ours.
func (c checker) checkMetricsServer(n *doc.Node) {
	args := n.Get("values", "args")
	setsTrust := func(flag string) bool {
		return strings.HasPrefix(flag, "--kubelet-insecure-tls") || strings.HasPrefix(flag, "--kubelet-certificate-authority")
	}
	flags := slices.Concat(args.Strings(), n.Get("values", "defaultArgs").Strings())
	selfSigned := slices.IndexFunc(c.cluster.Nodes, func(node inventory.Node) bool {
		return node.InKubernetes() && c.cluster.KubeletSetting(node, "serverTLSBootstrap") != "true"
	})
	if !slices.ContainsFunc(flags, setsTrust) && selfSigned >= 0 {
		c.warn(args, "the kubelet of %s signs its own certificate, so it will have no metrics; "+
			"add --kubelet-insecure-tls, or set the kubelet's serverTLSBootstrap to true for every node",
			c.cluster.Nodes[selfSigned].Name)
	}
}

func (c checker) checkEnvoy(n *doc.Node) {
	c.warn(n.Get("crReleaseName"), "it has no effect: the Gateway is not a Helm release")
	c.warn(n.Get("kubectlRegistry"), "it has no effect: no kubectl image is used")
	if pair := c.cluster.Plugins.Envoy.Gateway.Certificate; (pair.Cert == "") != (pair.Key == "") {
		c.refuse(n.Get("externalGateway", "certificate"), "give both cert and key, or neither")
	}
	level := n.Get("crValuesOverride")
	settable := []string{"nodeSelector", "tolerations", "resources"}
	for _, known := range [][]string{{"gatewayClasses"}, {"external"}, {"envoyDeployment"}, settable} {
		for key, value := range level.Fields() {
			if !slices.Contains(known, key) {
				c.warn(value, "it has no effect; here, only %s can be set", strings.Join(known, ", "))
			}
		}
		level = level.Get(known[0])
	}
}

func (c checker) checkMetalLB(n *doc.Node) {
	if n.Get("addresses") == nil && !c.invalid[n] {
		c.refuseKey(n,
			`the key "addresses" is missing: give free addresses of the nodes' network, such as [192.0.2.200-192.0.2.220]`)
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
	if len(earlier) > 0 && proxy["mode"] == "ipvs" && !overlay.Get[bool](proxy, "ipvs", "strictARP") &&
		!c.withoutKubeProxy() {
		c.refuse(n.Get("install"),
			"with IPVS, every node would answer for MetalLB's addresses; set services.kubeadm_kube-proxy.ipvs.strictARP to true")
	}
	if len(earlier) > 0 && c.validNodes && len(c.withRole(inventory.Worker)) == 0 {
		c.warn(n.Get("install"), "only workers announce MetalLB's addresses, and no node has that role")
	}
}

// checkPool keeps MetalLB from handing out an address that the cluster has another use for.
func (c checker) checkPool(entry *doc.Node, pool inventory.AddressRange) {
	if pool.First.IsUnspecified() || pool.First.IsMulticast() || pool.Last.IsMulticast() {
		c.refuse(entry, "a host cannot have these addresses")
	}
	taken := c.root.Select("control_plain.internal|external", "public_cluster_ip", "vrrp_ips[].floating_ip|ip",
		"gateway_nodes|nodes[].address|secondary_address|internal_address")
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
	sameFamily := func(subnet netip.Prefix) bool { return subnet.Addr().Is4() == pool.First.Is4() }
	if len(services) > 0 && !slices.ContainsFunc(services, sameFamily) {
		c.warn(entry, "serviceSubnet has no subnet of this IP family, so no Service can get these addresses")
	}
}
