package enrichment

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
)

// The checks here find settings with which a node could not join.

func (c checker) protectsKernel(node inventory.Node) bool {
	const field = "protectKernelDefaults"
	protects := c.cluster.Services.Kubelet[field]
	for _, patch := range c.cluster.Services.KubeadmPatches["kubelet"] {
		if value, set := patch.Patch[field]; set && patch.Picks(node) {
			protects = value
		}
	}
	return node.InKubernetes() && protects == true
}

func (c checker) checkSysctls() {
	expected := map[string]int{
		"vm.overcommit_memory": 1, "vm.panic_on_oom": 0, "kernel.panic": 10, "kernel.panic_on_oops": 1,
		"kernel.keys.root_maxkeys": 1000000, "kernel.keys.root_maxbytes": 25000000,
	}
	check := func(scope inventory.Selector, settings map[string]inventory.Sysctl, n *doc.Node) {
		for name, want := range expected {
			setting := settings[name]
			if value, err := strconv.Atoi(strings.TrimSpace(setting.Value)); !setting.Install || err == nil && value == want {
				continue
			}
			if slices.ContainsFunc(c.cluster.Nodes, func(node inventory.Node) bool {
				return scope.Picks(node) && setting.Picks(node) && c.protectsKernel(node)
			}) {
				c.refuse(n.Get(name, "value"), "with protectKernelDefaults, the kubelet starts only if this is %d, and without it, the kubelet sets it to %[1]d; remove this setting", want)
			}
		}
	}
	check(inventory.Selector{}, c.cluster.Services.Sysctl, c.service("sysctl"))
	for i, patch := range c.cluster.Patches {
		check(patch.Selector, patch.Services.Sysctl, c.root.Get("patches").Item(i).Get("services", "sysctl"))
	}
}

func (c checker) checkModules() {
	for family, list := range c.service("modprobe").Fields() {
		var dropped []string
		for _, provider := range [][2]string{{"br_netfilter", "net.bridge."}, {"nf_conntrack", "net.netfilter.nf_conntrack"}} {
			needed := false
			for name, setting := range c.cluster.Services.Sysctl {
				needed = needed || setting.Install && strings.HasPrefix(name, provider[1])
			}
			if needed && !slices.ContainsFunc(c.cluster.Services.Modprobe[family], func(m inventory.Module) bool { return m.Name == provider[0] }) {
				dropped = append(dropped, provider[0])
			}
		}
		if len(dropped) > 0 && list.Typed() {
			c.warn(list, "this list replaces the default one and drops %s, which services.sysctl needs; add the item '<<': merge to keep the defaults", strings.Join(dropped, " and "))
		}
	}
}

func (c checker) checkThirdparties() {
	for destination, n := range c.service("thirdparties").Fields() {
		file := c.cluster.Services.Thirdparties[destination]
		source, _, _ := strings.Cut(file.Source, "?")
		if strings.HasSuffix(strings.ToLower(source), ".zip") || strings.HasSuffix(strings.ToLower(destination), ".zip") {
			c.refuse(n.Get("unpack"), "only tar archives can be unpacked, not zip")
		}
		if destination != "/usr/bin/kubeadm" && destination != "/usr/bin/kubelet" || !c.soundNodes || c.flawed[n] {
			continue
		}
		if i := slices.IndexFunc(c.cluster.Nodes, func(node inventory.Node) bool { return node.InKubernetes() && !file.Picks(node) }); i >= 0 {
			c.refuse(n, "every control plane and worker needs this file, and its groups and nodes leave out %s", c.cluster.Nodes[i].Name)
		}
	}
}

func (c checker) checkSkippedPhases() {
	essential := []string{
		"certs", "kubeconfig", "etcd", "control-plane", "kubelet-start", "upload-config", "mark-control-plane", "bootstrap-token",
		"control-plane-prepare", "control-plane-join", "etcd-join", "kubelet-wait-bootstrap",
	}
	for _, phase := range c.service("kubeadm_flags", "skipPhases").List() {
		// The CAs are copied over SSH, so there is nothing to download.
		if whole, part, _ := strings.Cut(phase.Text, "/"); slices.Contains(essential, whole) && part != "download-certs" {
			c.refuse(phase, "a node cannot be installed without the phase %s", phase.Text)
		}
	}
}

func (c checker) checkKubeletAddress() {
	addresses := []*doc.Node{c.service("kubeadm_kubelet", "address")}
	for _, patch := range c.service("kubeadm_patches", "kubelet").List() {
		addresses = append(addresses, patch.Get("patch", "address"))
	}
	for _, n := range addresses {
		if address, err := netip.ParseAddr(n.String()); err == nil && address.IsLoopback() {
			c.refuse(n, "the API server could not reach a kubelet that listens on loopback, so logs and exec would fail; remove this field")
		}
	}
}
