package enrichment

import (
	"net"
	"path"
	"slices"
	"strconv"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/jinja"
)

func (c checker) checkVIPs() {
	routers, ids := c.unique("router id"), c.unique("id")
	served := map[string]bool{}
	for i, vip := range c.cluster.VIPs {
		n := c.vips()[i]
		if !c.invalid[n.Get("ip")] {
			c.checkVIPFamily(n.Get("ip"), vip)
			routers.add([2]any{vip.RouterID, vip.IP.Is4()}, n.Get("router_id"))
			ids.add(vip.ID, n.Get("id"))
		}
		if len(vip.Password) > 8 {
			c.warn(n.Get("password"), "keepalived uses only the first 8 characters")
		}
		if len(vip.Hosts) == 0 && c.validNodes {
			c.warn(n, "no balancer holds this address, so it is not used")
		}
		hosts := c.unique("host")
		for _, host := range n.Get("hosts").List() {
			name := host.Get("name")
			served[name.String()] = served[name.String()] || vip.Params.MaintenanceType == ""
			if !name.Typed() {
				continue
			}
			hosts.add(name.Text, name)
		}
	}
	for i, node := range c.cluster.Nodes {
		if node.Is(inventory.Balancer) && node.InKubernetes() && !served[node.Name] && !c.invalid[c.root.Get("vrrp_ips")] {
			c.refuse(c.nodes()[i].Get("roles"), "a balancer with another role listens only on a VIP, "+
				"as the node's own port %d is the API server's; add an address for it to vrrp_ips, "+
				"or drop the role balancer", apiPort)
		}
	}
}

// checkVIPFamily makes sure that the balancers have addresses from which to send a VIP's VRRP messages.
func (c checker) checkVIPFamily(n *doc.Node, vip inventory.VIP) {
	for _, host := range vip.Hosts {
		if node, known := c.named[host.Name]; known && c.validNodes && !node.AddressLike(vip.IP).IsValid() {
			c.refuse(n, "%s and the internal_address of %s are of different IP families; give that node a secondary_address",
				vip.IP, node.Name)
		}
	}
}

func (c checker) checkEndpoint() {
	if !c.validNodes {
		return
	}
	if c.cluster.NodeLocal() {
		c.checkNodeLocal()
		return
	}
	internal, endpoint := c.root.Get("control_plain", "internal"), c.service("kubeadm", "controlPlaneEndpoint")
	address, own := c.cluster.ControlPlain.Internal, c.cluster.Services.LoadBalancer.HAProxy.OwnConfig
	isNode := func(node inventory.Node) bool { return node.InternalAddress == address }
	isVIP := func(vip inventory.VIP) bool { return vip.IP == address && len(vip.Hosts) > 0 }
	ours := slices.ContainsFunc(c.cluster.Nodes, isNode) || slices.ContainsFunc(c.cluster.VIPs, isVIP)
	host, port, err := net.SplitHostPort(endpoint.String())
	if err == nil && port != strconv.Itoa(apiPort) && host == c.cluster.Name && ours && own.Config+own.ConfigFile == "" {
		c.refuse(endpoint, "%s serves the API on port %d, not %s; for a balancer of your own, set control_plain.internal",
			internal, apiPort, port)
	}
	marked := slices.ContainsFunc(c.cluster.Nodes, func(node inventory.Node) bool { return node.ControlEndpoint })
	switch balancers := len(c.withRole(inventory.Balancer)); {
	case internal.Typed() || endpoint.Typed():
	case balancers > 1 && len(c.cluster.VIPs) == 0 && !marked:
		c.warn(c.root.Get("nodes"), "with no vrrp_ips, every node reaches the API through the balancer at %s alone; "+
			"add an address to vrrp_ips, or set control_plain.internal", internal)
	case balancers == 0 && len(c.withRole(inventory.ControlPlane)) > 1:
		c.warn(c.root.Get("nodes"), "with no balancer, every node reaches the API through %s alone; "+
			"add a balancer, or set control_plain.internal to one of your own; "+
			"a new cluster can have services.loadbalancer.mode: node-local", internal)
	}
}

// checkPublicAddress warns if the nodes share an endpoint while the kubeconfig would name one host.
func (c checker) checkPublicAddress() {
	if slices.ContainsFunc(c.root.Select("control_plain.external", "public_cluster_ip"), (*doc.Node).Typed) ||
		!c.validNodes || c.invalid[c.root.Get("control_plain")] || c.invalid[c.root.Get("vrrp_ips")] {
		return
	}
	if c.cluster.NodeLocal() && len(c.withRole(inventory.Balancer)) == 0 { // nothing is shared
		return
	}
	for i, node := range c.cluster.Nodes {
		if node.Address == c.cluster.PublicClusterIP && node.InternalAddress != c.cluster.ControlPlain.Internal &&
			!node.ControlEndpoint {
			c.warn(c.nodes()[i].Get("address"), "the kubeconfig will reach the API through this node alone, not through %s; "+
				"set public_cluster_ip, or a VIP's floating_ip", c.cluster.ControlPlain.Internal)
			return
		}
	}
}

func (c checker) checkIngress() {
	settings, ports := c.cluster.Services.LoadBalancer, c.service("loadbalancer", "target_ports")
	inUse := c.unique("port")
	shared := slices.IndexFunc(c.cluster.Nodes, func(node inventory.Node) bool {
		return node.Is(inventory.Balancer) && node.Is(inventory.Worker)
	})
	for _, backend := range [][4]string{
		{"nginx", nginxPlugin, "http", "https"}, {"envoy", envoyPlugin, "envoy_http", "envoy_https"},
	} {
		if !c.ingressInstalled(backend[1]) && (!settings.Ingress || settings.TargetBackend != backend[0]) {
			continue
		}
		for _, key := range backend[2:] {
			port := c.number(ports.Get(key))
			inUse.add(port, ports.Get(key))
			if port == apiPort {
				c.refuse(ports.Get(key), "port %d is the API's", port)
			}
			if port == inventory.NodeLocalPort && c.cluster.NodeLocal() {
				c.refuse(ports.Get(key), "port %d is that of each node's haproxy", port)
			}
			if shared >= 0 && settings.Ingress && (port == 80 || port == 443) {
				c.refuse(ports.Get(key), "%s is both a balancer and a worker, so its port %d is haproxy's; choose another",
					c.cluster.Nodes[shared].Name, port)
			}
		}
	}
}

// checkOwnConfigs parses the templates that can be read. A missing one holds up only the commands that need it.
func (c checker) checkOwnConfigs() {
	for _, own := range c.service("loadbalancer").Select("haproxy|keepalived") {
		file := own.Get("config_file")
		if own.Get("config").String() != "" {
			c.warn(file, "is not used, because config is set")
		} else if text, err := read(file.String()); err == nil {
			if _, err := jinja.New().Parse(string(text)); err != nil {
				c.refuseUnlessRescue(file, "%s", templateMessage(file, "the file is a Jinja template, and is malformed", err))
			}
		}
	}
	haproxy := c.cluster.Services.LoadBalancer.HAProxy
	if !haproxy.MaintenanceMode {
		return
	}
	if path.Clean(haproxy.MaintenanceConfig) == "/etc/haproxy/haproxy.cfg" {
		c.refuse(c.service("loadbalancer", "haproxy", "mntc_config_location"),
			"this is the usual configuration's place; choose another")
	}
	closes := func(vip inventory.VIP) bool { return vip.Params.MaintenanceType != "" }
	if !slices.ContainsFunc(c.cluster.VIPs, closes) {
		c.warn(c.service("loadbalancer", "haproxy", "maintenance_mode"),
			`no address in vrrp_ips is marked "not bind", so maintenance would close none`)
	}
}
