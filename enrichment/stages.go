package enrichment

import (
	"slices"
	"strings"

	"installer/schema"
)

// stage adds defaults to the tree. It does no I/O, keeps what the user set, and changes nothing when run again.
// The tree is not validated yet, so a stage passes over what has the wrong shape.
type stage struct {
	name  string
	needs []string
	// fills holds the paths at or below which the stage adds values. A template that reads there has it run first.
	fills []string
	apply func(*enricher)
}

func stages() []stage {
	return slices.Concat(coreStages(), hostStages(), egressStages(), extraStages(), policyStages(), pluginStages())
}

func coreStages() []stage {
	return []stage{
		{"node defaults", nil, []string{"nodes"}, (*enricher).shareNodeDefaults},
		{"fixed defaults", []string{"node defaults"}, []string{""}, func(e *enricher) { schema.Root().FillDefaults(e.root) }},
		{"version", []string{"fixed defaults"}, []string{"services.kubeadm.kubernetesVersion", "services.kubeadm.apiVersion"}, (*enricher).fillVersion},
		{"gates", []string{"version"}, []string{"services.kubeadm.featureGates"}, (*enricher).fillGates},
		{"cloud provider", []string{"version"}, []string{"services.kubeadm.apiServer.extraArgs", "services.kubeadm.controllerManager.extraArgs"}, (*enricher).fillCloudProvider},
		{"nodes", []string{"fixed defaults"}, []string{"nodes"}, (*enricher).fillNodes},
		{"local paths", []string{"fixed defaults"}, []string{"nodes", "gateway_nodes", "services.loadbalancer", "trusted_cas"}, (*enricher).resolveLocalPaths},
		{"vips", []string{"nodes"}, []string{"vrrp_ips"}, (*enricher).fillVIPs},
		{"control plain", []string{"vips"}, []string{"control_plain"}, (*enricher).fillControlPlain},
		{"public address", []string{"control plain"}, []string{"public_cluster_ip"}, (*enricher).fillPublicAddress},
		{"endpoint", []string{"fixed defaults"}, []string{"services.kubeadm.controlPlaneEndpoint"}, (*enricher).fillEndpoint},
		{"subnets", []string{"fixed defaults"}, []string{"services.kubeadm.networking"}, (*enricher).fillSubnets},
		{"certificate names", []string{"public address"}, []string{"services.kubeadm.apiServer.certSANs"}, (*enricher).fillCertSANs},
		{"host names", []string{"control plain"}, []string{"services.etc_hosts"}, (*enricher).fillEtcHosts},
		{"images", []string{"fixed defaults"}, []string{"registry", "services.kubeadm.imageRepository", "services.kubeadm.dns"}, (*enricher).fillImages},
		{"containerd", []string{"version", "images"}, []string{"services.cri"}, (*enricher).fillContainerd},
		{"thirdparties", []string{"version"}, []string{"services.thirdparties"}, (*enricher).fillThirdparties},
		{"sysctl", []string{"subnets"}, []string{"services.sysctl"}, (*enricher).fillSysctl},
		{"modules", []string{"subnets"}, []string{"services.modprobe"}, (*enricher).fillModules},
		{"conntrack", []string{"sysctl"}, []string{"services.kubeadm_kube-proxy.conntrack"}, (*enricher).fillConntrack},
	}
}

type progress int

const (
	waiting progress = iota
	running
	finished
)

// run applies a stage after those that it needs, and reports whether it has finished. It has not when a template asks for
// it from inside itself or one of those.
func (e *enricher) run(s stage) bool {
	for _, need := range e.stages {
		if e.progress[s.name] == waiting && slices.Contains(s.needs, need.name) && !e.run(need) {
			return false
		}
	}
	if e.progress[s.name] == waiting {
		e.progress[s.name] = running
		s.apply(e)
		e.progress[s.name] = finished
		clear(e.views)
	}
	return e.progress[s.name] == finished
}

// runFor runs the stages that add values above, at or below a path.
func (e *enricher) runFor(path string) {
	within := func(inner, outer string) bool { return outer == "" || strings.HasPrefix(inner+".", outer+".") }
	for _, s := range e.stages {
		if slices.ContainsFunc(s.fills, func(filled string) bool { return within(path, filled) || within(filled, path) }) {
			e.run(s)
		}
	}
}

func schemaRule(keys ...string) schema.Rule {
	rule := schema.Root()
	for _, key := range keys {
		rule = rule.Key(key)
	}
	return rule
}
