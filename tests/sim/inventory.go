package sim

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// The mirror's name is only ever given to simulated programs.
const settings = `cluster_name: sim.invalid
node_defaults: {username: admin, keyfile: id_ed25519, known_hosts: known_hosts}
registry: {endpoints: ["http://mirror.invalid:5000"], mirror_registry: "mirror.invalid:5000"}
downloads: {kubernetes: "http://mirror.invalid/release"}
plugins: {routed: {install: true}}
services:%s
  thirdparties:
    /usr/bin/crictl.tar.gz: {source: "http://mirror.invalid/crictl.tar.gz"}
  kubeadm:
    kubernetesVersion: %s
`

// Names returns the names of some balancers, control planes and workers.
func Names(balancers, planes, workers int) (names []string) {
	for i, prefix := range []string{"lb", "cp", "w"} {
		for number := range []int{balancers, planes, workers}[i] {
			names = append(names, fmt.Sprint(prefix, number+1))
		}
	}
	return names
}

// Inventory returns a cluster.yaml of all hosts but some. It ends in services.kubeadm, so that more can be appended there.
func (w *World) Inventory(version string, without ...string) string {
	defer w.lock()()
	var text strings.Builder
	if w.named["lb2"] != nil {
		text.WriteString("vrrp_ips: [10.11.255.250]\n")
	}
	text.WriteString("nodes:\n")
	for i, h := range w.hosts {
		role := map[string]string{"lb": "balancer", "cp": "control-plane", "w": "worker"}[strings.TrimRight(h.name, "0123456789")]
		if !slices.Contains(without, h.name) {
			fmt.Fprintf(&text, "- {name: %s, internal_address: %s, connect_to: 127.0.0.1, connection_port: %d, roles: [%s]}\n",
				h.name, h.address, cmp.Or(h.port, i+1), role)
		}
	}
	mode := map[bool]string{true: "\n  loadbalancer: {mode: node-local}"}[w.local]
	return text.String() + fmt.Sprintf(settings, mode, version)
}

// UseNodeLocal gives later inventories the mode node-local, and has audits expect a haproxy on every node.
func (w *World) UseNodeLocal() {
	defer w.lock()()
	w.local = true
}
