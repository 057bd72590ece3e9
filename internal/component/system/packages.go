// Package system prepares a host's operating system: swap, kernel modules and settings, names, packages and files.
package system

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

// Packages returns what the node's roles need from the host's repositories, containerd and the balancers aside.
// socat and ethtool are not among them: no kubeadm that we support does more than warn of their absence.
func Packages(h *host.Host, inv *inventory.Cluster) []string {
	named := func(debian, rhel string) string {
		if h.Facts.Family == host.RHEL {
			return rhel
		}
		return debian
	}
	names := []string{named("iproute2", "iproute")}
	if h.InKubernetes() {
		names = append(names, "curl", "iptables", named("conntrack", "conntrack-tools"))
		switch inv.Services.KubeProxy["mode"] {
		case "nftables":
			names = append(names, "nftables")
		case "ipvs":
			names = append(names, "ipset")
		}
		if pullsOverTLS(inv) {
			names = append(names, "ca-certificates")
		}
	}
	for _, file := range inv.Services.Thirdparties {
		if !file.Picks(h.Node) {
			continue
		}
		names = append(names, "curl")
		if strings.HasPrefix(strings.ToLower(file.Source), "https:") {
			names = append(names, "ca-certificates")
		}
		if file.Unpack != "" {
			names = append(names, "tar")
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// pullsOverTLS is false only if the cluster's images come from a plain HTTP mirror and no other mirror has TLS.
func pullsOverTLS(inv *inventory.Cluster) bool {
	repository, _ := inv.Services.Kubeadm["imageRepository"].(string)
	registry, _, _ := strings.Cut(repository, "/")
	mirrors := inv.Services.CRI.Registries
	return !strings.Contains(fmt.Sprint(mirrors[registry]), "http://") || strings.Contains(fmt.Sprint(mirrors), "https://")
}

// Thirdparties downloads those of the paths that the inventory gives the node. With no paths, it downloads all of
// the node's files but kubeadm, kubelet and kubectl, and removes those that have left the inventory.
func Thirdparties(h *host.Host, inv *inventory.Cluster, paths ...string) engine.Action {
	var set string
	if len(paths) == 0 {
		set = "thirdparties"
		paths = slices.DeleteFunc(slices.Sorted(maps.Keys(inv.Services.Thirdparties)), func(path string) bool {
			return path == "/usr/bin/kubeadm" || path == "/usr/bin/kubelet" || path == "/usr/bin/kubectl"
		})
	}
	var downloads []resource.Download
	for _, path := range paths {
		if download, picked := Thirdparty(h, inv, path); picked {
			downloads = append(downloads, download)
		}
	}
	return resource.NewDownloads(h, set, downloads...)
}

// Thirdparty returns the download for one path, and whether the inventory gives it to the node.
func Thirdparty(h *host.Host, inv *inventory.Cluster, path string) (resource.Download, bool) {
	file, listed := inv.Services.Thirdparties[path]
	return resource.Download{
		Path: path, Source: file.Source, SHA256: file.SHA256, SHA1: file.SHA1, Owner: file.Owner, Mode: file.Mode, Unpack: file.Unpack,
	}, listed && file.Picks(h.Node)
}
