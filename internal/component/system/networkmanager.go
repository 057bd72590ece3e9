package system

import (
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

const unmanagedPath = "/etc/NetworkManager/conf.d/zz-installer-pods.conf"

// Unmanaged keeps NetworkManager off the pod network's interfaces, whose routes it would disturb.
// It is nil if there is nothing to look at.
func Unmanaged(h *host.Host, inv *inventory.Cluster) engine.Action {
	var names []string
	switch {
	case !h.InKubernetes() || !h.Facts.Has("NetworkManager"):
	case inv.Plugins.Calico.Install:
		names = []string{"cali*", "tunl*", "vxlan.calico", "vxlan-v6.calico", "wireguard.cali", "wg-v6.cali"}
	case inv.Plugins.Flannel.Install:
		names = []string{"flannel*"}
	}
	return optional(h, "unmanaged", len(names) > 0, func() engine.Action {
		var files []resource.File
		if len(names) > 0 { // += keeps the devices that the host's own files name
			files = append(files, resource.File{
				Path: unmanagedPath,
				Content: managedHeader + "[keyfile]\nunmanaged-devices+=interface-name:" +
					strings.Join(names, ";interface-name:") + "\n",
			})
		}
		return networkManagerFiles(h, "unmanaged", files)
	})
}

// networkManagerFiles reloads NetworkManager after a change. All sets share one pending reload, and so one step.
func networkManagerFiles(h *host.Host, set string, files []resource.File) engine.Action {
	const reload = `! systemctl is-active --quiet NetworkManager.service || systemctl reload NetworkManager.service`
	return notifying(h, resource.NewFiles(h, set, files...),
		engine.Change{Kind: "service", Name: "NetworkManager", Summary: "reload"},
		h.Doing(remote.Script("systemctl", reload)))
}
