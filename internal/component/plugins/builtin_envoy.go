package plugins

import (
	"cmp"

	"installer/internal/catalog"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

// envoyConfig is all that the Gateway's objects depend on.
type envoyConfig struct {
	Namespace, Image string
	Certificate      inventory.KeyPair
	HTTP, HTTPS      int
	Proxied          bool
	Pod              fields
}

func envoySteps(p *plugin) []step {
	settings := p.set.inv.Plugins.Envoy
	entry, _ := catalog.BuiltinPlugin(p.Name)
	targets, ports := p.set.inv.Services.LoadBalancer.TargetPorts, settings.Gateway.HostPorts
	config := envoyConfig{
		Namespace: settings.Namespace, Image: entry.Proxies[settings.Version], Certificate: settings.Gateway.Certificate,
		HTTP: cmp.Or(ports["http"], targets.EnvoyHTTP), HTTPS: cmp.Or(ports["https"], targets.EnvoyHTTPS),
		Proxied: proxied(p.set.inv),
		Pod:     overlay.Get[fields](settings.GatewayValues, "gatewayClasses", "external", "envoyDeployment"),
	}
	// The controller passes this image on to the pods that it makes, so it has to be moved in the values.
	ours, theirs := fields{}, overlay.Copy(settings.Values)
	image := p.image("docker.io/envoyproxy/gateway:" + settings.Version)
	overlay.Set(ours, image, "global", "images", "envoyGateway", "image")
	nested := overlay.Get[fields](theirs, entry.Chart)
	delete(theirs, entry.Chart)
	gateway := &manifestStep{settings: config, customize: config.customize}
	return []step{p.chart(settings.BuiltinRelease, privileged, ours, nested, theirs), gateway}
}

func (e envoyConfig) customize(m *manifest) {
	const (
		gatewayAPI, envoyAPI = "gateway.networking.k8s.io", "gateway.envoyproxy.io"
		class, gateway       = "external", "default-external-gateway"
		portShift            = 10000 // Envoy Gateway adds it to a listener's port below 1024
	)
	var listeners, ports []fields
	listen := func(name, protocol string, port, hostPort int) fields {
		routes := fields{"namespaces": fields{"from": "All"}}
		listeners = append(listeners, fields{"name": name, "protocol": protocol, "port": port, "allowedRoutes": routes})
		ports = append(ports, fields{"containerPort": port + portShift, "hostPort": hostPort, "protocol": "TCP"})
		return listeners[len(listeners)-1]
	}
	listen("http", "HTTP", 80, e.HTTP)
	if e.Certificate.Cert != "" {
		m.add(tlsSecret(e.Namespace, gateway, e.Certificate))
		tls := fields{"mode": "Terminate", "certificateRefs": []fields{{"name": gateway}}}
		listen("https", "HTTPS", 443, e.HTTPS)["tls"] = tls
	}
	patch := fields{}
	overlay.Set(patch, []fields{{"name": "envoy", "ports": ports}}, "spec", "template", "spec", "containers")
	daemons := fields{"name": "envoy-external-gateway", "patch": fields{"type": "StrategicMerge", "value": patch}}
	overlay.Set(daemons, e.Pod["nodeSelector"], "pod", "nodeSelector")
	overlay.Set(daemons, e.Pod["tolerations"], "pod", "tolerations")
	overlay.Set(daemons, e.Pod["resources"], "container", "resources")
	if e.Image != "" {
		overlay.Set(daemons, m.image(e.Image), "container", "image")
	}
	m.addSpec(envoyAPI+"/v1alpha1", "EnvoyProxy", e.Namespace, class, fields{"provider": fields{
		"type": "Kubernetes", "kubernetes": fields{"envoyDaemonSet": daemons, "envoyService": fields{"type": "ClusterIP"}},
	}})
	m.addSpec(gatewayAPI+"/v1", "GatewayClass", "", class, fields{
		"controllerName": envoyAPI + "/gatewayclass-controller",
		"parametersRef":  fields{"group": envoyAPI, "kind": "EnvoyProxy", "namespace": e.Namespace, "name": class},
	})
	m.addSpec(gatewayAPI+"/v1", "Gateway", e.Namespace, gateway, fields{"gatewayClassName": class, "listeners": listeners})
	if e.Proxied {
		m.addSpec(envoyAPI+"/v1alpha1", "ClientTrafficPolicy", e.Namespace, "external-client-traffic-policy", fields{
			"targetRefs": []fields{{"group": gatewayAPI, "kind": "Gateway", "name": gateway}}, "enableProxyProtocol": true,
		})
	}
}
