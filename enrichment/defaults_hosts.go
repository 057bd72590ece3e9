package enrichment

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
)

const (
	conntrackMax = "net.netfilter.nf_conntrack_max"
	pidMax       = "kernel.pid_max"

	// The least that a 64-bit kernel takes for pidMax, its default, and the most.
	leastPIDMax, usualPIDMax, mostPIDMax = 301, 32768, 4194304
)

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

func (e *enricher) fillSysctl() {
	settings := e.service("sysctl")
	blank := slices.Concat(e.dropBlankSysctls(settings), typedBlank(settings))
	settings.Delete(blank...)
	fill := func(name, value string, groups []string, reason string) {
		if slices.Contains(blank, name) {
			settings.Fill(name, map[string]any{"install": false}, "its value is blank")
		}
		settings.Fill(name, map[string]any{"value": value, "install": true}, reason)
		// A bare value replaces the default entry's roles too, unless the setting needs a Kubernetes node's modules.
		if setting := settings.Get(name); setting != nil && (setting.Short == nil || isFromModule(name)) {
			fillGroups(setting, groups, reason)
		}
	}
	kubernetes, balancers := kubernetesRoles(), []string{string(inventory.Balancer)}
	fill("net.bridge.bridge-nf-call-iptables", "1", kubernetes, "default")
	fill("net.ipv4.ip_forward", "1", kubernetes, "default")
	fill("net.ipv4.conf.all.route_localnet", "1", kubernetes, "default")
	fill(conntrackMax, "1000000", kubernetes, "default")
	fill("net.ipv4.ip_nonlocal_bind", "1", balancers, "default")
	const withIPv6 = "default with IPv6"
	if e.usesIPv6() || slices.ContainsFunc(e.vips(), func(vip *doc.Node) bool { return e.address(vip.Get("ip")).Is6() }) {
		fill("net.ipv6.ip_nonlocal_bind", "1", balancers, withIPv6)
	}
	if e.usesIPv6() {
		fill("net.bridge.bridge-nf-call-ip6tables", "1", kubernetes, withIPv6)
		fill("net.ipv6.conf.all.forwarding", "1", kubernetes, withIPv6)
	}
	computed := e.kubeletSysctls(e.service("kubeadm_kubelet"))
	for _, name := range slices.Sorted(maps.Keys(computed)) {
		fill(name, computed[name].value, kubernetes, computed[name].reason)
	}
	for _, setting := range settings.Fields() {
		fillGroups(setting, allRoles(), "default: every node")
	}
}

// typedBlank returns the settings that are given as an empty text, which is KubeMarine's way to turn one off.
func typedBlank(settings *doc.Node) []string {
	return sysctlsWith(settings, isBlank)
}

// dropBlankSysctls deletes the settings whose templates render as nothing, and returns their names.
func (e *enricher) dropBlankSysctls(settings *doc.Node) []string {
	blank := sysctlsWith(settings, e.rendersBlank)
	settings.Delete(blank...)
	return blank
}

func sysctlsWith(settings *doc.Node, test func(value *doc.Node) bool) []string {
	return slices.DeleteFunc(slices.Clone(settings.Keys()), func(name string) bool {
		value := settings.Get(name, "value")
		return value == nil || !test(value)
	})
}

func isBlank(n *doc.Node) bool { return n.Is(doc.String) && strings.TrimSpace(n.Text) == "" }

// turnOffBlank is for the settings of a patch or a pool, where a blank template leaves the cluster's in force.
// It returns the names that it has turned off.
func (e *enricher) turnOffBlank(settings *doc.Node) []string {
	e.dropBlankSysctls(settings)
	names := typedBlank(settings)
	for _, name := range names {
		setting := settings.Get(name)
		setting.Delete("value")
		setting.Short = nil
		setting.Set("install", doc.New(false, "its value is blank"))
	}
	return names
}

func isFromModule(sysctl string) bool {
	return strings.HasPrefix(sysctl, "net.bridge.") || sysctl == conntrackMax
}

type computedSysctl struct{ value, reason string }

// neededPIDs returns how many processes a kubelet's pods and their host may have, or 0 if there is no limit.
func (e *enricher) neededPIDs(kubelet *doc.Node) int {
	pods, pids := e.number(kubelet.Get("maxPods")), e.number(kubelet.Get("podPidsLimit"))
	if pods <= 0 || pids <= 0 {
		return 0
	}
	return pods*pids + 2048
}

// kubeletSysctls returns the kernel settings that follow from a kubelet's configuration.
func (e *enricher) kubeletSysctls(kubelet *doc.Node) map[string]computedSysctl {
	computed := map[string]computedSysctl{}
	if needed := e.neededPIDs(kubelet); needed > 0 {
		total := strconv.Itoa(min(max(needed, usualPIDMax), mostPIDMax))
		computed[pidMax] = computedSysctl{total, "computed: the kubelet's maxPods times podPidsLimit, plus 2048"}
	}
	if e.flag(kubelet.Get("protectKernelDefaults")) {
		const reason = "default: the kubelet's protectKernelDefaults expects it"
		computed["kernel.panic"] = computedSysctl{"10", reason}
		computed["kernel.panic_on_oops"] = computedSysctl{"1", reason}
		computed["vm.overcommit_memory"] = computedSysctl{"1", reason}
	}
	return computed
}

func (e *enricher) fillModules() {
	names := []string{"overlay", "br_netfilter", "nf_conntrack"}
	if e.usesIPv6() {
		names = append(names, "nf_nat", "nf_reject_ipv6", "nf_defrag_ipv6")
	}
	if proxy := e.service("kubeadm_kube-proxy"); e.text(proxy.Get("mode")) == "ipvs" {
		names = append(names, "ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh")
		scheduler := e.text(proxy.Get("ipvs", "scheduler"))
		if scheduler != "" && !slices.Contains(names, "ip_vs_"+scheduler) {
			names = append(names, "ip_vs_"+scheduler)
		}
	}
	var defaults []any
	for _, name := range names {
		defaults = append(defaults, map[string]any{"modulename": name, "groups": kubernetesRoles(), "install": true})
	}
	for _, family := range schemaRule("services", "modprobe").Keys() {
		e.service("modprobe").Fill(family, defaults, "default")
		for _, module := range e.modules(e.service("modprobe", family)) {
			fillGroups(module, allRoles(), "default: every node")
		}
	}
}

// modules returns a list's modules. As in KubeMarine, even a typed name may be blank or have space around it.
func (e *enricher) modules(list *doc.Node) []*doc.Node {
	dropItems(list, func(module *doc.Node) bool { return isBlank(module.Short) })
	for _, module := range e.items(list) {
		if name := module.Get("modulename"); e.text(name) != "" {
			name.Text = strings.TrimSpace(name.Text)
		}
	}
	return list.List()
}

func (e *enricher) fillPackages() { e.shapePackages(e.service("packages"), true) }

// shapePackages expands the short forms. With upgradesAll, an upgrade that only excludes is one of all other packages.
func (e *enricher) shapePackages(packages *doc.Node, upgradesAll bool) {
	for _, verb := range []string{"install", "upgrade", "remove"} {
		if list := packages.Get(verb); list.Is(doc.List) {
			choice := &doc.Node{Kind: doc.Map, At: list.At, KeyAt: list.KeyAt}
			packages.Set(verb, choice)
			choice.Set("include", list)
		}
	}
	if upgrade := packages.Get("upgrade"); upgrade.Get("exclude") != nil && upgradesAll {
		upgrade.Fill("include", []string{"*"}, "default beside exclude")
	}
	// KubeMarine writes this include beside a lone exclude.
	remove := packages.Get("remove")
	if remove.Get("exclude") != nil && slices.Equal(e.texts(remove.Get("include")), []string{"*"}) {
		remove.Delete("include")
	}
	file := packages.Get("package_manager", "repositories")
	switch path := e.text(file); {
	case path == "" || strings.Contains(path, "\n"):
	case strings.HasPrefix(path, "deb "):
		e.refuse(file, "a lone text names a local file; put a dash before this line to make it a list")
	default:
		e.resolveLocalPath(file)
	}
}

func (e *enricher) dropBlankPatches() {
	for _, patch := range e.items(e.root.Get("patches")) {
		e.turnOffBlank(patch.Get("services", "sysctl"))
	}
}
