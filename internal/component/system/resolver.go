package system

import (
	"context"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	resolvConf  = "/etc/resolv.conf"
	stubAddress = "127.0.0.53"

	printOriginal = `if [ -e "$2" ]; then cat -- "$2"; elif [ -e "$1" ]; then cat -- "$1"; fi`
)

// Resolver makes /etc/resolv.conf a plain file with the inventory's servers, and keeps NetworkManager and dhclient from
// writing it. systemd-resolved and resolvconf leave a plain file alone. It is nil if there is nothing to look at.
func Resolver(h *host.Host, inv *inventory.Cluster) engine.Action {
	resolver := inv.Services.Resolver
	return optional(h, "resolver", resolver.Set(), func() engine.Action {
		var manager, client []resource.File
		if resolver.Set() && h.Facts.Has("NetworkManager") {
			const content = managedHeader + "[main]\ndns=none\nrc-manager=unmanaged\n"
			manager = []resource.File{{Path: "/etc/NetworkManager/conf.d/zz-installer.conf", Content: content}}
		}
		if hooks := h.Facts.System().DhclientHooks; resolver.Set() && h.Facts.Has("dhclient") && hooks != "" {
			client = []resource.File{{Path: hooks + "/zz-installer", Content: managedHeader + "make_resolv_conf() { :; }\n"}}
		}
		writers := engine.Sequence{
			resource.NewFiles(h, "dhclient", client...),
			networkManagerFiles(h, "NetworkManager", manager),
		}
		if !resolver.Set() {
			return engine.Sequence{replaceFile(h, resolvConf, ""), writers}
		}
		if len(resolver.Nameservers) > 0 {
			return append(writers, replaceFile(h, resolvConf, renderResolver(resolver, "")))
		}
		original := h.Probe(remote.Script("read", printOriginal, resolvConf, resolvConf+originalSuffix))
		return append(writers, resource.Later(func(ctx context.Context) (engine.Action, error) {
			own, err := original.Read(ctx)
			return replaceFile(h, resolvConf, renderResolver(resolver, own)), err
		}))
	})
}

// renderResolver adds the servers and options of the host's own file.
func renderResolver(resolver inventory.Resolver, own string) string {
	lines := []string{managedHeader}
	if domains := oneLine(resolver.Search); domains != "" {
		lines = append(lines, "search "+domains+"\n")
	}
	for _, server := range resolver.Nameservers {
		lines = append(lines, "nameserver "+server+"\n")
	}
	for line := range strings.Lines(own) {
		if strings.HasPrefix(line, "nameserver") || strings.HasPrefix(line, "options") {
			lines = append(lines, oneLine(line)+"\n")
		}
	}
	return strings.Join(lines, "")
}

// StubResolver reports whether /etc/resolv.conf points at systemd-resolved once Resolver has done its work.
func StubResolver(h *host.Host, inv *inventory.Cluster) bool {
	if servers := inv.Services.Resolver.Nameservers; len(servers) > 0 {
		return slices.Contains(servers, stubAddress)
	}
	return h.Facts.StubResolver || h.Facts.StubSetAside
}
