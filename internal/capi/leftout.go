package capi

import (
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/schema"
)

// carried lists the keys that the objects express, or that only say how to read the file and reach its hosts.
func carried() []string {
	return []string{
		"cluster_name", "values", "nodes", "node_defaults", "gateway_nodes", "cloud_provider", "rollout", "files", "hooks", "patches",
		"services.kubeadm", "services.kubeadm_kubelet", "services.kubeadm_kube-proxy", "services.kubeadm_patches", "services.kubeadm_flags",
		"services.sysctl", "services.modprobe", "services.audit.cluster_policy", "services.encryption_at_rest", "rbac.pss",
	}
}

// noteLeftOut names what the user has asked for and the objects do not say.
func (e *exporter) noteLeftOut() {
	inv := e.inventory
	e.note("not exported: the nodes' names and addresses, their containerd and Kubernetes programs, and the pod network; they come from the provider, its image and your add-ons")
	if slices.ContainsFunc(inv.Nodes, func(node inventory.Node) bool { return node.Is(inventory.Balancer) }) {
		e.note("not exported: the balancers")
	}
	for _, key := range e.typedAndLeftOut("", schema.Root()) {
		e.note("not exported: %s", key)
	}
	kept := slices.Concat(kubeadmconfig.SkippedPhases(inv, catalog.Init), kubeadmconfig.SkippedPhases(inv, catalog.Join))
	for _, phase := range inv.Services.KubeadmFlags.SkipPhases {
		if !slices.Contains(kept, phase) {
			e.note("not exported: the skipped phase %s, which neither kubeadm init nor join has in %s", phase, inv.Version.Minor)
		}
	}
	if inv.ExternalEtcd() != nil {
		e.note("the external etcd needs the Secrets %[1]s-etcd (tls.crt: its CA) and %[1]s-apiserver-etcd-client (tls.crt and tls.key)", e.Name)
	}
}

// typedAndLeftOut goes by the schema, so that a key which the export has never heard of is named too.
func (e *exporter) typedAndLeftOut(parent string, rule schema.Rule) []string {
	var paths []string
	for _, key := range rule.Keys() {
		switch path := doc.JoinPath(parent, key); {
		case !e.inventory.Typed[path] || slices.Contains(carried(), path):
		case slices.ContainsFunc(carried(), func(inner string) bool { return strings.HasPrefix(inner, path+".") }):
			paths = append(paths, e.typedAndLeftOut(path, rule.Key(key))...)
		default:
			paths = append(paths, path)
		}
	}
	return paths
}
