package enrichment

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

// fillMetrics gives each control plane the patches that have its components serve metrics on its internal address.
func (e *enricher) fillMetrics() {
	setting := e.service("metrics")
	if !e.flag(setting) {
		return
	}
	for _, component := range kubeadmconfig.Components() {
		external := component.Name == "etcd" && e.service("kubeadm", "etcd", "external") != nil
		if component.Name != "kube-apiserver" && !external {
			e.openMetrics(component)
		}
	}
	haproxy := e.service("loadbalancer", "haproxy")
	own := e.text(haproxy.Get("config"))+e.text(haproxy.Get("config_file")) != ""
	if len(e.withRole(inventory.Balancer)) > 0 && (own || !e.flag(haproxy.Get("keep_configs_updated"))) {
		e.warn(setting, "does not change a haproxy configuration that you supply or keep; add the exporter to it yourself")
	}
}

func (e *enricher) openMetrics(component kubeadmconfig.Component) {
	const reason = "services.metrics is set"
	closed := map[*doc.Node]bool{}
	for _, node := range e.withRole(inventory.ControlPlane) {
		address := e.address(node.Get("internal_address"))
		if !address.IsValid() {
			continue
		}
		port := e.flagOfNode(node, component, "secure-port")
		if e.hasRole(node, inventory.Balancer) && e.text(port) == strconv.Itoa(inventory.HAProxyMetricsPort) {
			e.refuse(port, "port %d is already that of haproxy's metrics", inventory.HAProxyMetricsPort)
		}
		name, value := metricsFlag(component, address)
		if own := e.flagOfNode(node, component, name); own != nil {
			if _, open := inventory.ListensAt(e.text(own), address); !open && !closed[own] {
				closed[own] = true
				e.warn(own, "wins over services.metrics, so %s serves no metrics on the internal address", component.Name)
			}
			continue
		}
		e.service().Fill("kubeadm_patches", map[string]any{component.Key: []any{}}, reason)
		if patches := e.service("kubeadm_patches", component.Key); patches.Is(doc.List) {
			patch := map[string]any{"nodes": []string{e.text(node.Get("name"))}, "patch": map[string]any{name: value}}
			patches.Append(doc.New(patch, reason))
		}
	}
}

// metricsFlag keeps etcd's loopback listener, which kubeadm's probes call. The other components have one listener,
// and kubeadmconfig moves their probes with it.
func metricsFlag(component kubeadmconfig.Component, address netip.Addr) (name, value string) {
	if component.Name != "etcd" {
		return "bind-address", address.String()
	}
	loopback := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	if address.Is6() {
		loopback = netip.IPv6Loopback()
	}
	return "listen-metrics-urls", fmt.Sprintf("http://%s,http://%s",
		netip.AddrPortFrom(loopback, inventory.EtcdMetricsPort), netip.AddrPortFrom(address, inventory.EtcdMetricsPort))
}

// flagOfNode is checker.flagOn for a tree that is not decoded yet.
func (e *enricher) flagOfNode(node *doc.Node, component kubeadmconfig.Component, name string) *doc.Node {
	groups := append(e.texts(node.Get("roles")), e.text(node.Get("pool")))
	for _, patch := range slices.Backward(e.items(e.service("kubeadm_patches", component.Key))) {
		picked, named := e.texts(patch.Get("groups")), e.texts(patch.Get("nodes"))
		picks := len(picked)+len(named) == 0 || slices.Contains(named, e.text(node.Get("name"))) ||
			slices.ContainsFunc(picked, func(group string) bool { return slices.Contains(groups, group) })
		if value := patch.Get("patch", name); value != nil && picks {
			return value
		}
	}
	return e.extraArgs(component).Get(name)
}
