package enrichment

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"installer/internal/distro"
	"installer/internal/doc"
	"installer/internal/inventory"
)

func (c checker) checkPackages() {
	section, packages := c.service("packages"), c.cluster.Services.Packages
	if choice := section.Get("install"); choice.Get("exclude") != nil && choice.Get("include") == nil {
		c.refuseKey(choice, "needs include, to say which packages to install")
	}
	if choice := section.Get("remove"); choice.Get("exclude") != nil && choice.Get("include") == nil {
		c.warn(choice, "removes nothing until include names the packages; all the others would be the whole system")
	}
	for _, name := range section.Get("remove", "include").List() {
		if strings.Trim(name.Text, "*?") == "" {
			c.refuse(name, "this would remove the whole system; name the packages")
		} else if slices.Contains(packages.Install.Include, name.Text) {
			c.warn(name, "is under install too, so it stays")
		}
	}
	for _, name := range section.Select("install|upgrade|remove.include[]") {
		if strings.HasSuffix(name.Text, "-") {
			c.refuse(name, "a package's name does not end in a dash")
		}
	}
	for _, system := range distro.Samples() {
		if system.ContainerPolicy != "" {
			continue
		}
		for _, setting := range section.Get("associations", system.Release, "semanage").Fields() {
			c.warn(setting, "has no effect: semanage is installed only on the RHEL family")
		}
	}
	manager := section.Get("package_manager")
	given := manager.Get("repositories")
	if packages.Manager.Replace && len(given.Keys())+len(given.List())+len(given.String()) == 0 {
		c.warn(manager.Get("replace-repositories"), "has no effect without repositories")
	}
}

func (c checker) checkPatches() {
	valued := map[string]bool{}
	for name := range c.cluster.Services.Sysctl {
		valued[name] = true
	}
	for _, patch := range c.root.Get("patches").List() {
		if patch.Is(doc.Map) && patch.Get("groups") == nil && patch.Get("nodes") == nil {
			c.refuse(patch, "needs groups or nodes; settings for every node go under services")
		}
		c.checkRemovableNames(patch, "nodes[]", "services.sysctl.*.nodes[]")
		for name, setting := range patch.Get("services", "sysctl").Fields() {
			value := setting.Get("value")
			if valued[name] = valued[name] || value != nil; !valued[name] && c.flag(setting.Get("install")) {
				c.refuseKey(setting, `the key "value" is missing`)
			}
		}
		c.checkConntrack(patch)
	}
}

// checkConntrack takes a patch or a pool.
func (c checker) checkConntrack(n *doc.Node) {
	value := n.Get("services", "sysctl", conntrackMax, "value")
	if value.String() != c.service("sysctl", conntrackMax, "value").String() {
		c.warn(value, "kube-proxy has one conntrack size for all nodes, and may set this again; set it under services.sysctl")
	}
}

func (c checker) checkResolver() {
	for _, server := range c.service("resolv.conf", "nameservers").List() {
		address, err := netip.ParseAddr(server.Text)
		if err != nil {
			c.refuse(server, "%.80q is not an IP address", server.Text)
		} else if address.IsLoopback() && server.Text != "127.0.0.53" && c.service("kubeadm_kubelet", "resolvConf") == nil {
			c.warn(server, "in a pod this address is the pod itself, so CoreDNS would forward in a loop; "+
				"name another file in services.kubeadm_kubelet.resolvConf")
		}
	}
}

func (c checker) checkTime() {
	ntp, section := c.cluster.Services.NTP, c.service("ntp")
	if len(ntp.Chrony.Servers) == 0 {
		c.warn(section.Get("chrony"), "has no effect without servers")
	}
	if !ntp.UsesTimesyncd() {
		c.warn(section.Get("timesyncd"), "has no effect without servers in Time.NTP")
	}
	settings := section.Get("timesyncd", "Time")
	for _, value := range settings.Fields() {
		if strings.HasSuffix(strings.TrimSpace(value.Text), `\`) {
			c.refuse(value, "ends in a backslash, so systemd would join the next line to it")
		}
	}
	least, most := settings.Get("PollIntervalMinSec"), settings.Get("PollIntervalMaxSec")
	if most.Is(doc.Int) && c.number(most) < c.number(least) {
		c.refuse(most, "must be at least PollIntervalMinSec, which is %s", least.Text)
	}
}

func (c checker) checkHostSettings() {
	profiles := c.unique("profile")
	for _, name := range c.service("kernel_security").Select("apparmor.*[]") {
		profiles.add(name.Text, name)
	}
	if selinux := c.cluster.Services.Security.SELinux; selinux.State == "disabled" && len(selinux.Permissive) > 0 {
		c.warn(c.service("kernel_security", "selinux", "permissive"), "has no effect while state is disabled")
	}
	c.warn(c.service("etc_hosts_generated"),
		"has no effect: these names are computed in every run; put your own under etc_hosts")
	c.warn(c.root.Get("globals", "ignore_unavailable_nodes_for_etchosts_update"),
		"has no effect: /etc/hosts is always updated on the hosts that answer, and the others are reported")
}

func (c checker) protectsKernel(node inventory.Node) bool {
	return node.InKubernetes() && c.cluster.KubeletSetting(node, "protectKernelDefaults") == "true"
}

func (c checker) checkSysctls() {
	expected := map[string]int{
		"vm.overcommit_memory": 1, "vm.panic_on_oom": 0, "kernel.panic": 10, "kernel.panic_on_oops": 1,
		"kernel.keys.root_maxkeys": 1000000, "kernel.keys.root_maxbytes": 25000000,
	}
	members := c.members()
	check := func(scope inventory.Selector, settings map[string]inventory.Sysctl, n *doc.Node) {
		for _, name := range []string{pidMax, "kernel/pid_max"} {
			if settings[name].Install {
				c.checkPIDMax(n.Get(name, "value"))
			}
		}
		for name, want := range expected {
			setting := settings[name]
			if value, err := strconv.Atoi(strings.TrimSpace(setting.Value)); !setting.Install || err == nil && value == want {
				continue
			}
			if slices.ContainsFunc(members, func(node inventory.Node) bool {
				return scope.Picks(node) && setting.Picks(node) && c.protectsKernel(node)
			}) {
				c.refuse(n.Get(name, "value"), "with protectKernelDefaults, the kubelet starts only if this is %d, "+
					"and without it, the kubelet sets it to %[1]d; remove this setting", want)
			}
		}
	}
	check(inventory.Selector{}, c.cluster.Services.Sysctl, c.service("sysctl"))
	for i, patch := range c.cluster.Patches {
		check(patch.Selector, patch.Services.Sysctl, c.root.Get("patches").Item(i).Get("services", "sysctl"))
	}
}

func (c checker) checkPIDMax(value *doc.Node) {
	kubelet := c.service("kubeadm_kubelet")
	if value.Typed() {
		if limit, err := strconv.ParseInt(strings.TrimSpace(value.Text), 0, 64); err != nil ||
			limit < leastPIDMax || limit > mostPIDMax {
			c.refuseUnlessRescue(value, "the kernel takes a whole number from %d to %d, not %.80s",
				leastPIDMax, mostPIDMax, value.Shown())
		}
	} else if value != nil && c.neededPIDs(kubelet) > mostPIDMax {
		limit := kubelet.Get("podPidsLimit")
		if !limit.Typed() {
			limit = kubelet.Get("maxPods")
		}
		c.warn(limit, "maxPods times podPidsLimit leaves the host no room below the kernel's limit of %d processes; "+
			"%s is set to that limit, and pods could use it up", mostPIDMax, pidMax)
	}
}

func (c checker) checkModules() {
	for family, list := range c.service("modprobe").Fields() {
		var dropped []string
		for _, module := range [][2]string{{"br_netfilter", "net.bridge."}, {"nf_conntrack", "net.netfilter.nf_conntrack"}} {
			needed := false
			for name, setting := range c.cluster.Services.Sysctl {
				needed = needed || setting.Install && strings.HasPrefix(name, module[1])
			}
			isIt := func(listed inventory.Module) bool { return listed.Name == module[0] }
			if needed && !slices.ContainsFunc(c.cluster.Services.Modprobe[family], isIt) {
				dropped = append(dropped, module[0])
			}
		}
		if len(dropped) > 0 && list.Typed() {
			c.warn(list, "this list replaces the default one and drops %s, which services.sysctl needs; "+
				"add the item '<<': merge to keep the defaults", strings.Join(dropped, " and "))
		}
	}
}
