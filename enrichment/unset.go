package enrichment

import (
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/schema"
)

// kubeletSections returns the KubeletConfiguration that all nodes share, and then those of pools and patches.
func (e *enricher) kubeletSections() []*doc.Node {
	return e.root.Select("services.kubeadm_kubelet", "pools.*.services.kubeadm_kubelet",
		"services.kubeadm_patches.kubelet[].patch")
}

// pasted reports whether a section came from a whole file, whose every field the user need not mean.
func pasted(section *doc.Node) bool { return section.Get("kind").Typed() }

// upstreamSections returns the sections that are upstream's own files, each with its rule.
func (e *enricher) upstreamSections() map[*doc.Node]schema.Rule {
	sections := map[*doc.Node]schema.Rule{}
	for _, key := range []string{"kubeadm", "kubeadm_kube-proxy"} {
		sections[e.service(key)] = schemaRule("services", key)
	}
	for _, section := range e.kubeletSections() {
		sections[section] = schemaRule("services", "kubeadm_kubelet")
	}
	return sections
}

// eachField visits the values in nested maps, each after those that it holds. The visit may delete its value.
func eachField(n *doc.Node, rule schema.Rule, at []string, visit func(*doc.Node, schema.Rule, []string)) {
	for key, value := range n.Fields() {
		keys := append(slices.Clip(at), key)
		eachField(value, rule.Key(key), keys, visit)
		visit(value, rule.Key(key), keys)
	}
}

// dropUnset takes out what Kubernetes' tools print for a field that nobody has set, so that defaults apply to it.
func (e *enricher) dropUnset() {
	// In a pool or a patch, a zero can also take back what the nodes would otherwise get.
	kubelets, ofKubeadm := e.kubeletSections(), kubeadmconfig.Cluster{}.KubeletDefaults()
	set, overriding := map[string]bool{}, map[*doc.Node]bool{}
	for i, section := range kubelets {
		overriding[section] = i > 0 && !pasted(section)
		eachField(section, schemaRule("services", "kubeadm_kubelet"), nil, func(n *doc.Node, r schema.Rule, keys []string) {
			if !r.Unset(n) || overlay.Get[any](ofKubeadm, keys...) != nil {
				set[strings.Join(keys, ".")] = true
			}
		})
	}
	for section, rule := range e.upstreamSections() {
		eachField(section, rule, nil, func(n *doc.Node, rule schema.Rule, keys []string) {
			overrides := overriding[section] && n.IsScalar() && !n.Is(doc.Null) && set[strings.Join(keys, ".")]
			if rule.Unset(n) && !overrides {
				section.Get(keys[:len(keys)-1]...).Delete(keys[len(keys)-1])
			}
		})
	}
}
