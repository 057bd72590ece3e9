package system

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed modules_missing.sh
var modulesMissingScript string

const managedHeader = "# Written by installer from cluster.yaml. Edits are overwritten.\n"

// ModulesMayBePackaged reports whether packages may bring a module, or modprobe itself, and so must come first.
func ModulesMayBePackaged(h *host.Host, inv *inventory.Cluster) bool {
	packages := inv.For(h.Node).Services.Packages
	return h.Facts.System().PackagedModules || len(packages.Install.Include) > 0 || packages.Mandatory["kmod"]
}

// Modules loads the node's kernel modules, now and at boot. One that leaves the inventory stays loaded until a reboot.
func Modules(h *host.Host, inv *inventory.Cluster) engine.Action {
	var names []string
	for _, module := range h.Sees(inv).Services.Modprobe[h.Facts.Release()] {
		name := strings.ReplaceAll(module.Name, "-", "_") // as the kernel spells it
		if module.Install && module.Picks(h.Node) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return resource.NewFiles(h, "modules")
	}
	missing := h.Probe(remote.Script("missing-modules", modulesMissingScript, names...))
	like := engine.Change{Op: engine.Add, Kind: "module", Summary: "load"}
	load := resource.Listed(missing, like, func(ctx context.Context, names []string) error {
		if err := h.Do(ctx, remote.Command(append([]string{"modprobe", "--all", "--"}, names...)...)); err != nil {
			return fmt.Errorf("%w\ninstall the kernel's modules, or set install: false under services.modprobe.%s",
				err, h.Facts.Release())
		}
		return nil
	})
	return engine.Sequence{load, resource.NewFiles(h, "modules", resource.File{
		Path: "/etc/modules-load.d/installer.conf", Content: managedHeader + strings.Join(names, "\n") + "\n",
	})}
}
