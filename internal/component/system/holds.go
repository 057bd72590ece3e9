package system

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"strings"

	"installer/internal/distro"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed rewrite.sh
var rewriteScript string

// Holds keeps automatic updates from replacing or restarting what the cluster runs on, since they do not drain.
// Only the updaters are told, so the package manager still does as it is asked, and the host's own holds stay.
func Holds(h *host.Host, inv *inventory.Cluster) engine.Action {
	var services []string
	for _, association := range heldPrograms(h, inv) {
		services = append(services, association.Service)
	}
	return hold(h, Held(h, inv), services)
}

// Held returns the sorted names of the packages that the cluster runs on at a host, whether or not it has them.
func Held(h *host.Host, inv *inventory.Cluster) (packages []string) {
	if h.InKubernetes() {
		packages = append(kubernetesPackages(), "containerd", "containerd.io", "runc")
	}
	for _, association := range heldPrograms(h, inv) {
		for _, spec := range association.Packages {
			packages = append(packages, h.Facts.System().Manager.NameOf(spec))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(packages)))
}

func heldPrograms(h *host.Host, inv *inventory.Cluster) (associations []inventory.Association) {
	var programs []string
	if h.InKubernetes() {
		programs = []string{"containerd"}
	}
	if h.Is(inventory.Balancer) {
		programs = append(programs, "haproxy", "keepalived")
	} else if inv.HasLocalProxy(h.Node) {
		programs = append(programs, "haproxy")
	}
	for _, program := range programs {
		associations = append(associations, inv.For(h.Node).Services.Packages.Association(h.Facts.Release(), program))
	}
	return associations
}

// Release undoes Holds.
func Release(h *host.Host) engine.Action { return hold(h, nil, nil) }

func hold(h *host.Host, packages, services []string) engine.Action {
	holds := h.Facts.System().Holds
	if holds.Config != "" {
		return holdInConfig(h, holds, packages)
	}
	var files []resource.File
	if contents := holds.Files(packages, services); len(packages) > 0 {
		for _, path := range slices.Sorted(maps.Keys(contents)) {
			files = append(files, resource.File{Path: path, Content: managedHeader + contents[path]})
		}
	}
	return resource.NewFiles(h, "holds", files...)
}

// holdInConfig keeps a block in the updater's one file, on a host that has it.
func holdInConfig(h *host.Host, holds distro.Holds, packages []string) engine.Action {
	content := h.Probe(host.Cat(holds.Config))
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		before, err := content.Read(ctx)
		if err != nil || before == "" || len(packages) == 0 && !strings.Contains(before, blockBegin) {
			return engine.Sequence{}, err
		}
		after, err := withHolds(before, holds, packages)
		if err != nil {
			engine.Warn(ctx, "%v", err)
		}
		// The file may hold a mail password, so its text stays out of the plan.
		change := engine.Change{Kind: "file", Name: holds.Config, Summary: "hold " + strings.Join(packages, ", ")}
		if !strings.Contains(after, blockBegin) {
			change.Summary = "release the held packages"
		} else if !strings.Contains(before, blockBegin) {
			change.Op = engine.Add
		}
		rewrite := remote.Script("rewrite", rewriteScript, holds.Config)
		rewrite.Stdin = []byte(after)
		return resource.If(after != before, resource.Due(change, h.Doing(rewrite))), nil
	})
}

// withHolds puts the block first, so that it can never hide a line of the user's. With an error, the file has no block.
func withHolds(file string, holds distro.Holds, packages []string) (string, error) {
	lines := slices.Concat(aroundBlock(file))
	own := strings.Join(append(lines, ""), "\n")
	if len(packages) == 0 {
		return own, nil
	}
	block, err := holds.Block(lines, packages)
	if err != nil {
		return own, err
	}
	return blockBegin + "\n" + block + blockEnd + "\n" + own, nil
}
