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
func kubeletSections(root *doc.Node) []*doc.Node {
	return root.Select("services.kubeadm_kubelet", "pools.*.services.kubeadm_kubelet",
		"services.kubeadm_patches.kubelet[].patch")
}

// pasted reports whether a section came from a whole file, whose every field the user need not mean.
func pasted(section *doc.Node) bool { return section.Get("kind").Typed() }

// upstreamSections returns the sections that are upstream's own files, each with its rule.
func upstreamSections(root *doc.Node) map[*doc.Node]schema.Rule {
	sections := map[*doc.Node]schema.Rule{}
	for _, key := range []string{"kubeadm", "kubeadm_kube-proxy"} {
		sections[root.Get("services", key)] = schemaRule("services", key)
	}
	for _, section := range kubeletSections(root) {
		sections[section] = schemaRule("services", "kubeadm_kubelet")
	}
	return sections
}

// field is a value in one of upstream's files.
type field struct {
	value, holder *doc.Node
	rule          schema.Rule
	// keys lead to the value from its section, with inList for an item.
	keys []string
}

const inList = "[]"

func (f field) name() string { return strings.Join(f.keys, ".") }

func (f field) unset() bool { return f.rule.Unset(f.value) }

func (f field) drop() { f.holder.Delete(f.keys[len(f.keys)-1]) }

// eachField visits the values in nested maps and lists of maps, each after those that it holds. The visit may drop it.
func eachField(n *doc.Node, rule schema.Rule, at []string, visit func(field)) {
	for _, item := range n.List() {
		eachField(item, rule.Item(), append(slices.Clip(at), inList), visit)
	}
	for key, value := range n.Fields() {
		keys := append(slices.Clip(at), key)
		eachField(value, rule.Key(key), keys, visit)
		visit(field{value, n, rule.Key(key), keys})
	}
}

// dropPastedUnset is dropUnset for one file's pasted sections, whose empty values take back nothing of another's.
func dropPastedUnset(root *doc.Node) {
	for section, rule := range upstreamSections(root) {
		if !pasted(section) {
			continue
		}
		eachField(section, rule, nil, func(f field) {
			if kind := f.rule.Kind(); f.unset() || f.value.Is(doc.Null) && (kind == doc.Map || kind == doc.List) {
				f.drop()
			}
		})
	}
}

// unmarkPasted takes kind from a pool's or a patch's section to which another file has given an empty value. That
// value is meant, and stays so when the merged inventory is printed and read again.
func unmarkPasted(root *doc.Node) {
	for _, section := range kubeletSections(root)[1:] {
		meant := false
		eachField(section, schemaRule("services", "kubeadm_kubelet"), nil, func(f field) { meant = meant || f.unset() })
		if meant {
			section.Delete("kind")
		}
	}
}

// dropUnset takes out what Kubernetes' tools print for a field that nobody has set, so that defaults apply to it.
func (e *enricher) dropUnset() {
	// In a pool or a patch, a zero can also take back what the nodes would otherwise get.
	ofKubeadm := kubeadmconfig.Cluster{}.KubeletDefaults()
	set, overriding := map[string]bool{}, map[*doc.Node]bool{}
	for i, section := range kubeletSections(e.root) {
		overriding[section] = i > 0
		eachField(section, schemaRule("services", "kubeadm_kubelet"), nil, func(f field) {
			if !slices.Contains(f.keys, inList) && (!f.unset() || overlay.Get[any](ofKubeadm, f.keys...) != nil) {
				set[f.name()] = true
			}
		})
	}
	for section, rule := range upstreamSections(e.root) {
		eachField(section, rule, nil, func(f field) {
			overrides := overriding[section] && f.value.IsScalar() && !f.value.Is(doc.Null) && set[f.name()]
			if f.unset() && !overrides || e.options.blank[f.value.Path()] {
				f.drop()
			}
		})
	}
}

// refusedBlanks returns the paths of upstream's fields that cannot be empty, and whose templates render as nothing.
// Most of kubeadm's stay refused: an empty variable must not choose a cluster's version, subnets or registry.
func (e *enricher) refusedBlanks() map[string]bool {
	optional := []string{
		"certificateValidityPeriod", "caCertificateValidityPeriod", "timeoutForControlPlane", "pathType", "readOnly",
	}
	paths := map[string]bool{}
	for section, rule := range upstreamSections(e.root) {
		eachField(section, rule, nil, func(f field) {
			if e.refused[f.value] && e.rendersBlank(f.value) &&
				(section != e.service("kubeadm") || slices.Contains(optional, f.value.Key)) {
				paths[f.value.Path()] = true
			}
		})
	}
	return paths
}
