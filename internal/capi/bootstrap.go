package capi

import (
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"installer/internal/catalog"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
)

// bootstrap returns a pool's KubeadmConfigSpec.
func (e *exporter) bootstrap(p pool) object {
	own := e.usersFiles(p)
	chowns := e.ownedByName(own)
	files, commands := e.ourFiles(p)
	for _, f := range slices.Concat(own, files) {
		if e.secrets.Redact(f.Content) != f.Content {
			e.noteSecretIn(f.Path)
		}
	}
	spec := object{
		"joinConfiguration":   e.joining(p, catalog.Join),
		"files":               e.renderFiles(slices.Concat(own, files)),
		"preKubeadmCommands":  slices.Concat(e.commands(p, "pre_kubeadm", p.inventory.Hooks.Pre), chowns, commands),
		"postKubeadmCommands": e.commands(p, "post_kubeadm", p.inventory.Hooks.Post),
	}
	if p.isControlPlane() {
		spec["initConfiguration"], spec["clusterConfiguration"] = e.joining(p, catalog.Init), e.clusterConfiguration()
	}
	prune(spec)
	return spec
}

// joining returns an InitConfiguration or a JoinConfiguration. Names and addresses are left to each machine.
func (e *exporter) joining(p pool, command catalog.Command) object {
	flags := object{}
	if e.inventory.CloudProvider != "" {
		flags["cloud-provider"] = e.inventory.CloudProvider
	}
	if labels := e.kubeletLabels(p); labels != "" {
		flags["node-labels"] = labels
	}
	config := object{
		"nodeRegistration": object{
			"kubeletExtraArgs": e.flags(flags), "taints": kubeadmconfig.Taints(p.node),
			"ignorePreflightErrors": kubeadmconfig.IgnoredChecks(p.inventory, p.node),
		},
		"patches":    object{"directory": layout.Patches},
		"skipPhases": kubeadmconfig.SkippedPhases(e.inventory, command),
	}
	if p.isControlPlane() && e.API != V1beta1 {
		timeout := seconds(kubeadmconfig.HealthTimeout(e.inventory))
		config["timeouts"] = object{"controlPlaneComponentHealthCheckSeconds": timeout}
	}
	return config
}

// kubeletLabels returns the labels that Cluster API does not copy to a Node, and that a kubelet may set itself.
func (e *exporter) kubeletLabels(p pool) string {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(p.node.Labels)) {
		switch {
		case strings.HasPrefix(key, "node-role.kubernetes.io/"):
		case isUnder(key, "node-restriction.kubernetes.io", "node."+coreGroup):
		case !isUnder(key, "kubernetes.io", "k8s.io") || isUnder(key, "kubelet.kubernetes.io", "node.kubernetes.io") ||
			key == "topology.kubernetes.io/zone" || key == "topology.kubernetes.io/region":
			pairs = append(pairs, key+"="+p.node.Labels[key])
		default:
			e.note("the label %s reaches the Machines but not their Nodes, "+
				"unless Cluster API runs with --additional-sync-machine-labels for it", key)
		}
	}
	return strings.Join(pairs, ",")
}

// isUnder reports whether the prefix of a label or an annotation is in one of the domains.
func isUnder(key string, domains ...string) bool {
	prefix, _, hasPrefix := strings.Cut(key, "/")
	holds := func(domain string) bool { return strings.HasSuffix("."+prefix, "."+domain) }
	return hasPrefix && slices.ContainsFunc(domains, holds)
}

// kubeadmConfig has no repeated flag, since neither of Cluster API's versions takes one.
func (e *exporter) kubeadmConfig() kubeadmconfig.Cluster {
	config := kubeadmconfig.FromInventory(e.inventory)
	config.DropRepeats()
	return config
}

// clusterConfiguration returns services.kubeadm without what other objects and fields carry.
func (e *exporter) clusterConfiguration() object {
	config := e.kubeadmConfig()
	document := config.Document
	if text := overlay.Text(document); e.secrets.Redact(text) != text {
		e.note("the output holds a secret, from services.kubeadm")
	}
	if jinjaMark.MatchString(overlay.Text(document)) {
		e.note("services.kubeadm has {{, {%% or {#, which cloud-init will read as a template")
	}
	if name := config.Get("clusterName"); name != "" && name != e.Name {
		e.note("not exported: services.kubeadm.clusterName, since Cluster API uses the Cluster's name")
	}
	for _, field := range []string{"kubernetesVersion", "networking", "clusterName", "proxy"} {
		delete(document, field)
	}
	overlay.Set(document, nil, "dns", "disabled")
	if e.providerGivesEndpoint() {
		delete(document, "controlPlaneEndpoint")
	}
	if e.API == V1beta1 {
		overlay.Set(document, kubeadmconfig.HealthTimeout(e.inventory).String(), "apiServer", "timeoutForControlPlane")
	}
	for _, field := range []string{"certificateValidityPeriod", "caCertificateValidityPeriod"} {
		if period, _ := time.ParseDuration(config.Get(field)); period > 0 {
			document[field+"Days"] = days(period)
			if period%day != 0 {
				e.note("services.kubeadm.%s is rounded up to %d days", field, days(period))
			}
		}
		delete(document, field)
	}
	for _, component := range kubeadmconfig.Components() {
		if flags := config.Flags(component); len(flags) > 0 {
			overlay.Set(document, e.flags(flags), append(component.Path, "extraArgs")...)
		}
	}
	return document
}

func (e *exporter) flags(flags object) any {
	if e.API == V1beta1 {
		return flags
	}
	return kubeadmconfig.FlagList(flags)
}

// prune removes the empty maps and lists that v1beta2 refuses. An empty list of taints means something, and stays.
func prune(document object) {
	for key, value := range document {
		empty := false
		switch value := value.(type) {
		case object:
			prune(value)
			empty = len(value) == 0
		case []any:
			empty = len(value) == 0 && key != "taints"
		case []string:
			empty = len(value) == 0
		}
		if empty {
			delete(document, key)
		}
	}
}

const day = 24 * time.Hour

func days(period time.Duration) int { return int(math.Ceil(period.Hours() / 24)) }

// seconds rounds up, since zero would mean no limit.
func seconds(period time.Duration) int { return int(math.Ceil(period.Seconds())) }
