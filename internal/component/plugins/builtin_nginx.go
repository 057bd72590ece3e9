package plugins

import (
	"maps"
	"strconv"

	"installer/internal/inventory"
	"installer/internal/kube/object"
	"installer/internal/overlay"
)

const (
	nginxNamespace = "ingress-nginx"
	nginxName      = "ingress-nginx-controller"
)

// nginxConfig is all that the controller's objects depend on.
type nginxConfig struct {
	inventory.Nginx
	HostPorts map[string]int
	Proxied   bool
}

func nginxSteps(p *plugin) []step {
	settings := p.set.inv.Plugins.Nginx
	ports, certificate := p.set.inv.Services.LoadBalancer.TargetPorts, settings.Controller.SSL.Certificate
	config := &nginxConfig{settings, map[string]int{"http": ports.HTTP, "https": ports.HTTPS}, proxied(p.set.inv)}
	config.Controller.SSL.Certificate = nil
	pair, paths := certificate["data"], certificate["paths"]
	objects := customized(&config.Builtin, func(m *manifest) {
		if paths.Cert != "" {
			pair = inventory.KeyPair{Cert: m.read(paths.Cert), Key: m.read(paths.Key)}
		}
		config.customize(m, pair)
	}, config, pair)
	if paths.Cert != "" {
		objects.reads = []string{paths.Cert, paths.Key}
	}
	return []step{objects}
}

// customize turns the manifest for a cloud's load balancer into a DaemonSet on host ports.
func (n *nginxConfig) customize(m *manifest, certificate inventory.KeyPair) {
	setPodSecurity(m.find("Namespace", nginxNamespace), privileged)
	m.find("IngressClass", "nginx").Annotate("ingressclass.kubernetes.io/is-default-class", "true")
	service := m.find("Service", nginxName)
	service.Set("ClusterIP", "spec", "type")
	for _, key := range []string{"externalTrafficPolicy", "ipFamilies", "ipFamilyPolicy"} {
		service.Set(nil, "spec", key)
	}
	for _, job := range []string{"create", "patch"} {
		m.override(m.find("Job", "ingress-nginx-admission-"+job), n.Webhook)
	}

	daemons := m.find("Deployment", nginxName)
	daemons["kind"] = "DaemonSet"
	daemons.Set(nil, "spec", "strategy")
	daemons.Set(nil, "spec", "replicas")
	controller := m.override(daemons, n.Controller.Workload)
	delete(controller, "ports")
	for _, port := range n.Ports {
		if port = maps.Clone(port); port["hostPort"] == 0 {
			port["hostPort"] = n.HostPorts[overlay.Get[string](port, "name")]
		}
		extend(controller, "ports", port)
	}
	dropFlag(controller, "--publish-service") // an Ingress then shows the nodes' addresses
	setFlags(controller, "--watch-ingress-without-class=true")
	if n.Controller.SSL.Passthrough {
		setFlags(controller, "--enable-ssl-passthrough")
	}
	if certificate.Cert != "" {
		m.add(tlsSecret(nginxNamespace, "default-ingress-cert", certificate))
		setFlags(controller, "--default-ssl-certificate="+nginxNamespace+"/default-ingress-cert")
	}
	setFlags(controller, n.Controller.Args...)

	config := map[string]string{"use-proxy-protocol": strconv.FormatBool(n.Proxied)}
	if len(n.CustomHeaders) > 0 {
		m.add(object.New("v1", "ConfigMap", nginxNamespace, "custom-headers", fields{"data": n.CustomHeaders}))
		config["proxy-set-headers"] = nginxNamespace + "/custom-headers"
	}
	maps.Copy(config, n.ConfigMap)
	m.find("ConfigMap", nginxName).Set(config, "data")
}
