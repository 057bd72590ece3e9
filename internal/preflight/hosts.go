// Package preflight finds what would make a procedure fail, before it changes anything.
package preflight

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"installer/internal/catalog"
	"installer/internal/component/system"
	"installer/internal/distro"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
)

const (
	// kubeadm's own limits for a control plane.
	minCPUs      = 2
	minMemoryMiB = 1700

	minFreeGiB     = 2
	advisedFreeGiB = 5

	nftablesKernel = "5.13"
	parallelHosts  = 32
)

// Hosts checks that the hosts, whose facts have been gathered, can take their roles. It changes nothing,
// and runs one command on each host that has yet to join.
func Hosts(ctx context.Context, inv *inventory.Cluster, hosts []*host.Host) Report {
	clusterExists := slices.ContainsFunc(hosts, func(h *host.Host) bool { return h.Facts.State.Member() })
	report := perHost(hosts, func(r *Report, h *host.Host) {
		checkSystem(r, h)
		checkAddresses(r, inv, h)
		checkPorts(r, inv, h, clusterExists)
		if h.InKubernetes() {
			checkCapacity(r, inv, h)
			checkKernel(r, inv, h)
			checkResolver(r, inv, h)
			checkServiceRoute(r, inv, h)
		}
		if h.InKubernetes() && !clusterExists { // a running cluster may have another network, so PodNetwork judges its hosts
			for _, plugin := range inv.Plugins.Enabled {
				checkProcessor(r, plugin, h)
			}
		}
		r.run(getsResolver(inv, h), func(r *Report) { checkMirrors(ctx, r, inv, h) })
	})
	checkSegment(&report, inv, hosts)
	checkSystemKeys(&report, inv, hosts)
	setsClocks := slices.ContainsFunc(hosts, func(h *host.Host) bool {
		service := system.TimeService(h, inv)
		return service != "" && !slices.Contains(h.Facts.Features, service)
	})
	report.run(setsClocks, func(r *Report) { checkClocks(r, hosts) })
	return report
}

// perHost runs a check on several hosts at once, and returns its findings in the hosts' order.
func perHost(hosts []*host.Host, check func(r *Report, h *host.Host)) (report Report) {
	reports := make([]Report, len(hosts))
	var group errgroup.Group
	group.SetLimit(parallelHosts)
	for i, h := range hosts {
		group.Go(func() error {
			check(&reports[i], h)
			return nil
		})
	}
	_ = group.Wait() // failures are findings
	for _, r := range reports {
		report.Merge(r)
	}
	return report
}

// getsResolver reports whether a name that does not resolve yet may do so with the inventory's servers.
func getsResolver(inv *inventory.Cluster, h *host.Host) bool {
	return inv.Services.Resolver.Set() && !slices.Contains(h.Facts.Features, "resolver")
}

func checkSystem(r *Report, h *host.Host) {
	facts := h.Facts
	name := strings.TrimSpace(facts.OS + " " + facts.OSVersion)
	switch {
	case facts.Family == "":
		r.Problem(h.Name, fmt.Sprintf("the system %q is not supported", name), "use "+distro.Supported())
	case !facts.System().Known:
		r.Warning(h.Name, fmt.Sprintf("the release %q is not one that the installer knows; it is treated as %s",
			name, facts.Family), "use "+distro.Supported())
	}
	if !facts.Systemd {
		r.Problem(h.Name, "systemd is not running", "use a host that boots with systemd")
	}
	if facts.Arch != "amd64" && facts.Arch != "arm64" {
		r.Problem(h.Name, fmt.Sprintf("the architecture %q is not supported", facts.Arch), "use an amd64 or arm64 host")
	}
}

// checkResolver finds a local cache such as dnsmasq, which has no file of the real servers to give the kubelet.
func checkResolver(r *Report, inv *inventory.Cluster, h *host.Host) {
	chosen := len(inv.Services.Resolver.Nameservers) > 0 || inv.KubeletSetting(h.Node, "resolvConf") != ""
	if h.Facts.LocalResolver && !h.Facts.StubResolver && !h.Facts.State.Member() && !chosen {
		r.Warning(h.Name, "/etc/resolv.conf names a loopback address, so a CoreDNS pod here would forward to itself and stop",
			"set services.kubeadm_kubelet.resolvConf to a file with the real servers, or set services.resolv.conf.nameservers")
	}
}

// checkRepositories refuses repositories that none of the hosts which are given them can read.
func checkRepositories(r *Report, inv *inventory.Cluster, hosts []*host.Host) {
	given := func(node inventory.Node) any { return inv.For(node).Services.Packages.Manager.Repositories }
	nodes := []inventory.Node{{}} // the cluster's own are read even with no host
	for _, h := range hosts {
		nodes = append(nodes, h.Node)
	}
	var seen []any
	for _, node := range nodes {
		own := given(node)
		same := func(other any) bool { return reflect.DeepEqual(own, other) }
		if slices.ContainsFunc(seen, same) {
			continue
		}
		seen = append(seen, own)
		_, family, err := system.Repositories(inv.For(node))
		if err != nil {
			r.Problem("", err.Error(), "")
		}
		getting := slices.DeleteFunc(slices.Clone(hosts), func(h *host.Host) bool { return !same(given(h.Node)) })
		read := slices.ContainsFunc(getting, func(h *host.Host) bool { return h.Facts.Family == family })
		for _, h := range getting {
			if family != "" && h.Facts.Family != family {
				r.add(!read, h.Name,
					fmt.Sprintf("services.packages.package_manager.repositories is written for the %s family, "+
						"so it is not used on %s", family, h.Facts.OS),
					"apt takes a list of lines, and dnf a map of repositories")
			}
		}
	}
}

// checkSystemKeys finds the keys that some of the hosts, or all, cannot follow.
func checkSystemKeys(r *Report, inv *inventory.Cluster, hosts []*host.Host) {
	some := func(test func(host.Facts) bool) bool {
		return len(hosts) == 0 || slices.ContainsFunc(hosts, func(h *host.Host) bool { return test(h.Facts) })
	}
	checkRepositories(r, inv, hosts)
	if inv.SetByUser["services.kernel_security.selinux"] && !some(func(f host.Facts) bool { return f.SELinuxConfig }) {
		r.Warning("", "services.kernel_security.selinux has no effect, because no host has SELinux", "")
	}
	if inv.SetByUser["services.kernel_security.apparmor"] && !some(func(f host.Facts) bool { return f.AppArmor }) {
		r.Warning("", "services.kernel_security.apparmor has no effect, because no host has AppArmor", "")
	}
}

func checkCapacity(r *Report, inv *inventory.Cluster, h *host.Host) {
	facts, joining := h.Facts, !h.Facts.State.Member()
	if joining && h.Is(inventory.ControlPlane) {
		const fix = "use a larger host, or add %s to services.kubeadm_flags.ignorePreflightErrors"
		if facts.CPUs < minCPUs && !ignores(inv, "NumCPU") {
			r.Problem(h.Name, fmt.Sprintf("a control plane needs %d CPUs, and this has %d", minCPUs, facts.CPUs),
				fmt.Sprintf(fix, "NumCPU"))
		}
		if memory := facts.MemoryBytes >> 20; memory < minMemoryMiB && !ignores(inv, "Mem") {
			r.Problem(h.Name, fmt.Sprintf("a control plane needs %d MiB of memory, and this has %d", minMemoryMiB, memory),
				fmt.Sprintf(fix, "Mem"))
		}
	}
	if facts.FreeBytes < advisedFreeGiB<<30 {
		r.add(joining && facts.FreeBytes < minFreeGiB<<30, h.Name,
			fmt.Sprintf("only %.1f GiB is free under /var/lib", float64(facts.FreeBytes)/(1<<30)),
			fmt.Sprintf("make room: images and data need %d GiB, and %d or more is advised", minFreeGiB, advisedFreeGiB))
	}
}

func checkKernel(r *Report, inv *inventory.Cluster, h *host.Host) {
	refusesV1 := catalog.Of(inv.Version.Minor).RefusesCgroupV1 && inv.KubeletSetting(h.Node, "failCgroupV1") != "false"
	if h.Facts.CgroupV1 && refusesV1 {
		r.Problem(h.Name, fmt.Sprintf("the host uses cgroup v1, which Kubernetes %s refuses", inv.Version.Minor),
			"boot with systemd.unified_cgroup_hierarchy=1, or set failCgroupV1: false in services.kubeadm_kubelet, "+
				"or for this node in services.kubeadm_patches.kubelet")
	}
	if message, fix := refusedKernel(inv, h); message != "" && !h.Facts.State.Member() {
		r.Problem(h.Name, message, fix)
	}
	nftables := inv.Services.KubeProxy["mode"] == "nftables" && !kubeadmconfig.SkipsAddon(inv, "kube-proxy")
	if nftables && older(h.Facts.Kernel, nftablesKernel) {
		r.Problem(h.Name,
			fmt.Sprintf("kube-proxy's nftables mode needs Linux %s, and this is %s", nftablesKernel, h.Facts.Kernel),
			"upgrade the kernel, or set services.kubeadm_kube-proxy.mode to iptables")
	}
}

// refusedKernel says why the kubeadm of the inventory's version would stop on a host, if it would.
func refusedKernel(inv *inventory.Cluster, h *host.Host) (message, fix string) {
	least := catalog.Of(inv.Version.Minor).LeastKernel
	if !older(h.Facts.Kernel, least) || ignores(inv, "SystemVerification") {
		return "", ""
	}
	return fmt.Sprintf("kubeadm %s needs Linux %s, and this is %s", inv.Version.Minor, least, h.Facts.Kernel),
		"upgrade the kernel, or add SystemVerification to services.kubeadm_flags.ignorePreflightErrors"
}

// ignores reports whether kubeadm is told to overlook one of its own checks.
func ignores(inv *inventory.Cluster, check string) bool {
	names := strings.Split(inv.Services.KubeadmFlags.IgnorePreflightErrors, ",")
	return slices.ContainsFunc(names, func(name string) bool {
		name = strings.TrimSpace(name)
		return strings.EqualFold(name, check) || strings.EqualFold(name, "all")
	})
}
