// Package system prepares a host's operating system: swap, the kernel, names, packages, time, firewalls and files.
package system

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/resource"
)

// Packages returns what the node needs from the host's repositories, containerd aside: what its roles take, what other
// components add in more, and the inventory's own list. A program's name, such as haproxy, stands for its association.
// socat and ethtool are not among them: no kubeadm that we support does more than warn of their absence.
func Packages(h *host.Host, inv *inventory.Cluster, more ...string) []string {
	inv = inv.For(h.Node)
	settings := inv.Services.Packages
	names := slices.Concat(more, neededPackages(h, inv))
	for _, program := range []string{"curl", "openssl", "unzip", "kmod", "semanage"} {
		if settings.Mandatory[program] && (program != "semanage" || h.Facts.System().ContainerPolicy != "") {
			names = append(names, program)
		}
	}
	specs := nodePackages(h, inv)
	for _, name := range names {
		if wanted, said := settings.Mandatory[name]; wanted || !said {
			specs = append(specs, settings.Association(h.Facts.Release(), name).Packages...)
		}
	}
	for _, spec := range settings.Install.Include {
		name, _, _ := strings.Cut(spec, "=")
		if !resource.AnyMatches(settings.Install.Exclude, name) {
			specs = append(specs, spec)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(specs)))
}

// nodePackages returns what a Kubernetes node needs and cloud images lack, unless the inventory excludes it.
func nodePackages(h *host.Host, inv *inventory.Cluster) (specs []string) {
	system, state := h.Facts.System(), h.Facts.State
	wanted := func(name string) bool {
		return name != "" && h.InKubernetes() && !resource.AnyMatches(inv.Services.Packages.Install.Exclude, name)
	}
	// Upstream's containerd comes with no policy. Installing one relabels files, which is not done under running pods.
	// A restore prepares a node while they still run; a host that was rebuilt for it has no containerd yet.
	runsPods := state.Member() || state.Joining == host.Restoring && h.Facts.Has("containerd")
	if wanted(system.ContainerPolicy) && !runsPods {
		specs = append(specs, system.ContainerPolicy)
	}
	if modules := system.Manager.KernelModules(h.Facts.Kernel); wanted(modules.Name) {
		specs = append(specs, system.Manager.Exact(modules))
	}
	return specs
}

func neededPackages(h *host.Host, inv *inventory.Cluster) []string {
	names := []string{"iproute2"}
	if service := TimeService(h, inv); service != "" {
		names = append(names, service)
	}
	if h.InKubernetes() {
		names = append(names, "curl", "iptables", "conntrack")
		if len(inv.Services.Audit.Rules) > 0 {
			names = append(names, "audit")
		}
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
	if s3 := inv.Backups.S3; s3 != nil && h.Is(inventory.ControlPlane) && inv.ExternalEtcd() == nil {
		names = append(names, "age")
		if strings.HasPrefix(s3.Endpoint, "https:") {
			names = append(names, "ca-certificates")
		}
	}
	for destination, file := range inv.Services.Thirdparties {
		if !file.Picks(h.Node) {
			continue
		}
		names = append(names, "curl")
		source, _, _ := strings.Cut(strings.ToLower(file.Source), "?")
		if strings.HasPrefix(source, "https:") {
			names = append(names, "ca-certificates")
		}
		switch {
		case file.Unpack == "":
		case strings.HasSuffix(source, ".zip") || strings.HasSuffix(strings.ToLower(destination), ".zip"):
			names = append(names, "unzip")
		default:
			names = append(names, "tar")
		}
	}
	return names
}

// NewPackages declares a host's packages with the inventory's settings, and the versions that the reference hosts have.
func NewPackages(h *host.Host, inv *inventory.Cluster, references []*host.Host, specs ...string) *resource.Packages {
	settings, packages := inv.For(h.Node).Services.Packages, resource.NewPackages(h, specs...)
	packages.LockTimeout = inv.Globals.PackageLockLimit()
	packages.Exclude, packages.References = settings.Install.Exclude, references
	for _, program := range []string{
		"containerd", "haproxy", "keepalived", "audit", "conntrack", "iptables",
		"openssl", "curl", "unzip", "semanage", "kmod",
	} {
		if a := settings.Association(h.Facts.Release(), program); a.CacheVersions {
			packages.Copied = append(packages.Copied, a.Packages...)
			if program == "containerd" && !a.Chosen {
				packages.Copied = append(packages.Copied, "containerd.io")
			}
		}
	}
	return packages
}

// Software puts the repositories and removals before install, which installs the packages, and the upgrades after it.
// The upgrades leave out what is Held, since nothing drains the node for them.
func Software(h *host.Host, inv *inventory.Cluster, packages *resource.Packages, install engine.Action) engine.Action {
	inv = inv.For(h.Node)
	var removal, upgrade engine.Action
	if choice := inv.Services.Packages.Remove; len(choice.Include) > 0 {
		removal = packages.Removal(choice.Include, choice.Exclude, inUsePackages(h, inv)...)
	}
	if choice := inv.Services.Packages.Upgrade; len(choice.Include) > 0 {
		upgrade = upgradeUnlessHeld(h, packages, choice, Held(h, inv))
	}
	return Series(repositories(h, inv, packages), removal, install, upgrade)
}

// upgradeUnlessHeld warns once of the held packages that the choice names outright.
func upgradeUnlessHeld(
	h *host.Host, packages *resource.Packages, choice inventory.PackageChoice, held []string,
) engine.Action {
	var include, named []string
	for _, spec := range choice.Include {
		if name := h.Facts.System().Manager.NameOf(spec); !slices.Contains(held, name) {
			include = append(include, spec)
		} else if !slices.Contains(kubernetesPackages(), name) {
			named = append(named, spec)
		}
	}
	var upgrade engine.Action = engine.Sequence{}
	if len(include) > 0 {
		upgrade = packages.Upgrade(include, slices.Concat(choice.Exclude, kubernetesPackages(), held))
	}
	if len(named) == 0 {
		return upgrade
	}
	var once sync.Once
	return engine.Funcs{OnApply: upgrade.Apply, OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		once.Do(func() {
			engine.Warn(ctx, "services.packages.upgrade passes over %s, which the cluster runs on; "+
				"`installer patch-os` upgrades such packages after a drain", strings.Join(named, ", "))
		})
		return upgrade.Check(ctx)
	}}
}

// kubernetesPackages may have brought an adopted node's programs, whose version only a cluster upgrade changes.
func kubernetesPackages() []string { return []string{"kubeadm", "kubectl", "kubelet"} }

// inUsePackages returns the packages that a member runs on, though we may never have asked for them by name.
// The runtime may go only to make room for one that the inventory names.
func inUsePackages(h *host.Host, inv *inventory.Cluster) []string {
	switch {
	case !h.Facts.State.Member():
		return nil
	case inv.Services.Packages.Association(h.Facts.Release(), "containerd").Chosen:
		return kubernetesPackages()
	}
	return append(kubernetesPackages(), "containerd", "containerd.io", "runc")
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
		paths = slices.DeleteFunc(slices.Sorted(maps.Keys(inv.Services.Thirdparties)), isProgram)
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
	download := resource.Thirdparty(inv, path)
	download.Path = h.Path(path)
	return download, listed && file.Picks(h.Node)
}

// isProgram reports whether a path is one of Kubernetes' own programs, which never leave a host.
func isProgram(path string) bool { return slices.Contains(layout.Programs(), path) }
