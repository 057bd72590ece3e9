package enrichment

import (
	"net/netip"
	"slices"
	"strings"

	"installer/internal/doc"
)

func hostStages() []stage {
	return []stage{
		{"packages", []string{"fixed defaults"}, []string{"services.packages"}, (*enricher).fillPackages},
		{"patches", []string{"fixed defaults"}, []string{"patches"}, (*enricher).dropBlankPatches},
	}
}

func (e *enricher) fillPackages() {
	packages := e.service("packages")
	for _, verb := range []string{"install", "upgrade", "remove"} {
		if list := packages.Get(verb); list.Is(doc.List) {
			choice := &doc.Node{Kind: doc.Map, At: list.At, KeyAt: list.KeyAt}
			packages.Set(verb, choice)
			choice.Set("include", list)
		}
	}
	if upgrade := packages.Get("upgrade"); upgrade.Get("exclude") != nil {
		upgrade.Fill("include", []string{"*"}, "default beside exclude")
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

// dropBlankPatches leaves a setting alone where its template renders as nothing.
func (e *enricher) dropBlankPatches() {
	for _, patch := range e.items(e.root.Get("patches")) {
		settings := patch.Get("services", "sysctl")
		for _, name := range slices.Clone(settings.Keys()) {
			if e.rendersBlank(settings.Get(name)) {
				settings.Delete(name)
			}
		}
	}
}

func (c checker) checkHosts() {
	c.checkPackages()
	c.checkPatches()
	c.checkResolver()
	c.checkTime()
	profiles := c.unique("profile")
	for _, names := range c.service("kernel_security", "apparmor").Fields() {
		for _, name := range names.List() {
			profiles.add(name.Text, name)
		}
	}
	if selinux := c.cluster.Services.Security.SELinux; selinux.State == "disabled" && len(selinux.Permissive) > 0 {
		c.warn(c.service("kernel_security", "selinux", "permissive"), "has no effect while state is disabled")
	}
	c.warn(c.service("etc_hosts_generated"), "has no effect: these names are computed in every run; put your own under etc_hosts")
	c.warn(c.root.Get("globals", "ignore_unavailable_nodes_for_etchosts_update"),
		"has no effect: /etc/hosts is always updated on the hosts that answer, and the others are reported")
}

func (c checker) checkPackages() {
	section, packages := c.service("packages"), c.cluster.Services.Packages
	for _, verb := range []string{"install", "remove"} {
		if choice := section.Get(verb); choice.Get("exclude") != nil && choice.Get("include") == nil {
			c.refuseKey(choice, "needs include, to say which packages to %s", verb)
		}
	}
	for _, name := range section.Get("remove", "include").List() {
		if strings.Trim(name.Text, "*?") == "" {
			c.refuse(name, "this would remove the whole system; name the packages")
		} else if slices.Contains(packages.Install.Include, name.Text) {
			c.warn(name, "is under install too, so it stays")
		}
	}
	for _, verb := range []string{"install", "upgrade", "remove"} {
		for _, name := range section.Get(verb, "include").List() {
			if strings.HasSuffix(name.Text, "-") {
				c.refuse(name, "a package's name does not end in a dash")
			}
		}
	}
	for _, release := range []string{"debian", "ubuntu26.04"} {
		for _, setting := range section.Get("associations", release, "semanage").Fields() {
			c.warn(setting, "has no effect: semanage is installed only on the RHEL family")
		}
	}
	manager := section.Get("package_manager")
	if given := manager.Get("repositories"); packages.Manager.Replace && len(given.Keys())+len(given.List())+len(given.String()) == 0 {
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
		names := patch.Get("nodes").List()
		for name, setting := range patch.Get("services", "sysctl").Fields() {
			names = slices.Concat(names, setting.Get("nodes").List())
			value := setting.Get("value")
			if valued[name] = valued[name] || value != nil; !valued[name] && c.flag(setting.Get("install")) {
				c.refuseKey(setting, `the key "value" is missing`)
			}
			if shared := c.cluster.Services.Sysctl[name]; name == conntrackMax && value != nil && value.Text != shared.Value {
				c.warn(value, "kube-proxy has one conntrack size for all nodes, and may set this again; set it under services.sysctl")
			}
		}
		for _, name := range names {
			c.node(name)
		}
	}
}

func (c checker) checkResolver() {
	for _, server := range c.service("resolv.conf", "nameservers").List() {
		address, err := netip.ParseAddr(server.Text)
		if err != nil {
			c.refuse(server, "%.80q is not an IP address", server.Text)
		} else if address.IsLoopback() && server.Text != "127.0.0.53" && c.service("kubeadm_kubelet", "resolvConf") == nil {
			c.warn(server, "in a pod this address is the pod itself, so CoreDNS would forward in a loop; name another file in services.kubeadm_kubelet.resolvConf")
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
	if least, most := settings.Get("PollIntervalMinSec"), settings.Get("PollIntervalMaxSec"); most.Is(doc.Int) && c.number(most) < c.number(least) {
		c.refuse(most, "must be at least PollIntervalMinSec, which is %s", least.Text)
	}
}
