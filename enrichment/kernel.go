package enrichment

import (
	"slices"
	"strconv"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
)

const conntrackMax = "net.netfilter.nf_conntrack_max"

func kubernetesRoles() []string {
	return []string{string(inventory.ControlPlane), string(inventory.Worker)}
}

func allRoles() []string { return append(kubernetesRoles(), string(inventory.Balancer)) }

// fillGroups gives an entry roles unless it already picks its nodes.
func fillGroups(entry *doc.Node, groups []string, reason string) {
	if entry.Get("nodes") == nil {
		entry.Fill("groups", groups, reason)
	}
}

func (e *enricher) usesIPv6() bool {
	return strings.Contains(e.text(e.service("kubeadm", "networking", "podSubnet")), ":")
}

type sysctlDefault struct {
	name, value string
	groups      []string
	reason      string
}

func (e *enricher) sysctlDefaults() []sysctlDefault {
	kubernetes, balancers := kubernetesRoles(), []string{string(inventory.Balancer)}
	defaults := []sysctlDefault{
		{"net.bridge.bridge-nf-call-iptables", "1", kubernetes, "default"},
		{"net.ipv4.ip_forward", "1", kubernetes, "default"},
		{"net.ipv4.conf.all.route_localnet", "1", kubernetes, "default"},
		{conntrackMax, "1000000", kubernetes, "default"},
		{"net.ipv4.ip_nonlocal_bind", "1", balancers, "default"},
	}
	const withIPv6 = "default with IPv6"
	if e.usesIPv6() || slices.ContainsFunc(e.vips(), func(vip *doc.Node) bool { return e.address(vip.Get("ip")).Is6() }) {
		defaults = append(defaults, sysctlDefault{"net.ipv6.ip_nonlocal_bind", "1", balancers, withIPv6})
	}
	if e.usesIPv6() {
		defaults = append(defaults,
			sysctlDefault{"net.bridge.bridge-nf-call-ip6tables", "1", kubernetes, withIPv6},
			sysctlDefault{"net.ipv6.conf.all.forwarding", "1", kubernetes, withIPv6})
	}
	kubelet := e.service("kubeadm_kubelet")
	if pods, pids := e.number(kubelet.Get("maxPods")), e.number(kubelet.Get("podPidsLimit")); pods > 0 && pids > 0 {
		const kernelDefault, kernelLimit = 32768, 4194304
		total := min(max(pods*pids+2048, kernelDefault), kernelLimit)
		defaults = append(defaults, sysctlDefault{"kernel.pid_max", strconv.Itoa(total), kubernetes, "computed: the kubelet's maxPods times podPidsLimit, plus 2048"})
	}
	if e.flag(kubelet.Get("protectKernelDefaults")) {
		const reason = "default: the kubelet's protectKernelDefaults expects it"
		defaults = append(defaults,
			sysctlDefault{"kernel.panic", "10", kubernetes, reason},
			sysctlDefault{"kernel.panic_on_oops", "1", kubernetes, reason},
			sysctlDefault{"vm.overcommit_memory", "1", kubernetes, reason})
	}
	return defaults
}

func (e *enricher) fillSysctl() {
	settings := e.service("sysctl")
	var blank []string
	for name, setting := range settings.Fields() {
		if e.rendersBlank(setting) {
			blank = append(blank, name)
		}
	}
	settings.Delete(blank...)
	for _, d := range e.sysctlDefaults() {
		if slices.Contains(blank, d.name) {
			settings.Fill(d.name, map[string]any{"install": false}, "its template renders as nothing")
		}
		settings.Fill(d.name, map[string]any{"value": d.value, "install": true}, d.reason)
		// A lone value replaces the default entry, roles included, unless only the modules on Kubernetes nodes provide the setting.
		fromModule := strings.HasPrefix(d.name, "net.bridge.") || d.name == conntrackMax
		if setting := settings.Get(d.name); setting != nil && (setting.Short == nil || fromModule) {
			fillGroups(setting, d.groups, d.reason)
		}
	}
	for _, setting := range settings.Fields() {
		fillGroups(setting, allRoles(), "default: every node")
	}
}

func (e *enricher) fillModules() {
	names := []string{"overlay", "br_netfilter", "nf_conntrack"}
	if e.usesIPv6() {
		names = append(names, "nf_nat", "nf_reject_ipv6", "nf_defrag_ipv6")
	}
	if proxy := e.service("kubeadm_kube-proxy"); e.text(proxy.Get("mode")) == "ipvs" {
		names = append(names, "ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh")
		if scheduler := e.text(proxy.Get("ipvs", "scheduler")); scheduler != "" && !slices.Contains(names, "ip_vs_"+scheduler) {
			names = append(names, "ip_vs_"+scheduler)
		}
	}
	var defaults []any
	for _, name := range names {
		defaults = append(defaults, map[string]any{"modulename": name, "groups": kubernetesRoles(), "install": true})
	}
	for _, family := range schemaRule("services", "modprobe").Keys() {
		e.service("modprobe").Fill(family, defaults, "default")
		for _, module := range e.items(e.service("modprobe", family)) {
			fillGroups(module, allRoles(), "default: every node")
		}
	}
}
