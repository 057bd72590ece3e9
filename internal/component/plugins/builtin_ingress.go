package plugins

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"installer/internal/catalog"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

// proxied reports whether connections arrive from the balancers, behind a PROXY header.
func proxied(inv *inventory.Cluster) bool {
	balanced := slices.ContainsFunc(inv.Nodes, func(node inventory.Node) bool { return node.Is(inventory.Balancer) })
	return balanced && inv.Services.LoadBalancer.Ingress && inv.Services.LoadBalancer.ProxyProtocol
}

const (
	nginxNamespace = "ingress-nginx"
	nginxName      = "ingress-nginx-controller"
)

// nginxSite is all that the controller's objects depend on.
type nginxSite struct {
	inventory.Nginx
	HostPorts map[string]int
	Proxied   bool
}

func (p *plugin) nginx(settings inventory.Nginx) step {
	ports, certificate := p.set.inv.Services.LoadBalancer.TargetPorts, settings.Controller.SSL.Certificate
	site := &nginxSite{settings, map[string]int{"http": ports.HTTP, "https": ports.HTTPS}, proxied(p.set.inv)}
	site.Controller.SSL.Certificate = nil
	pair, paths := certificate["data"], certificate["paths"]
	step := tailored(&site.Builtin, func(m *manifest) {
		if paths.Cert != "" {
			pair = inventory.KeyPair{Cert: m.read(paths.Cert), Key: m.read(paths.Key)}
		}
		site.tailor(m, pair)
	}, site, pair)
	if paths.Cert != "" {
		step.reads = []string{paths.Cert, paths.Key}
	}
	return step
}

// tailor turns the manifest for a cloud's load balancer into a DaemonSet on host ports.
func (n *nginxSite) tailor(m *manifest, certificate inventory.KeyPair) {
	secure(m.find("Namespace", nginxNamespace), privileged)
	m.find("IngressClass", "nginx").set("true", "metadata", "annotations", "ingressclass.kubernetes.io/is-default-class")
	service := m.find("Service", nginxName)
	service.set("ClusterIP", "spec", "type")
	for _, key := range []string{"externalTrafficPolicy", "ipFamilies", "ipFamilyPolicy"} {
		service.set(nil, "spec", key)
	}
	for _, job := range []string{"create", "patch"} {
		m.shape(m.find("Job", "ingress-nginx-admission-"+job), n.Webhook)
	}

	daemons := m.find("Deployment", nginxName)
	daemons["kind"] = "DaemonSet"
	daemons.set(nil, "spec", "strategy")
	daemons.set(nil, "spec", "replicas")
	controller := m.shape(daemons, n.Controller.Workload)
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
		m.add(newObject("v1", "ConfigMap", nginxNamespace, "custom-headers", fields{"data": n.CustomHeaders}))
		config["proxy-set-headers"] = nginxNamespace + "/custom-headers"
	}
	maps.Copy(config, n.ConfigMap)
	m.find("ConfigMap", nginxName).set(config, "data")
}

// envoySite is all that the Gateway's objects depend on.
type envoySite struct {
	Namespace, Image string
	Certificate      inventory.KeyPair
	HTTP, HTTPS      int
	Proxied          bool
	Pod              fields
}

func (p *plugin) envoy(settings inventory.Envoy) []step {
	entry, _ := catalog.BuiltinPlugin(p.Name)
	targets, ports := p.set.inv.Services.LoadBalancer.TargetPorts, settings.Gateway.HostPorts
	site := envoySite{
		Namespace: settings.Namespace, Image: entry.Proxies[settings.Version], Certificate: settings.Gateway.Certificate,
		HTTP: cmp.Or(ports["http"], targets.EnvoyHTTP), HTTPS: cmp.Or(ports["https"], targets.EnvoyHTTPS), Proxied: proxied(p.set.inv),
		Pod: overlay.Get[fields](settings.GatewayValues, "gatewayClasses", "external", "envoyDeployment"),
	}
	// The controller passes this image on to the pods that it makes, so it has to be moved in the values.
	ours, theirs := fields{}, overlay.Copy(settings.Values)
	overlay.Set(ours, p.image("docker.io/envoyproxy/gateway:"+settings.Version), "global", "images", "envoyGateway", "image")
	nested := overlay.Get[fields](theirs, entry.Chart)
	delete(theirs, entry.Chart)
	return []step{p.chart(settings.BuiltinRelease, privileged, ours, nested, theirs), &manifestStep{settings: site, tailor: site.tailor}}
}

func (e envoySite) tailor(m *manifest) {
	const (
		gatewayAPI, envoyAPI = "gateway.networking.k8s.io", "gateway.envoyproxy.io"
		class, gateway       = "external", "default-external-gateway"
		portShift            = 10000 // Envoy Gateway adds it to a listener's port below 1024
	)
	var listeners, ports []fields
	listen := func(name, protocol string, port, hostPort int) fields {
		listeners = append(listeners, fields{"name": name, "protocol": protocol, "port": port, "allowedRoutes": fields{"namespaces": fields{"from": "All"}}})
		ports = append(ports, fields{"containerPort": port + portShift, "hostPort": hostPort, "protocol": "TCP"})
		return listeners[len(listeners)-1]
	}
	listen("http", "HTTP", 80, e.HTTP)
	if e.Certificate.Cert != "" {
		m.add(tlsSecret(e.Namespace, gateway, e.Certificate))
		listen("https", "HTTPS", 443, e.HTTPS)["tls"] = fields{"mode": "Terminate", "certificateRefs": []fields{{"name": gateway}}}
	}
	patch := fields{"spec": fields{"template": fields{"spec": fields{"containers": []fields{{"name": "envoy", "ports": ports}}}}}}
	daemons := fields{"name": "envoy-external-gateway", "patch": fields{"type": "StrategicMerge", "value": patch}}
	overlay.Set(daemons, e.Pod["nodeSelector"], "pod", "nodeSelector")
	overlay.Set(daemons, e.Pod["tolerations"], "pod", "tolerations")
	overlay.Set(daemons, e.Pod["resources"], "container", "resources")
	if e.Image != "" {
		overlay.Set(daemons, m.image(e.Image), "container", "image")
	}
	m.add(newObject(envoyAPI+"/v1alpha1", "EnvoyProxy", e.Namespace, class, fields{"spec": fields{"provider": fields{
		"type": "Kubernetes", "kubernetes": fields{"envoyDaemonSet": daemons, "envoyService": fields{"type": "ClusterIP"}},
	}}}))
	m.add(newObject(gatewayAPI+"/v1", "GatewayClass", "", class, fields{"spec": fields{
		"controllerName": envoyAPI + "/gatewayclass-controller",
		"parametersRef":  fields{"group": envoyAPI, "kind": "EnvoyProxy", "namespace": e.Namespace, "name": class},
	}}))
	m.add(newObject(gatewayAPI+"/v1", "Gateway", e.Namespace, gateway, fields{"spec": fields{"gatewayClassName": class, "listeners": listeners}}))
	if e.Proxied {
		m.add(newObject(envoyAPI+"/v1alpha1", "ClientTrafficPolicy", e.Namespace, "external-client-traffic-policy", fields{"spec": fields{
			"targetRefs": []fields{{"group": gatewayAPI, "kind": "Gateway", "name": gateway}}, "enableProxyProtocol": true,
		}}))
	}
}
