package enrichment

import (
	"path"
	"slices"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/jinja"
)

const (
	nginxPlugin = "nginx-ingress-controller"
	envoyPlugin = "envoy-gateway"
)

func (e *enricher) ingressInstalled(plugin string) bool {
	return e.flag(e.root.Get("plugins", plugin, "install"))
}

func (e *enricher) fillIngress() {
	balancer := e.service("loadbalancer")
	ports := balancer.Get("target_ports")
	forNginx := ports.Get("http").Typed() || ports.Get("https").Typed()
	forEnvoy := ports.Get("envoy_http").Typed() || ports.Get("envoy_https").Typed()

	usual, reason := map[string]any{"http": 80, "https": 443, "envoy_http": 80, "envoy_https": 443}, "default with no balancer"
	if slices.ContainsFunc(e.nodes(), func(node *doc.Node) bool { return e.hasRole(node, inventory.Balancer) }) {
		usual, reason = map[string]any{"http": 20080, "https": 20443, "envoy_http": 21080, "envoy_https": 21443}, "default with a balancer"
	}
	balancer.Fill("target_ports", usual, reason)

	chosen := balancer.Get("target_backend")
	nginx, envoy := e.ingressInstalled(nginxPlugin), e.ingressInstalled(envoyPlugin)
	balancer.Fill("ingress", nginx || envoy || forNginx || forEnvoy || e.text(chosen) != "", "computed from the ingress plugins, target_backend and target_ports")
	if chosen.Is(doc.String) && e.text(chosen) == "" && !e.refused[chosen] {
		balancer.Delete("target_backend")
	}
	backend := "nginx"
	if !nginx && (envoy || forEnvoy && !forNginx) {
		backend = "envoy"
	}
	balancer.Fill("target_backend", backend, "computed from the ingress plugins and target_ports")
}

func (c checker) checkIngress() {
	settings, ports := c.cluster.Services.LoadBalancer, c.service("loadbalancer", "target_ports")
	inUse := c.unique("port")
	for _, backend := range [][4]string{{"nginx", nginxPlugin, "http", "https"}, {"envoy", envoyPlugin, "envoy_http", "envoy_https"}} {
		if !c.ingressInstalled(backend[1]) && (!settings.Ingress || settings.TargetBackend != backend[0]) {
			continue
		}
		for _, key := range backend[2:] {
			port := c.number(ports.Get(key))
			inUse.add(port, ports.Get(key))
			if port == apiPort {
				c.refuse(ports.Get(key), "port %d is the API's", port)
			}
			shared := slices.IndexFunc(c.cluster.Nodes, func(node inventory.Node) bool { return node.Is(inventory.Balancer) && node.Is(inventory.Worker) })
			if shared >= 0 && settings.Ingress && (port == 80 || port == 443) {
				c.refuse(ports.Get(key), "%s is both a balancer and a worker, so its port %d is haproxy's; choose another", c.cluster.Nodes[shared].Name, port)
			}
		}
	}
}

// checkOwnConfigs parses the templates that can be read. A missing one holds up only the commands that need it.
func (c checker) checkOwnConfigs() {
	for _, service := range []string{"haproxy", "keepalived"} {
		own := c.service("loadbalancer", service)
		file := own.Get("config_file")
		if file == nil || own.Get("config").String() != "" {
			continue
		}
		if text, err := read(file.Text); err == nil {
			if _, err := jinja.New().Parse(string(text)); err != nil {
				c.refuseTemplate(file, "the file is a Jinja template, and is malformed", err)
			}
		}
	}
	haproxy := c.cluster.Services.LoadBalancer.HAProxy
	if !haproxy.MaintenanceMode {
		return
	}
	if path.Clean(haproxy.MaintenanceConfig) == "/etc/haproxy/haproxy.cfg" {
		c.refuse(c.service("loadbalancer", "haproxy", "mntc_config_location"), "this is the usual configuration's place; choose another")
	}
	if !slices.ContainsFunc(c.cluster.VIPs, func(vip inventory.VIP) bool { return vip.Params.MaintenanceType != "" }) {
		c.warn(c.service("loadbalancer", "haproxy", "maintenance_mode"), `no address in vrrp_ips is marked "not bind", so maintenance would close none`)
	}
}
