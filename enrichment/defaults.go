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
	apply func()
	needs []string
	// fills holds the paths at or below which the stage adds values. A template that reads there has it run first.
	fills []string
}

// newStages lists the stages, each after those that it needs.
func (e *enricher) newStages() []stage {
	const kubeadm, server, base = "services.kubeadm.", "services.kubeadm.apiServer.", "schema defaults"
	row := func(name string, apply func(), needs string, fills ...string) stage {
		return stage{name, apply, strings.Split(needs, ", "), fills}
	}
	return []stage{
		{name: "node defaults", apply: e.shareNodeDefaults, fills: []string{"nodes"}},
		{name: "flag markers", apply: e.mergeFlagDefaults},
		row(base, func() { schema.Root().FillDefaults(e.root) }, "node defaults, flag markers", ""),
		row("flag lists", e.settleFlagLists, base, server+"extraArgs", kubeadm+"controllerManager.extraArgs",
			kubeadm+"scheduler.extraArgs", kubeadm+"etcd.local.extraArgs"),
		row("version", e.fillVersion, base, kubeadm+"kubernetesVersion", kubeadm+"apiVersion"),
		row("gates", e.fillGates, "version", kubeadm+"featureGates"),
		row("cloud provider", e.fillCloudProvider, "version", server+"extraArgs", kubeadm+"controllerManager.extraArgs"),
		row("pools' nodes", e.sharePools, base, "nodes", "pools"),
		row("nodes", e.fillNodes, "pools' nodes", "nodes"),
		row("local paths", e.resolveLocalPaths, base, "nodes", "gateway_nodes", "services.loadbalancer", "trusted_cas"),
		row("vips", e.fillVIPs, "nodes", "vrrp_ips"),
		row("control plain", e.fillControlPlain, "vips", "control_plain"),
		row("public address", e.fillPublicAddress, "control plain", "public_cluster_ip"),
		row("endpoint", e.fillEndpoint, base, kubeadm+"controlPlaneEndpoint"),
		row("subnets", e.fillSubnets, base, kubeadm+"networking"),
		row("certificate names", e.fillCertSANs, "public address", server+"certSANs"),
		row("host names", e.fillEtcHosts, "control plain", "services.etc_hosts"),
		row("images", e.fillImages, base, "registry", kubeadm+"imageRepository", kubeadm+"dns"),
		row("containerd", e.fillContainerd, "version, images", "services.cri"),
		row("thirdparties", e.fillThirdparties, "version", "services.thirdparties"),
		row("sysctl", e.fillSysctl, "subnets", "services.sysctl"),
		row("modules", e.fillModules, "subnets", "services.modprobe"),
		row("conntrack", e.fillConntrack, "sysctl", "services.kubeadm_kube-proxy.conntrack"),
		row("packages", e.fillPackages, base, "services.packages"),
		row("pools", e.fillPools, "containerd, sysctl, modules, packages", "pools"),
		row("patches", e.dropBlankPatches, base, "patches"),
		row("ingress", e.fillIngress, base, "services.loadbalancer"),
		row("metrics", e.fillMetrics, "nodes, flag lists", "services.kubeadm_patches"),
		row("proxy", e.fillProxy, base, "proxy"),
		row("credentials", e.fillCredentials, "images", "registry.credentials"),
		row("subnet lists", e.trimSubnets, "subnets", kubeadm+"networking"),
		row("files", e.fillFiles, base, "files"),
		row("policy flags", e.fillPolicyFlags, base, server+"extraArgs", "services.audit"),
		row("audit volumes", e.fillAuditVolumes, "policy flags, flag lists", server+"extraVolumes"),
		row("file volumes", e.fillFileVolumes, "audit volumes, cloud provider", server+"extraVolumes",
			kubeadm+"controllerManager.extraVolumes", kubeadm+"scheduler.extraVolumes"),
		row("accounts", e.fillAccounts, base, "rbac.accounts"),
		row("namespaces", e.shapeNamespaces, base, "rbac.pss.namespaces"),
		row("coredns", e.fillCoreDNS, "control plain, subnets", "services.coredns"),
		row("plugins", e.fillPlugins, "version, images, nodes", "plugins", "plugin_defaults"),
		row("plugin steps", e.fillPluginSteps, "plugins"),
	}
}

// run applies a stage after those that it needs, and reports whether it has finished.
// It has not if a template asks for it from inside that stage or one that it needs.
func (e *enricher) run(s stage) bool {
	for _, need := range e.stages {
		if !e.started[s.name] && slices.Contains(s.needs, need.name) && !e.run(need) {
			return false
		}
	}
	if !e.started[s.name] {
		e.started[s.name] = true
		s.apply()
		e.finished[s.name] = true
		clear(e.views)
	}
	return e.finished[s.name]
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
