package containerd

import (
	"context"
	_ "embed"
	"strings"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

//go:embed containerd.service
var unit string

// These come before a package's files, on the PATH and for systemd.
const (
	programPath = "/usr/local/bin/containerd"
	runcPath    = "/usr/local/sbin/runc"
	unitPath    = "/etc/systemd/system/containerd.service"
	// archivePath outlives a reset of the installer's records, like the programs that come out of it.
	archivePath = "/usr/local/lib/installer/containerd.tar.gz"
)

func archive(inv *inventory.Cluster) resource.Download {
	file := catalog.ContainerdArchive(inv.Downloads.Containerd)
	return resource.Download{
		Path: archivePath, Source: file.URL, ChecksumURL: file.ChecksumURL,
		Mode: 0o644, Unpack: "/usr/local", Stall: inv.Globals.TimeoutDownload,
	}
}

// Upstream returns the files that a host fetches in place of a package.
func Upstream(h *host.Host, inv *inventory.Cluster) []resource.Download {
	if bringsRunc(h, inv) {
		return []resource.Download{archive(inv)}
	}
	runc := catalog.RuncBinary(inv.Downloads.Runc)
	return []resource.Download{
		{Path: runcPath, Source: runc.URL, ChecksumURL: runc.ChecksumURL, Stall: inv.Globals.TimeoutDownload},
		archive(inv),
	}
}

// upstreamPaths returns all that putting the archive in place writes.
func upstreamPaths(h *host.Host, inv *inventory.Cluster) []string {
	paths := []string{unitPath, programPath, programPath + "-shim-runc-v2", programPath + "-stress", "/usr/local/bin/ctr"}
	for _, file := range Upstream(h, inv) {
		paths = append(paths, file.Path)
	}
	return paths
}

// unitFile keeps a unit of the user's. Obstacles has seen that it starts the archive's program.
func unitFile(h *host.Host) engine.Action {
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		text, err := h.ReadFile(ctx, unitPath)
		ours := text == "" || strings.HasPrefix(text, "# Written by installer")
		return resource.If(ours, resource.NewFiles(h, "", resource.File{Path: unitPath, Content: unit})), err
	})
}
