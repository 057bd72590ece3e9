package preflight

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubelet"
	"installer/internal/component/system"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/resource"
	"installer/internal/supply"
)

// What one hop stages on a node, generously: its programs, and its images both packed and unpacked.
const (
	controlPlaneBytesPerHop = 1 << 30
	workerBytesPerHop       = 512 << 20
	addonBytesPerHop        = 256 << 20 // for a worker that keeps its kubelet
)

const removeSetting = "take it out of the inventory, or wherever it is set, and run `installer apply`"

func (u *upgradeCheck) checkStoredSettings() {
	minor := u.target.Version.Minor
	prepared, _ := u.Live.Cluster.PreparedFor(u.target)
	var removed []string
	for _, component := range kubeadmconfig.Components() {
		removed = append(removed, prepared.RefusedBy(minor, component.Name, prepared.Flags(component))...)
	}
	removed = append(removed, kubeadmconfig.RefusedGates(minor, "kube-proxy", gatesOf(u.Live.KubeProxy))...)
	removed = append(removed, kubeadmconfig.RefusedGates(minor, "kubelet", gatesOf(u.Live.Kubelet))...)
	for _, sentence := range removed {
		u.problem("", sentence, removeSetting)
	}
	if prepared.Rootless() {
		u.problem("", "the installer cannot upgrade a cluster with the gate RootlessControlPlane", removeSetting)
	}
}

func gatesOf(config overlay.Document) overlay.Document {
	return overlay.Get[overlay.Document](config, "featureGates")
}

func (u *upgradeCheck) checkControlPlane(ctx context.Context, h *host.Host) error {
	if u.interrupted[h.Name] {
		return nil
	}
	if err := controlplane.Healthy(ctx, h); err != nil {
		u.problem(h.Name, err.Error(), seeStatus)
		return nil
	}
	return errors.Join(u.checkRemovedAPIs(ctx, h), u.checkManifests(ctx, h))
}

func (u *upgradeCheck) checkRemovedAPIs(ctx context.Context, h *host.Host) error {
	client, err := cluster.APIOf(ctx, h)
	if err != nil {
		return err
	}
	defer client.Close()
	requested, err := client.RequestedRemovedAPIs(ctx)
	for _, hop := range u.Hops {
		for _, api := range requested[hop.Version.Minor.String()] {
			u.find(!u.IgnoreRemovedAPIs, h.Name, fmt.Sprintf("%s has been asked for since this API server started, "+
				"and is gone in %s", api, hop.Version.Minor),
				"move its clients to the newer version, then pass --ignore-removed-apis")
		}
	}
	return err
}

// checkManifests looks at what a node has beyond the cluster's configuration: from patches, which an upgrade keeps,
// or from edits by hand, which it would drop.
func (u *upgradeCheck) checkManifests(ctx context.Context, h *host.Host) error {
	live := u.Manifests[h.Name]
	if live[controlplane.APIServer].Tag() != u.Live.Version.String() || u.Resumed {
		return nil
	}
	source := controlplane.AsStored(h, u.Live.Cluster)
	rendered, err := controlplane.Render(ctx, h, source)
	if err != nil {
		u.problem(h.Name, "its manifests could not be compared with the cluster's configuration: "+err.Error(), "")
		return nil
	}
	keepFlag := "put it in the inventory and run `installer apply`, or undo the edit"
	keepField := "put them in a kubeadm patch in " + layout.Patches + ", or undo them"
	if !u.Live.Applied() {
		keepFlag = "run `installer apply` first, which keeps such edits"
		keepField = keepFlag
	}
	for _, component := range kubeadmconfig.Components() {
		running, kept := live[component.Name], rendered[component.Name]
		for _, flag := range running.FlagsLacking(kept) {
			u.problem(h.Name, fmt.Sprintf("%s has %s, which is not in the cluster's configuration, so an upgrade would drop it",
				component.Name, flag), keepFlag)
		}
		for _, flag := range kept.FlagsLacking(running) {
			if name, _, _ := strings.Cut(flag[2:], "="); running.Values(name) == nil {
				u.problem(h.Name, fmt.Sprintf("%s runs without %s, which an upgrade would bring back", component.Name, flag),
					"run `installer apply`, or remove the flag with a patch in "+layout.Patches)
			}
		}
		if fields := running.EditsOver(kept); len(fields) > 0 {
			u.problem(h.Name, fmt.Sprintf("the manifest of %s has edits that an upgrade would drop: %s",
				component.Name, strings.Join(fields, ", ")),
				keepField+"; "+source.Kubeadm+" must be the version that runs")
		}
		own := kept.Flags()
		maps.DeleteFunc(own, func(name string, _ any) bool {
			return u.Live.Cluster.Flags(component)[name] != nil || slices.Contains(catalog.KubeadmEtcdFlags(), name)
		})
		for _, sentence := range u.Live.Cluster.RefusedBy(u.target.Version.Minor, component.Name, own) {
			u.problem(h.Name, sentence, removeSetting)
		}
	}
	return nil
}

// checkKubeletEdits looks at config.yaml, which kubeadm writes anew.
func (u *upgradeCheck) checkKubeletEdits(ctx context.Context, h *host.Host, config overlay.Document) error {
	node := u.Live.Nodes[h.Name]
	if node == nil || u.interrupted[h.Name] {
		return nil
	}
	if err := u.KubeletFault(ctx, h, true); err != nil {
		u.problem(h.Name, err.Error(), seeStatus)
	}
	if kubelet.HasOwnConfig(h) {
		return nil
	}
	version, _ := cluster.KubeletVersion(node)
	fields, err := kubelet.HandEdits(ctx, h, config, u.Live.Kubelet, version == u.Live.Version)
	if len(fields) > 0 && version != u.target.Version {
		u.problem(h.Name, "its kubelet's config.yaml has edits that an upgrade would drop: "+strings.Join(fields, ", "),
			"put them in services.kubeadm_kubelet or services.kubeadm_patches.kubelet and run `installer apply`, or undo them")
	}
	return err
}

func (u *upgradeCheck) checkNode(ctx context.Context, h *host.Host) error {
	own := u.HopsOf(h)
	needed := int64(len(own))*workerBytesPerHop + int64(len(u.Hops)-len(own))*addonBytesPerHop
	if h.Is(inventory.ControlPlane) {
		needed = int64(len(u.Hops)) * controlPlaneBytesPerHop
	}
	if u.Runtimes[h.Name].MovesIn != nil {
		needed += containerd.ArchiveBytes
	}
	if h.Facts.FreeBytes < needed {
		u.find(!u.Resumed, h.Name,
			fmt.Sprintf("has %d MiB free under /var/lib, and staging needs %d", h.Facts.FreeBytes>>20, needed>>20),
			"free some space, or upgrade fewer minors at once")
	}
	for _, hop := range own {
		if message, fix := refusedKernel(hop, h); message != "" && catalog.Of(hop.Version.Minor).UpgradeVerifiesSystem {
			u.problem(h.Name, message, fix)
		}
	}
	return errors.Join(u.checkKubelet(ctx, h), u.checkRuntime(ctx, h), u.checkDownloads(ctx, h))
}

func (u *upgradeCheck) checkKubelet(ctx context.Context, h *host.Host) error {
	running, err := kubelet.Inspect(ctx, h)
	if err != nil {
		return err
	}
	minor := u.target.Version.Minor
	if program := h.Path(layout.Kubelet); !slices.Contains([]string{"", program, "/bin/kubelet"}, running.Program) {
		u.problem(h.Name, "its kubelet is "+running.Program+", and the installer upgrades "+program,
			"have kubelet.service start that one")
	}
	own := maps.Clone(gatesOf(running.Config))
	maps.DeleteFunc(own, func(name string, value any) bool { return gatesOf(u.Live.Kubelet)[name] == value })
	refused := kubeadmconfig.Refused(minor, "kubelet", running.Flags)
	for _, sentence := range append(refused, kubeadmconfig.RefusedGates(minor, "kubelet", own)...) {
		u.problem(h.Name, sentence, removeSetting)
	}
	// Hosts has looked at the inventory, but an upgrade does not apply that: it keeps the stored configuration.
	if h.Facts.CgroupV1 && catalog.Of(minor).RefusesCgroupV1 && running.Config["failCgroupV1"] != false {
		u.problem(h.Name, "has cgroup v1, and its kubelet does not run with failCgroupV1: false",
			"move the host to cgroup v2, or set that and run `installer apply`")
	}
	return u.checkKubeletEdits(ctx, h, running.Config)
}

func (u *upgradeCheck) checkDownloads(ctx context.Context, h *host.Host) error {
	var urls []string
	var files []resource.Download
	for _, hop := range u.HopsOf(h) {
		for _, file := range supply.StagedFiles(h, hop) {
			urls, files = append(urls, file.URLs(h.Facts.Arch)...), append(files, file)
		}
	}
	for _, path := range u.Following {
		if file, wanted := system.Thirdparty(h, u.target, path); wanted && h.Facts.State.Cluster != "" {
			files = append(files, file)
		}
	}
	if err := resource.RequireLocal(ctx, h, files...); err != nil {
		u.problem(h.Name, err.Error(), "")
	}
	failures, err := unreachable(ctx, h, urls...)
	for _, url := range slices.Sorted(maps.Keys(failures)) {
		u.problem(h.Name, failures[url].Error(), "put it on the mirror, or name a version that is there")
	}
	return err
}
