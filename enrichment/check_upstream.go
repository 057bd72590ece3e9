package enrichment

import (
	"net/netip"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/schema"
)

// findUnlikelyTexts returns upstream's text fields that hold a bare number or boolean, which kubeadm would refuse.
// It must run before shaping makes text of them.
func (e *enricher) findUnlikelyTexts() (found []*doc.Node) {
	numeric := []string{
		"kubernetesVersion", "imageTag", "showHiddenMetricsForVersion", "reservedSystemCPUs", "containerLogMaxSize",
		"portRange", "providerID",
	}
	blank := doc.New("", "")
	for section, rule := range upstreamSections(e.root) {
		eachField(section, rule, nil, func(f field) {
			n := f.value
			number := n.Is(doc.Int) || n.Is(doc.Float)
			if (n.Is(doc.Bool) || number && !slices.Contains(numeric, n.Key)) && f.rule.Unset(blank) {
				found = append(found, n)
			}
		})
	}
	return found
}

// checkUpstreamFields warns of fields that fit another cluster or only one node, or are hardly what was meant.
func (e *enricher) checkUpstreamFields() {
	for _, n := range e.unlikelyTexts {
		e.warn(n, "expected text, found %s; if that is the text, put it in quotes", n.Shown())
	}
	e.checkFieldVersions()
	networking := e.service("kubeadm", "networking")
	for _, section := range kubeletSections(e.root) {
		e.checkClusterDNS(section.Get("clusterDNS"), networking.Get("serviceSubnet"))
		e.checkFollows(section.Get("clusterDomain"), networking.Get("dnsDomain"))
	}
	kubelet, proxy := e.service("kubeadm_kubelet"), e.service("kubeadm_kube-proxy")
	e.checkFollows(proxy.Get("clusterCIDR"), networking.Get("podSubnet"))
	e.warn(proxy.Get("hostnameOverride"), "has no effect, since kubeadm gives each kube-proxy its node's name; remove it")
	if len(e.withRole(inventory.ControlPlane, inventory.Worker)) > 1 {
		e.warn(kubelet.Get("providerID"), "names one machine, but all nodes would get it; "+
			"move it to an item of services.kubeadm_patches.kubelet")
	}
	file := kubelet.Get("resolvConf")
	if pasted(kubelet) && (file.String() == kubeadmconfig.ResolvedConf || file.String() == "/etc/resolv.conf") {
		e.warn(file, "the right file depends on whether a host runs systemd-resolved; "+
			"remove this field, and each node gets its own")
	}
}

// checkFieldVersions only warns, since the kubelet and kube-proxy pass over a field that they do not know.
func (e *enricher) checkFieldVersions() {
	if e.version.Minor == 0 || e.options.Passing || e.provisional() {
		return
	}
	for _, section := range kubeletSections(e.root) {
		e.checkFieldSpans("the kubelet", section, schemaRule("services", "kubeadm_kubelet"))
	}
	e.checkFieldSpans("kube-proxy", e.service("kubeadm_kube-proxy"), schemaRule("services", "kubeadm_kube-proxy"))
}

func (e *enricher) checkFieldSpans(program string, n *doc.Node, rule schema.Rule) {
	const rest = "and the version is %s, so it has no effect"
	switch first, last := rule.Minors(); {
	case e.version.Minor < first:
		e.warn(n, "%s has this field from %s, "+rest, program, first, e.version)
	case last != 0 && e.version.Minor > last:
		e.warn(n, "%s lost this field in %s, "+rest, program, last+1, e.version)
	default:
		for _, item := range n.List() {
			e.checkFieldSpans(program, item, rule.Item())
		}
		for key, value := range n.Fields() {
			e.checkFieldSpans(program, value, rule.Key(key))
		}
	}
}

// checkFollows warns of a field that kubeadm would have copied from another, and that differs from it.
func (e *enricher) checkFollows(n, source *doc.Node) {
	parts := func(n *doc.Node) []string {
		return slices.Sorted(slices.Values(strings.Split(strings.TrimSuffix(n.String(), "."), ",")))
	}
	if n.String() != "" && source != nil && !e.invalid[source] && !slices.Equal(parts(n), parts(source)) {
		e.warn(n, "differs from %s, which is %s; remove this field so that it follows", source.Path(), source.Shown())
	}
}

// checkClusterDNS allows a link-local address, at which a cache on each node would listen.
func (e *enricher) checkClusterDNS(servers, subnets *doc.Node) {
	var prefixes []netip.Prefix
	for text := range strings.SplitSeq(subnets.String(), ",") {
		prefix, err := netip.ParsePrefix(text)
		if err != nil { // checkSubnets says so
			return
		}
		prefixes = append(prefixes, prefix)
	}
	for _, server := range servers.List() {
		address := e.address(server)
		switch inside := func(prefix netip.Prefix) bool { return prefix.Contains(address) }; {
		case !address.IsValid():
			e.warn(server, "%.80q is not an IP address, so the kubelet passes over it", server.Shown())
		case !address.IsLinkLocalUnicast() && !slices.ContainsFunc(prefixes, inside):
			e.warn(server, "%s is outside the service subnet %s, so pods would not reach CoreDNS there; "+
				"remove clusterDNS so that it follows, or set %s", server.Shown(), subnets.Shown(), subnets.Path())
		}
	}
}

// passOver lets a backup or a restore go on without one of upstream's fields, which earlier releases did not judge.
func (e *enricher) passOver(problem schema.Problem) {
	problem.Warning, problem.Message = true, problem.Message+"; this run goes on without it"
	e.report(problem)
	n := problem.Node
	for n.Parent.Is(doc.List) {
		n = n.Parent
	}
	n.Parent.Delete(n.Key)
}
