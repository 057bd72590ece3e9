package enrichment

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

const apiPort = kubeadmconfig.APIPort

func digest(length int, parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(parts, "\n"))))[:length]
}

func (e *enricher) fillVIPs() {
	balancers := []any{}
	for _, node := range e.withRole(inventory.Balancer) {
		balancers = append(balancers, map[string]any{"name": e.text(node.Get("name"))})
	}
	for _, vip := range e.vips() {
		vip.Fill("hosts", balancers, "default: every balancer")
		for i, host := range e.items(vip.Get("hosts")) {
			host.Fill("priority", max(254-i, 1), "default: by the order of the hosts")
			host.Fill("interface", e.text(vip.Get("interface")), "default: the VIP's interface")
		}
		ip := e.address(vip.Get("ip"))
		if !ip.IsValid() {
			continue
		}
		vip.Fill("id", digest(10, ip.String()), "default: derived from the address")
		vip.Fill("router_id", cmp.Or(int(ip.As16()[15]), 255), "default: the address's last byte")
		if vip.Get("password") == nil {
			password := digest(8, e.text(e.root.Get("cluster_name")), ip.String())
			vip.Fill("password", password, "default: derived from the cluster's name and the address")
			vip.Get("password").Secret = true
		}
	}
}

// fillControlPlain picks the cluster's addresses: from a node marked control_endpoint, else a VIP so marked,
// else the first VIP, balancer or control plane that has one.
func (e *enricher) fillControlPlain() {
	var internal, external *doc.Node
	onlyInside := false // external merely repeats its owner's internal address
	offer := func(owner *doc.Node, inside, outside string) {
		marked := e.flag(owner.Get("control_endpoint"))
		if address := owner.Get(inside); address != nil && (marked || internal == nil) {
			internal = address
		}
		if address := owner.Get(outside); address != nil && (marked || external == nil) {
			external, onlyInside = address, !marked && e.text(address) == e.text(owner.Get(inside))
		}
	}
	first := e.address(e.root.Get("nodes").Item(0).Get("internal_address"))
	for _, vip := range e.vips() {
		suits := e.address(vip.Get("ip")).Is6() == first.Is6() || e.flag(vip.Get("control_endpoint"))
		if suits && e.hasBalancer(vip) && e.text(vip.Get("params", "maintenance-type")) != "not bind" {
			offer(vip, "ip", "floating_ip")
		}
	}
	for _, node := range slices.Concat(e.withRole(inventory.Balancer), e.withRole(inventory.ControlPlane)) {
		offer(node, "internal_address", "address")
	}
	plain := e.root.Get("control_plain")
	if internal != nil {
		plain.Fill("internal", e.text(internal), "computed from "+internal.Path())
	}
	if external == nil || onlyInside {
		external = plain.Get("internal")
	}
	if external != nil {
		plain.Fill("external", e.text(external), "computed from "+external.Path())
	}
}

func (e *enricher) fillPublicAddress() {
	if e.root.Get("public_cluster_ip") != nil {
		return
	}
	if external := e.text(e.root.Get("control_plain", "external")); external != "" { // else it has its own error
		e.root.Fill("public_cluster_ip", external, "default: control_plain.external")
	}
}

func (e *enricher) nodeLocal() bool {
	return e.text(e.root.Get("services", "loadbalancer", "mode")) == inventory.NodeLocalMode
}

func (e *enricher) fillEndpoint() {
	port, reason := apiPort, "default: cluster_name and the API's port"
	if e.nodeLocal() {
		port, reason = inventory.NodeLocalPort, "default: cluster_name and the port of each node's haproxy"
	}
	endpoint := fmt.Sprintf("%s:%d", e.text(e.root.Get("cluster_name")), port)
	e.service("kubeadm").Fill("controlPlaneEndpoint", endpoint, reason)
}

// clusterAddress returns what the cluster's name stands for on the hosts, and why.
func (e *enricher) clusterAddress() (address netip.Addr, reason string) {
	if e.nodeLocal() {
		first := e.address(e.root.Get("nodes").Item(0).Get("internal_address"))
		return inventory.LoopbackLike(first), "generated for each node's own haproxy"
	}
	return e.address(e.root.Get("control_plain", "internal")), "generated from control_plain.internal"
}

// fillCertSANs adds every name by which a client may reach an API server.
func (e *enricher) fillCertSANs() {
	server := e.service("kubeadm", "apiServer")
	server.Fill("certSANs", []string{}, "computed")
	sans := server.Get("certSANs")
	if !sans.Is(doc.List) {
		return
	}
	var sources []*doc.Node
	for _, node := range e.withRole(inventory.Balancer, inventory.ControlPlane) {
		sources = append(sources, node.Select("name|internal_address|secondary_address|address")...)
	}
	shared := e.root.Select("vrrp_ips[].ip|floating_ip", "control_plain.internal|external",
		"public_cluster_ip", "cluster_name")
	listed := map[string]bool{"": true}
	for _, name := range e.texts(sans) {
		listed[name], e.setByUser[doc.JoinPath(sans.Path(), name)] = true, true
	}
	for _, source := range slices.Concat(sources, shared) {
		// An underscore is at home in an SSH alias, but kubeadm refuses it in a certificate.
		if name := strings.ToLower(e.text(source)); !listed[name] && !strings.Contains(name, "_") {
			listed[name] = true
			sans.Append(doc.New(name, "computed from "+source.Path()))
		}
	}
}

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

	if len(e.withRole(inventory.Balancer)) > 0 {
		behind := map[string]any{"http": 20080, "https": 20443, "envoy_http": 21080, "envoy_https": 21443}
		balancer.Fill("target_ports", behind, "default with a balancer")
	}
	direct := map[string]any{"http": 80, "https": 443, "envoy_http": 80, "envoy_https": 443}
	balancer.Fill("target_ports", direct, "default with no balancer")

	chosen := balancer.Get("target_backend")
	nginx, envoy := e.ingressInstalled(nginxPlugin), e.ingressInstalled(envoyPlugin)
	wanted := nginx || envoy || forNginx || forEnvoy || e.text(chosen) != ""
	balancer.Fill("ingress", wanted, "computed from the ingress plugins, target_backend and target_ports")
	// A finalized inventory of KubeMarine's has every port, and an empty text here. Without nginx it means Envoy.
	if chosen.Is(doc.String) && e.text(chosen) == "" && !e.refused[chosen] {
		forNginx = forNginx && !forEnvoy
		delete(e.setByUser, chosen.Path())
		balancer.Delete("target_backend")
	}
	backend := "nginx"
	if !nginx && (envoy || forEnvoy && !forNginx) {
		backend = "envoy"
	}
	balancer.Fill("target_backend", backend, "computed from the ingress plugins and target_ports")
}
