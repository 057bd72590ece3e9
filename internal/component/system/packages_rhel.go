package system

import (
	"regexp"
	"slices"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

// stockKernel matches RHEL 10's own kernels, with the variant if there is one, such as +64k.
var stockKernel = regexp.MustCompile(`^([\d._-]+\.el10[\d._]*\.(?:x86_64(?:_v2)?|aarch64))(?:\+(\w+))?$`)

// rhelPackages returns what a Kubernetes node of that family needs and its cloud images lack, unless the inventory excludes it.
func rhelPackages(h *host.Host, inv *inventory.Cluster) []string {
	if h.Facts.Family != host.RHEL || !h.InKubernetes() {
		return nil
	}
	var specs []string
	add := func(name, version string) {
		if !slices.ContainsFunc(inv.Services.Packages.Install.Exclude, func(pattern string) bool { return resource.Matches(pattern, name) }) {
			specs = append(specs, name+version)
		}
	}
	// Upstream's containerd comes with no policy. Installing one relabels files, which is not done under running pods.
	// A restore prepares a node while they still run; a host that was rebuilt for it has no containerd yet.
	if state := h.Facts.State; !state.Member() && (state.Joining != host.Restoring || !h.Facts.Has("containerd")) {
		add("container-selinux", "")
	}
	// br_netfilter and iptables' matches are in this package. With no version, dnf would take a newer kernel's.
	switch kernel := stockKernel.FindStringSubmatch(h.Facts.Kernel); {
	case kernel == nil:
	case kernel[2] == "":
		add("kernel-modules-extra", "-"+kernel[1])
	default:
		add("kernel-"+kernel[2]+"-modules-extra", "-"+kernel[1])
	}
	return specs
}
