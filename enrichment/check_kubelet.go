package enrichment

import (
	"cmp"
	"crypto/tls"
	"maps"
	"slices"
	"strconv"
	"strings"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
)

// checkKubelets finds values that have the right form, and with which a kubelet does not start.
func (c checker) checkKubelets() {
	for _, section := range kubeletSections(c.root) {
		for _, suite := range section.Get("tlsCipherSuites").List() {
			c.checkCipherSuite("the kubelet", suite, suite.Text)
		}
		for _, threshold := range section.Select("evictionHard|evictionSoft.*") {
			number, isShare := strings.CutSuffix(threshold.Text, "%")
			if percent, _ := strconv.ParseFloat(number, 64); isShare && percent > 100 {
				c.refuseUnlessRescue(threshold, "must be at most 100%%, not %s", threshold.Shown())
			}
		}
	}
	c.checkImageGC()
}

// cipherSuites returns Go's names, and the two older ones that Kubernetes and etcd still take.
func cipherSuites() []string {
	names := []string{"TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305", "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305"}
	for _, suite := range slices.Concat(tls.CipherSuites(), tls.InsecureCipherSuites()) {
		names = append(names, suite.Name)
	}
	return names
}

// checkCipherSuite judges a name that is the value, or one item in it.
func (e *enricher) checkCipherSuite(program string, n *doc.Node, name string) {
	if known := cipherSuites(); !slices.Contains(known, name) {
		e.refuseUnlessRescue(n, "%s has no cipher suite %.80q, and would not start%s", program, name,
			cmp.Or(diag.Suggest(name, known), "; use IANA's names, such as TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256"))
	}
}

// checkImageGC compares the two thresholds as each node gets them. A worker stands for a pool's later nodes.
func (c checker) checkImageGC() {
	const low, high, usualLow, usualHigh = "imageGCLowThresholdPercent", "imageGCHighThresholdPercent", 80, 85
	nodes := slices.Clone(c.cluster.Nodes)
	for _, pool := range slices.Sorted(maps.Keys(c.cluster.Pools)) {
		nodes = append(nodes, inventory.Node{Pool: pool, Roles: []inventory.Role{inventory.Worker}})
	}
	seen := map[[2]*doc.Node]bool{}
	for _, node := range nodes {
		if !node.Is(inventory.ControlPlane) && !node.Is(inventory.Worker) {
			continue
		}
		from, to := c.kubeletField(node, low), c.kubeletField(node, high)
		if seen[[2]*doc.Node{from, to}] || c.refused[from] || c.refused[to] {
			continue
		}
		seen[[2]*doc.Node{from, to}] = true
		lower, upper := usualLow, usualHigh
		from.Decode(&lower)
		to.Decode(&upper)
		if lower >= upper {
			c.refuseUnlessRescue(cmp.Or(from, to), "the kubelet starts only if %s is below %s, and they are %d and %d "+
				"(the defaults are %d and %d)", low, high, lower, upper, usualLow, usualHigh)
		}
	}
}

// kubeletField returns the value that counts on a node: that of its last patch, of its pool, or the cluster's.
func (c checker) kubeletField(node inventory.Node, key string) *doc.Node {
	value := cmp.Or(c.root.Get("pools", node.Pool, "services", "kubeadm_kubelet", key), c.service("kubeadm_kubelet", key))
	for i, patch := range c.cluster.Services.KubeadmPatches["kubelet"] {
		if own := c.service("kubeadm_patches", "kubelet").Item(i).Get("patch", key); own != nil && patch.Picks(node) {
			value = own
		}
	}
	return value
}

// checkSwapBehavior refuses a value that the version's kubelet does not have.
func (e *enricher) checkSwapBehavior(swap *doc.Node) {
	const key = "swapBehavior"
	value := swap.Get(key).String()
	if first := catalog.FirstWith(value); e.version.Minor < first {
		e.unknownHere(swap, key, "the kubelet has %s from %s", value, first)
	} else if gone := catalog.FirstWithout(value); gone != 0 && e.version.Minor >= gone {
		e.unknownHere(swap, key, "the kubelet lost %s in %s, where only LimitedSwap lets pods swap", value, gone)
	}
}
