package enrichment

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/kubeadmconfig"
	"installer/schema"
)

// checkComponentFlags finds the flags, and the items in their values, that a static Pod does not have at the version.
func (e *enricher) checkComponentFlags() {
	for _, component := range kubeadmconfig.Components() {
		known := catalog.FlagNames(component.Name)
		for _, flags := range flagSets(e.root, component) {
			for name, value := range flags.Fields() {
				switch {
				case e.refused[value]:
				case slices.Contains(known, catalog.FlagName(component.Name, name)):
					e.checkFlagAtVersion(component.Name, flags, name)
				default:
					e.reportUnknownFlag(component, flags, name)
				}
			}
		}
	}
}

func (e *enricher) etcdTag() string {
	return cmp.Or(e.service("kubeadm", "etcd", "local", "imageTag").String(), catalog.Of(e.version.Minor).Etcd)
}

func (e *enricher) checkFlagAtVersion(component string, flags *doc.Node, name string) {
	minor, tag := e.version.Minor, e.etcdTag()
	if first := catalog.FlagComes(minor, component, tag, name); first != "" {
		why := fmt.Sprintf("%s has the flag --%s from %s", component, name, first)
		if component == "etcd" {
			why += ", its image is " + tag
		}
		e.unknownHere(flags, name, "%s", why)
		return
	}
	for _, value := range flagValues(flags.Get(name)) {
		texts := map[string]any{name: value.Text}
		if flags.Get("emulated-version") != nil && name == "feature-gates" {
			texts["emulated-version"] = ""
		}
		for _, r := range kubeadmconfig.Rejections(minor, component, tag, texts) {
			switch {
			case r.Flag != name:
			case component == "etcd":
				e.unknownHere(flags, name, "etcd lost the flag --%s in %s, its image is %s", name, r.GoneIn, tag)
				return
			case r.Item == "":
				e.unknownHere(flags, name, "%s lost the flag --%s in %s", component, name, r.GoneIn)
				return
			default:
				e.leaveOutItem(value, r)
			}
		}
		e.checkFlagItems(component, catalog.FlagName(component, name), value)
	}
}

// checkFlagItems finds unknown names in a list of gates or of cipher suites. etcd has gates of its own.
func (e *enricher) checkFlagItems(component, flag string, value *doc.Node) {
	for item := range strings.SplitSeq(value.Text, ",") {
		switch item = strings.TrimSpace(item); {
		case item == "":
		case flag == "feature-gates" && component != "etcd":
			name, _, _ := strings.Cut(strings.TrimPrefix(item, "kube:"), "=")
			e.checkGateName(value, strings.TrimSpace(name))
		case flag == "tls-cipher-suites" || flag == "cipher-suites":
			e.checkCipherSuite(component, value, item)
		}
	}
}

func (e *enricher) leaveOutItem(value *doc.Node, r kubeadmconfig.Rejection) {
	why := fmt.Sprintf("Kubernetes removed %s in %s", strings.TrimSpace(r.Item), r.GoneIn)
	if r.Gate != "" {
		why = "the " + r.Gate
	}
	if e.leavesOut(value, false, why, "remove it from the list") {
		kept := slices.DeleteFunc(strings.Split(value.Text, ","), func(item string) bool { return item == r.Item })
		value.Text = strings.Join(kept, ",")
	}
}

// reportUnknownFlag refuses a name that no version has, so an upgrade cannot excuse it. An etcd of the user's own
// choice may have more flags than the catalog knows.
func (e *enricher) reportUnknownFlag(component kubeadmconfig.Component, flags *doc.Node, name string) {
	etcd := e.service("kubeadm", "etcd", "local")
	ownImage := component.Name == "etcd" && (etcd.Get("imageTag").Typed() || etcd.Get("imageRepository").Typed())
	message := fmt.Sprintf("%s has no flag %.80q, and would not start", component.Name, name)
	if ownImage {
		message = fmt.Sprintf("no etcd that this installer knows has the flag %.80q; yours starts only if it does", name)
	}
	e.report(schema.Problem{
		Node: flags.Get(name), AtKey: true, Message: message + e.flagAdvice(component, name),
		Warning: ownImage || e.options.Rescue,
	})
	if e.options.Rescue && !ownImage {
		flags.Delete(name)
	}
}

// flagAdvice names the component that has a flag, or else the closest flag that this one has at the version.
func (e *enricher) flagAdvice(component kubeadmconfig.Component, name string) string {
	minor, tag := e.version.Minor, e.etcdTag()
	for _, other := range kubeadmconfig.Components() {
		if slices.Contains(catalog.FlagNames(other.Name), name) {
			return fmt.Sprintf("; %s has it", other.Name)
		}
	}
	return diag.Suggest(name, slices.DeleteFunc(catalog.FlagNames(component.Name), func(known string) bool {
		return catalog.FlagComes(minor, component.Name, tag, known) != "" ||
			len(kubeadmconfig.Rejections(minor, component.Name, tag, map[string]any{known: ""})) > 0
	}))
}
