package containerd

import (
	"maps"
	"path"
	"regexp"
	"slices"

	"installer/internal/catalog"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
)

// OtherSources tells a user who cannot have the archive from GitHub what to do.
const OtherSources = "name mirrors in downloads.containerd and downloads.runc, use a bundle, " +
	"or keep to a package by naming it in services.packages.associations.containerd.package_name"

var archiveName = regexp.MustCompile(`(^|/)(cri-)?containerd(-cni|-static)?(-v?\d[^/]*)?\.(tar|tgz)[^/]*$`)

// Chosen returns the setting by which the user provides a host's containerd, or nothing if that is left to us.
func Chosen(h *host.Host, inv *inventory.Cluster) string {
	if association(h, inv).Chosen || Renamed(h, inv) {
		return "services.packages.associations.containerd"
	}
	for _, destination := range slices.Sorted(maps.Keys(inv.Services.Thirdparties)) {
		file := inv.Services.Thirdparties[destination]
		unpacked := file.Unpack != "" && (archiveName.MatchString(destination) || archiveName.MatchString(file.Source))
		if file.Picks(h.Node) && (unpacked || onPath(destination, name)) {
			return "services.thirdparties." + destination
		}
	}
	return ""
}

// Renamed reports whether the inventory names another program, unit or configuration file than the archive's.
func Renamed(h *host.Host, inv *inventory.Cluster) bool {
	a := association(h, inv)
	return a.Executable != name && a.Executable != programPath || a.Service != name || a.Config != configPath
}

func association(h *host.Host, inv *inventory.Cluster) inventory.Association {
	return inv.For(h.Node).Services.Packages.Association(h.Facts.Release(), name)
}

func onPath(file, program string) bool {
	folder, base := path.Split(file)
	searched := []string{"/usr/local/sbin/", "/usr/local/bin/", "/usr/sbin/", "/usr/bin/", "/sbin/", "/bin/"}
	return base == program && slices.Contains(searched, folder)
}

// bringsRunc reports whether services.thirdparties has a runc for the host, which ours would replace or hide.
func bringsRunc(h *host.Host, inv *inventory.Cluster) bool {
	for destination, file := range inv.Services.Thirdparties {
		if file.Picks(h.Node) && onPath(destination, "runc") {
			return true
		}
	}
	return false
}

// Keeps reports whether a host keeps the containerd that it has. One that has run pods does, until an upgrade.
func Keeps(h *host.Host, inv *inventory.Cluster, installed catalog.Containerd) bool {
	served := h.Facts.State.Member() || h.Facts.State.Joining == host.Restoring
	return installed.Supports(inv.Version.Minor) || installed.Works() && (served || acceptsOlder(h, inv))
}

// acceptsOlder reports whether any containerd that works will do: the user's own, or a bundle's only one.
func acceptsOlder(h *host.Host, inv *inventory.Cluster) bool {
	if h.Bundle != nil {
		if _, held := h.Bundle.Files[archive(inv).Key(h.Facts.Arch)]; !held {
			return true
		}
	}
	return Chosen(h, inv) != ""
}

// PackageSets returns the packages that may bring containerd and runc, best first. Docker's build holds both.
func PackageSets() [][]string { return [][]string{{"containerd", "runc"}, {"containerd.io"}} }

// Packages returns the best of PackageSets for the offered versions, or nil if the host needs the archive.
func Packages(h *host.Host, inv *inventory.Cluster, offered map[string]string) []string {
	supported := func(c catalog.Containerd) bool { return c.Supports(inv.Version.Minor) }
	if set := firstSet(inv.For(h.Node), offered, supported); set != nil || !acceptsOlder(h, inv) {
		return set
	}
	return firstSet(inv.For(h.Node), offered, catalog.Containerd.Works)
}

func firstSet(inv *inventory.Cluster, offered map[string]string, fits func(catalog.Containerd) bool) []string {
	for _, set := range PackageSets() {
		removed := resource.AnyMatches(inv.Services.Packages.Remove.Include, set...)
		if !removed && fits(catalog.ContainerdIn(offered[set[0]])) {
			return set
		}
	}
	return nil
}
