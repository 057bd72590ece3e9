package enrichment

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
)

const apiPort = 6443

func (e *enricher) vips() []*doc.Node { return e.items(e.root.Get("vrrp_ips")) }

func digest(length int, parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:])[:length]
}

func (e *enricher) fillVIPs() {
	balancers := []any{}
	for _, node := range e.nodes() {
		if e.hasRole(node, inventory.Balancer) {
			balancers = append(balancers, map[string]any{"name": e.text(node.Get("name"))})
		}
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
		routerID := int(ip.As16()[15])
		if routerID == 0 {
			routerID = 255
		}
		vip.Fill("id", digest(10, ip.String()), "default: derived from the address")
		vip.Fill("router_id", routerID, "default: the address's last byte")
		if vip.Get("password") == nil {
			vip.Fill("password", digest(8, e.text(e.root.Get("cluster_name")), ip.String()), "default: derived from the cluster's name and the address")
			vip.Get("password").Secret = true
		}
	}
}

// fillControlPlain picks the cluster's addresses: from a node marked control_endpoint, else a VIP so marked, else the first
// VIP, balancer or control plane that has one.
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
		if suits && len(vip.Get("hosts").List()) > 0 && e.text(vip.Get("params", "maintenance-type")) != "not bind" {
			offer(vip, "ip", "floating_ip")
		}
	}
	for _, role := range []inventory.Role{inventory.Balancer, inventory.ControlPlane} {
		for _, node := range e.nodes() {
			if e.hasRole(node, role) {
				offer(node, "internal_address", "address")
			}
		}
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
	if external := e.text(e.root.Get("control_plain", "external")); external != "" { // what leaves it empty has its own message
		e.root.Fill("public_cluster_ip", external, "default: control_plain.external")
	}
}

func (e *enricher) fillEndpoint() {
	e.service("kubeadm").Fill("controlPlaneEndpoint", fmt.Sprintf("%s:%d", e.text(e.root.Get("cluster_name")), apiPort), "default: cluster_name and the API's port")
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
	for _, node := range e.nodes() {
		if e.hasRole(node, inventory.Balancer, inventory.ControlPlane) {
			sources = append(sources, node.Get("name"), node.Get("internal_address"), node.Get("secondary_address"), node.Get("address"))
		}
	}
	for _, vip := range e.vips() {
		sources = append(sources, vip.Get("ip"), vip.Get("floating_ip"))
	}
	plain := e.root.Get("control_plain")
	listed := map[string]bool{"": true}
	for _, name := range e.texts(sans) {
		listed[name] = true
	}
	for _, source := range slices.Concat(sources, []*doc.Node{plain.Get("internal"), plain.Get("external"), e.root.Get("public_cluster_ip"), e.root.Get("cluster_name")}) {
		// An underscore is at home in an SSH alias, but kubeadm refuses it in a certificate.
		if name := strings.ToLower(e.text(source)); !listed[name] && !strings.Contains(name, "_") {
			listed[name] = true
			sans.Append(doc.New(name, "computed from "+source.Path()))
		}
	}
}
