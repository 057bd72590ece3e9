package capi

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/policy"
	"installer/schema"
)

// carried lists the keys that the objects express, or that only say how to read the file and reach its hosts.
// They stand at the top of the file or of a pool.
func carried() []string {
	return []string{
		"cluster_name", "values", "nodes", "node_defaults", "gateway_nodes", "cloud_provider", "files", "patches",
		"rollout.max_unavailable", "rollout.drain_timeout", "pools", "labels", "taints", "annotations",
		"hooks.pre_kubeadm", "hooks.post_kubeadm", "services.kubeadm", "services.kubeadm_kubelet",
		"services.kubeadm_kube-proxy", "services.kubeadm_patches", "services.kubeadm_flags",
		"services.sysctl", "services.modprobe", "services.audit.cluster_policy", "services.encryption_at_rest",
		"rbac.pss.pod-security", "rbac.pss.defaults", "rbac.pss.exemptions",
	}
}

// noteLeftOut names what the user has asked for and the objects do not say.
func (e *exporter) noteLeftOut() {
	inv := e.inventory
	e.note("not exported: the nodes' names and addresses, their containerd and Kubernetes programs, " +
		"and the pod network; they come from the provider, its image and your add-ons")
	if slices.ContainsFunc(inv.Nodes, inv.HasHAProxy) {
		e.note("not exported: the balancers")
	}
	leftOut := e.typedAndLeftOut("", "", schema.Root())
	for _, name := range slices.Sorted(maps.Keys(inv.Pools)) {
		leftOut = append(leftOut, e.typedAndLeftOut("pools."+name+".", "", schema.Root().Key("pools").Key(name))...)
	}
	for _, key := range leftOut {
		e.note("not exported: %s", key)
	}
	kept := slices.Concat(kubeadmconfig.SkippedPhases(inv, catalog.Init), kubeadmconfig.SkippedPhases(inv, catalog.Join))
	for _, phase := range inv.Services.KubeadmFlags.SkipPhases {
		if !slices.Contains(kept, phase) {
			e.note("not exported: the skipped phase %s, which neither kubeadm init nor join has in %s", phase, inv.Version.Minor)
		}
	}
	repository := overlay.Get[string](inv.Services.Kubeadm, "imageRepository")
	if repository != "" && inv.SetByUser["registry"] {
		e.note("images still come from %s: the machines' containerd needs its mirrors, login and CA", repository)
	}
	if slices.ContainsFunc(inv.PodSubnets(), func(subnet netip.Prefix) bool { return subnet.Addr().Is6() }) {
		e.note("not exported: the kubelets' --node-ip; " +
			"without it or a cloud provider, a Node has one address, and prefers IPv4")
	}
	if inv.ExternalEtcd() != nil {
		e.note("the external etcd needs the Secrets %[1]s-etcd (tls.crt: its CA) "+
			"and %[1]s-apiserver-etcd-client (tls.crt and tls.key)", e.Name)
	}
}

// typedAndLeftOut goes by the schema, so that a key which the export has never heard of is named too.
func (e *exporter) typedAndLeftOut(top, parent string, rule schema.Rule) []string {
	var paths []string
	for _, key := range rule.Keys() {
		switch dotted := doc.JoinPath(parent, key); {
		case !e.inventory.SetByUser[top+dotted] || slices.Contains(carried(), dotted):
		case slices.ContainsFunc(carried(), func(inner string) bool { return strings.HasPrefix(inner, dotted+".") }):
			paths = append(paths, e.typedAndLeftOut(top, dotted, rule.Key(key))...)
		default:
			paths = append(paths, top+dotted)
		}
	}
	return paths
}

// noteUnplaced finds the files that a component's flags name and that nothing provides.
func (e *exporter) noteUnplaced(p pool, files []file) {
	placed := p.inventory.PathsOf(p.nodes[0])
	for _, f := range files {
		placed = append(placed, f.Path)
	}
	config := kubeadmconfig.Cluster{Document: e.inventory.Services.Kubeadm}
	for _, component := range kubeadmconfig.Components() {
		flags := overlay.Merge(config.Flags(component), nil, kubeadmconfig.NodeFlags(p.inventory, p.node, component))
		volumes := overlay.Get[[]any](config.Document, append(component.Path, "extraVolumes")...)
		for _, name := range slices.Sorted(maps.Keys(flags)) {
			var named []string
			for _, value := range kubeadmconfig.FlagValues(flags[name]) {
				named = append(named, kubeadmconfig.PathsIn(name, value)...)
			}
			for _, inside := range named {
				// kubeadm's own volumes, such as /etc/ssl/certs, have the same path on the host.
				onHost := cmp.Or(policy.Locate(volumes, inside), inside)
				if !kubeadmconfig.Writes(name) && !slices.Contains(placed, onHost) {
					e.note("%s --%s names %s, which is not under files; unless kubeadm makes it, it must be in the machines' image",
						component.Name, name, onHost)
				}
			}
		}
	}
}
