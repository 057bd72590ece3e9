package enrichment

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/schema"
)

// checkVersion refuses what the Kubernetes version does not know, or leaves it out if an upgrade only passes that version.
func (e *enricher) checkVersion() {
	minor := e.version.Minor
	if minor == 0 {
		return
	}
	e.checkGates()
	if minor < catalog.FirstV1beta4() {
		e.checkV1beta3(e.service("kubeadm"), schemaRule("services", "kubeadm"))
	}
	for _, target := range components() {
		e.checkFlags(target, e.extraArgs(target))
		for _, patch := range e.service("kubeadm_patches", target.key).List() {
			e.checkFlags(target, patch.Get("patch"))
		}
	}
	configs := []*doc.Node{e.service("kubeadm_kubelet"), e.service("kubeadm_kube-proxy")}
	for _, patch := range e.service("kubeadm_patches", "kubelet").List() {
		configs = append(configs, patch.Get("patch"))
	}
	for _, config := range configs {
		for _, name := range config.Get("featureGates").Keys() {
			if gone, removed := catalog.RemovedComponentGate(minor, name); removed {
				e.unknownHere(config.Get("featureGates"), name, "Kubernetes removed this feature gate in %s", gone)
			}
		}
	}
	if algorithm := e.service("kubeadm", "encryptionAlgorithm"); minor < catalog.FirstWith(algorithm.String()) {
		e.unknownHere(e.service("kubeadm"), "encryptionAlgorithm", "kubeadm has %s from %s", algorithm, catalog.FirstWith(algorithm.Text))
	}
	proxy := e.service("kubeadm_kube-proxy")
	if mode := proxy.Get("mode"); minor < catalog.FirstWith(mode.String()) && !e.flag(proxy.Get("featureGates", "NFTablesProxyMode")) {
		e.unknownHere(proxy, "mode", "without its feature gate NFTablesProxyMode, kube-proxy has %s from %s", mode, catalog.FirstWith(mode.Text))
	}
	if gate := proxy.Get("featureGates", "NFTablesProxyMode"); proxy.Get("mode").String() == "nftables" && gate.Value() == false {
		e.refuse(gate, "kube-proxy does not start in mode nftables with this gate off")
	}
	e.checkPinnedSources()
}

func (e *enricher) unknownHere(holder *doc.Node, key, format string, args ...any) {
	if e.options.Passing {
		holder.Delete(key)
	} else {
		e.refuseKey(holder.Get(key), "%s, and the version is %s; remove it", fmt.Sprintf(format, args...), e.version)
	}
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

func (e *enricher) checkFlags(target component, flags *doc.Node) {
	for _, name := range flags.Keys() {
		value := flags.Get(name)
		if flag, removed := catalog.FlagRemoved(e.version.Minor, target.name, name, value.Text); removed && flag.Value == "" {
			e.unknownHere(flags, name, "%s lost the flag --%s in %s", target.name, name, flag.GoneIn)
			continue
		}
		kept := slices.DeleteFunc(strings.Split(value.Text, ","), func(item string) bool {
			what, _, _ := strings.Cut(strings.TrimSpace(item), "=")
			flag, removed := catalog.FlagRemoved(e.version.Minor, target.name, name, item)
			if name == "feature-gates" && target.name != "etcd" {
				flag.GoneIn, removed = catalog.RemovedComponentGate(e.version.Minor, what)
			}
			if removed && !e.options.Passing {
				e.report(schema.Problem{Node: value, Message: fmt.Sprintf("Kubernetes removed %s in %s, and the version is %s; remove it from the list", what, flag.GoneIn, e.version)})
			}
			return removed
		})
		value.Text = strings.Join(kept, ",")
	}
}

var versionInURL = regexp.MustCompile(`v1\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?`)

// checkPinnedSources warns of a binary whose URL stays behind when the version moves.
func (e *enricher) checkPinnedSources() {
	for _, name := range kubernetesBinaries() {
		source := e.service("thirdparties", "/usr/bin/"+name, "source")
		if named := versionInURL.FindString(source.String()); source.Typed() && named != "" && !strings.Contains(source.Text, e.version.String()) {
			e.warn(source, "names %s, but the version is %s; write {{ services.kubeadm.kubernetesVersion }} in the URL so that it follows", named, e.version)
		}
	}
}
