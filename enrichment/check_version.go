package enrichment

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/layout"
	"installer/schema"
)

// checkVersion refuses what the Kubernetes version does not know, or leaves it out if an upgrade only passes
// that version, and for a backup or a restore.
func (e *enricher) checkVersion() {
	minor := e.version.Minor
	if minor == 0 {
		return
	}
	e.checkSupport()
	e.checkGates()
	if minor < catalog.FirstV1beta4() {
		e.checkV1beta3(e.service("kubeadm"), schemaRule("services", "kubeadm"))
	}
	etcd := e.service("kubeadm", "etcd", "local")
	if misfit := catalog.EtcdMisfit(minor, etcd.Get("imageTag").String()); misfit != "" {
		e.unknownHere(etcd, "imageTag", "%s", misfit)
	}
	external, first := e.service("kubeadm", "etcd", "external"), catalog.FirstWith("httpEndpoints")
	if external.Get("httpEndpoints") != nil && minor < first {
		e.unknownHere(external, "httpEndpoints", "kubeadm has this field from %s", first)
	}
	e.checkComponentFlags()
	for _, gates := range e.root.Select("services.kubeadm_kubelet|kubeadm_kube-proxy.featureGates",
		"services.kubeadm_patches.kubelet[].patch.featureGates", "pools.*.services.kubeadm_kubelet.featureGates") {
		for _, name := range gates.Keys() {
			if why := catalog.GateRefusal(minor, name, fmt.Sprint(gates.Get(name).Value())); why != "" {
				e.unknownHere(gates, name, "the %s", why)
			} else {
				e.checkGateName(gates.Get(name), name)
			}
		}
	}
	for _, section := range kubeletSections(e.root) {
		e.checkSwapBehavior(section.Get("memorySwap"))
	}
	kubeadm := e.service("kubeadm")
	if algorithm := kubeadm.Get("encryptionAlgorithm").String(); minor < catalog.FirstWith(algorithm) {
		e.unknownHere(kubeadm, "encryptionAlgorithm", "kubeadm has %s from %s", algorithm, catalog.FirstWith(algorithm))
	}
	proxy := e.service("kubeadm_kube-proxy")
	mode, gate := proxy.Get("mode").String(), proxy.Get("featureGates", "NFTablesProxyMode")
	if since := catalog.FirstWith(mode); minor < since && !e.flag(gate) {
		e.unknownHere(proxy, "mode", "without its feature gate NFTablesProxyMode, kube-proxy has %s from %s", mode, since)
	}
	if proxy.Get("mode").String() == "nftables" && gate.Value() == false {
		e.refuse(gate, "kube-proxy does not start in mode nftables with this gate off")
	}
	e.checkPinnedSources()
}

// checkGateName only warns, since a release that is newer than the catalog can have more gates.
func (e *enricher) checkGateName(n *doc.Node, name string) {
	known, first := catalog.ComponentGates(e.version.Minor), catalog.ComponentGateComes(name)
	switch {
	case slices.Contains(known, name) || catalog.GateRefusal(e.version.Minor, name, "") != "":
	case first == 0:
		e.warn(n, "no Kubernetes that this installer knows has the feature gate %.80q, "+
			"and a component does not start with a gate that it lacks%s", name, diag.Suggest(name, known))
	case !e.options.Passing && !e.provisional():
		e.warn(n, "Kubernetes has the feature gate %s from %s, and the version is %s, "+
			"so the component would not start", name, first, e.version)
	}
}

// checkSupport warns of a minor that gets no more fixes.
func (e *enricher) checkSupport() {
	release := catalog.Of(e.version.Minor)
	if !release.Ended(e.options.Today) {
		return
	}
	advice := "a newer installer knows the supported versions"
	supported := func(minor catalog.Minor) bool { return !catalog.Of(minor).Ended(e.options.Today) }
	if i := slices.IndexFunc(catalog.Minors(), supported); i >= 0 {
		advice = fmt.Sprintf("the oldest supported version is %s", catalog.Minors()[i])
	}
	e.warn(e.service("kubeadm", "kubernetesVersion"), "Kubernetes %s gets no more fixes, as its support ended on %s; %s",
		release.Minor, release.Ends, advice)
}

func (e *enricher) unknownHere(holder *doc.Node, key, format string, args ...any) {
	if e.leavesOut(holder.Get(key), true, fmt.Sprintf(format, args...), "remove it") {
		holder.Delete(key)
	}
}

// leavesOut deals with a value that the version cannot take, and reports whether the run goes on without it.
func (e *enricher) leavesOut(n *doc.Node, atKey bool, why, fix string) bool {
	passing := e.options.Passing || e.provisional()
	if !passing && !e.refused[n] {
		if e.defaulted {
			fix += ", or set kubernetesVersion if the cluster runs another than the default"
		}
		message := fmt.Sprintf("%s, and the version is %s; %s", why, e.version, fix)
		e.report(schema.Problem{Node: n, AtKey: atKey, Message: message, Warning: e.options.Rescue})
	}
	return passing || e.options.Rescue
}

func (e *enricher) checkGates() {
	gates := e.service("kubeadm", "featureGates")
	for _, name := range gates.Keys() {
		if first, last := catalog.GateSpan(name); first != 0 && e.version.Minor < first {
			e.unknownHere(gates, name, "kubeadm knows this gate from %s", first)
		} else if first != 0 && e.version.Minor > last {
			e.unknownHere(gates, name, "kubeadm removed this gate in %s", last+1)
		}
	}
	for _, gate := range catalog.Gates(e.version.Minor) {
		if value := gates.Get(gate.Name); gate.Locked && value.Value() == false {
			effect := "may have"
			if gate.Name == catalog.KubeletLocalMode {
				effect = "has"
			}
			e.warn(value, "the gate is locked on in Kubernetes %s, so false %s no effect", e.version.Minor, effect)
		}
	}
}

func (e *enricher) checkV1beta3(n *doc.Node, rule schema.Rule) {
	for _, key := range n.Keys() {
		if rule.Key(key).NeedsV1beta4() {
			e.unknownHere(n, key, "kubeadm has this field from %s", catalog.FirstV1beta4())
		} else {
			e.checkV1beta3(n.Get(key), rule.Key(key))
		}
	}
}

var versionInURL = regexp.MustCompile(`v1\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?`)

// checkPinnedSources warns of a binary whose URL stays behind when the version moves.
func (e *enricher) checkPinnedSources() {
	for _, program := range layout.Programs() {
		source := e.service("thirdparties", program, "source")
		named := versionInURL.FindString(source.String())
		if source.Typed() && named != "" && !strings.Contains(source.Text, e.version.String()) {
			e.warn(source, "names %s, but the version is %s; "+
				"write {{ services.kubeadm.kubernetesVersion }} in the URL so that it follows", named, e.version)
		}
	}
}
