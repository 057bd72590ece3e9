package importer

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/doc"
	"installer/internal/overlay"
)

const (
	rolePrefix  = "node-role.kubernetes.io/"
	workerLabel = rolePrefix + "worker"
)

var (
	// automaticLabel matches those that Kubernetes, kubeadm, a network, a driver or another installer sets by itself.
	automaticLabel = regexp.MustCompile(`^((beta\.)?kubernetes\.io/(arch|os|hostname|instance-type)$|` +
		`node-role\.kubernetes\.io/(control-plane|master)$|node\.kubernetes\.io/(exclude-from-external-load-balancers|` +
		`instance-type|windows-build)$|[^/]*(feature\.node\.kubernetes\.io|projectcalico\.org|cilium\.io|kube-ovn|` +
		`kubeone\.io|machine-controller|k8c\.io|cluster\.x-k8s\.io|kubevirt\.io|csi[.-][^/]*|\.csi)/|` +
		`nvidia\.com/(cuda|gfd|gpu[.-]|mig\.|mps\.|vgpu\.))`)
	// cloudLabel matches those that a cloud's controller sets on a Node with a provider's ID.
	cloudLabel = regexp.MustCompile(`^(topology|failure-domain\.beta)\.(kubernetes\.io|k8s\.aws)/`)
	// automaticTaint matches those that come and go with a node's state, or follow from its roles.
	automaticTaint = regexp.MustCompile(`^(node\.(cloudprovider\.)?kubernetes\.io/|node\.cilium\.io/|installer/|` +
		`node-role\.kubernetes\.io/control-plane$|\w+ClusterAutoscaler$|[^/]*csi[^/]*/agent-not-ready$)`)
)

func takesPods(node *corev1.Node) bool {
	return !slices.ContainsFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
		return taint.Key == rolePrefix+"control-plane" && taint.Effect == corev1.TaintEffectNoSchedule
	})
}

func labelsOf(node *corev1.Node) overlay.Document {
	labels := overlay.Document{}
	for key, value := range node.Labels {
		fromCloud := node.Spec.ProviderID != "" && cloudLabel.MatchString(key)
		if !automaticLabel.MatchString(key) && !fromCloud && (key != workerLabel || value != "worker") {
			labels[key] = value
		}
	}
	return labels
}

func taintsOf(node *corev1.Node) (taints []any) {
	var texts []string
	for _, taint := range node.Spec.Taints {
		if !automaticTaint.MatchString(taint.Key) {
			texts = append(texts, taint.ToString())
		}
	}
	for _, text := range slices.Sorted(slices.Values(texts)) {
		taints = append(taints, text)
	}
	return taints
}

// secondaryAddress returns a Node's internal address of the other IP family.
func secondaryAddress(m *machine) string {
	if m.object != nil {
		for _, address := range m.object.Status.Addresses {
			ip, err := netip.ParseAddr(address.Address)
			if err == nil && address.Type == corev1.NodeInternalIP && ip.Is4() != m.InternalAddress.Is4() {
				return address.Address
			}
		}
	}
	return ""
}

// alike is the nodes that have the same settings and taints.
type alike struct {
	items    []*doc.Node
	labels   []overlay.Document
	taints   []any
	services *doc.Node
}

// describePools makes a pool of the nodes that are alike. One node needs none for its labels and taints alone.
func (s *survey) describePools(items map[*machine]*doc.Node, kubelets []overlay.Document, runtimes []runtime) {
	var groups []*alike
	byKey := map[string]*alike{}
	for i, m := range s.nodes() {
		services, labels, taints := literal(map[string]any{}), labelsOf(m.object), taintsOf(m.object)
		put(services, kubelets[i], "kubeadm_kubelet")
		runtimes[i].put(services)
		settings, _ := services.JSON() // it holds only what was parsed
		key := fmt.Sprint(string(settings), taints)
		if len(services.Keys())+len(taints) == 0 {
			key = overlay.Text(labels)
		}
		if byKey[key] == nil {
			byKey[key] = &alike{taints: taints, services: services}
			groups = append(groups, byKey[key])
		}
		byKey[key].items, byKey[key].labels = append(byKey[key].items, items[m]), append(byKey[key].labels, labels)
	}
	for _, group := range groups {
		pooled := len(group.services.Keys()) > 0 || len(group.items) > 1 && len(group.taints)+len(group.labels[0]) > 0
		if pooled {
			labels := takeShared(group.labels)
			name := s.poolName(labels)
			put(s.root, labels, "pools", name, "labels")
			put(s.root, group.taints, "pools", name, "taints")
			put(s.root, group.services, "pools", name, "services")
			for _, item := range group.items {
				put(item, name, "pool")
			}
		}
		for i, item := range group.items {
			if put(item, group.labels[i], "labels"); !pooled {
				put(item, group.taints, "taints")
			}
		}
	}
}

var goodPoolName = regexp.MustCompile(`^[a-z]([a-z0-9-]*[a-z0-9])?$`)

// poolName is the role that the nodes' labels give them, or else a number.
func (s *survey) poolName(labels overlay.Document) string {
	pools := s.root.Get("pools")
	for _, key := range literal(labels).Keys() {
		role, isRole := strings.CutPrefix(key, rolePrefix)
		if isRole && goodPoolName.MatchString(role) && pools.Get(role) == nil &&
			!slices.Contains([]string{"worker", "balancer", "node", "all"}, role) {
			return role
		}
	}
	return fmt.Sprint("pool-", len(pools.Keys())+1)
}
