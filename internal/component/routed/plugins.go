// Package routed is the built-in pod network: a bridge on each node, and a host route to every other node's pods.
package routed

import (
	"context"
	"strings"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	pluginFolder   = "/opt/cni/bin"
	upstreamFolder = "/usr/local/lib/installer/cni"

	// findPlugins prints each missing plugin, followed by where the host has it, if it does.
	findPlugins = `
for plugin in bridge host-local loopback portmap; do
	[ ! -e "$1/$plugin" ] || continue
	found=
	for folder in "$2" /usr/libexec/cni /usr/lib/cni; do
		[ ! -x "$folder/$plugin" ] || found=$folder/$plugin
	done
	echo "$plugin $found"
done`
	// Only a link that leads nowhere can be in the way.
	linkPlugins = `
folder=$1; shift
mkdir -p "$folder"
for plugin; do [ -e "$folder/${plugin##*/}" ] || ln -sf "$plugin" "$folder/"; done`
)

// Packages returns what the network needs from the host's repositories.
func Packages(h *host.Host) []string {
	if h.Facts.System().LacksCNIPlugins {
		return []string{"ca-certificates", "curl", "iptables", "tar"} // for upstream's archive
	}
	return []string{"containernetworking-plugins", "iptables"}
}

// Plugins links the CNI plugins that /opt/cni/bin lacks to the distribution's, or else to upstream's.
func Plugins(h *host.Host) engine.Action {
	probe := h.Probe(remote.Script("find-plugins", findPlugins, pluginFolder, upstreamFolder))
	var targets []string
	var download bool
	return resource.Probed(probe, func(output string) []engine.Change {
		var links []string
		targets, download = nil, false
		for line := range strings.Lines(output) {
			plugin, target, found := strings.Cut(strings.TrimSpace(line), " ")
			if !found {
				target, download = upstreamFolder+"/"+plugin, true
			}
			targets, links = append(targets, target), append(links, pluginFolder+"/"+plugin)
		}
		return resource.Changes(engine.Change{Op: engine.Add, Kind: "file", Summary: "link"}, links...)
	}, func(ctx context.Context, _ []engine.Change) error {
		if download {
			archive := catalog.CNIPlugins()
			err := engine.Converge(ctx, resource.NewDownload(h, resource.Download{
				Path: upstreamFolder + ".tar.gz", Mode: 0o644, Unpack: upstreamFolder,
				Source: archive.URL, ChecksumURL: archive.ChecksumURL,
			}))
			if err != nil {
				return err
			}
		}
		return h.Do(ctx, remote.Script("link-plugins", linkPlugins, append([]string{pluginFolder}, targets...)...))
	})
}
