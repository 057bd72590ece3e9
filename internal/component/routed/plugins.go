// Package routed is the built-in pod network: a bridge on each node, and a host route to every other node's pods.
package routed

import (
	"context"
	"strconv"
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
	text, _, _ := strings.Cut(h.Facts.OSVersion, ".")
	if major, _ := strconv.Atoi(text); h.Facts.Family == host.RHEL && major >= 10 {
		return []string{"ca-certificates", "curl", "iptables", "tar"} // it has no plugins, so they come from upstream
	}
	return []string{"containernetworking-plugins", "iptables"}
}

// Plugins links the CNI plugins that /opt/cni/bin lacks to the distribution's, or else to upstream's.
func Plugins(h *host.Host) engine.Action {
	probe := h.Probe(remote.Script("find-plugins", findPlugins, pluginFolder, upstreamFolder))
	var targets []string
	var download bool
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			output, err := probe.Read(ctx)
			var changes []engine.Change
			targets, download = nil, false
			for line := range strings.Lines(output) {
				plugin, target, found := strings.Cut(strings.TrimSpace(line), " ")
				if !found {
					target, download = upstreamFolder+"/"+plugin, true
				}
				targets = append(targets, target)
				path := pluginFolder + "/" + plugin
				changes = append(changes, engine.Change{Op: engine.Add, Kind: "file", Name: path, Summary: "link"})
			}
			return changes, err
		},
		OnApply: func(ctx context.Context, _ []engine.Change) error {
			if download {
				archive := catalog.CNIPlugins()
				err := engine.Converge(ctx, resource.NewDownload(h, resource.Download{
					Path: upstreamFolder + ".tar.gz", Source: archive.URL, ChecksumURL: archive.ChecksumURL, Mode: 0o644, Unpack: upstreamFolder,
				}))
				if err != nil {
					return err
				}
			}
			return h.Do(ctx, remote.Script("link-plugins", linkPlugins, append([]string{pluginFolder}, targets...)...))
		},
	}
}
