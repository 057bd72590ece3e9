package phase

import (
	"installer/internal/component/kubeadm"
	"installer/internal/component/userfiles"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/policy"
	"installer/procedures/internal/observe"
)

// placeFiles adds the user's own files, which are in place before kubeadm runs or a component restarts,
// and then the post hooks that an interrupted run has left pending on a member.
func placeFiles(g *Graph, own *userfiles.Set, h *host.Host, last *engine.Step) *engine.Step {
	if len(g.Inventory.PathsOf(h.Node)) > 0 {
		last = g.Add("own files", h.Name, g.unlessKept(h, "files", own.Place(h)), last)
	}
	if len(g.Inventory.For(h.Node).Hooks.Post) > 0 && h.Facts.State.Member() {
		last = g.Add("hooks", h.Name, kubeadm.PendingHooks(h, g.Inventory), last)
	}
	return last
}

// removeFiles takes away the files that have left the inventory, once no component that named one can be rolled back.
func removeFiles(g *Graph, hosts *Hosts, configured *engine.Step) {
	for _, h := range g.Hosts {
		if h.Facts.State.Cluster != "" {
			remove := g.withNewSettings(userfiles.Remove(h, filesInUse(g.Snapshot, h)...))
			g.Add("former files", h.Name, remove, configured).Following(hosts.Prepared[h]) // both write one record
		}
	}
}

// filesInUse are the user's files, the downloads, and all that a control plane is still told to read. Its components
// would run on without such a file until they next start, and it may hold the only key to the Secrets.
func filesInUse(seen *observe.Snapshot, h *host.Host) []string {
	paths := seen.Inventory.PathsOf(h.Node)
	for path, download := range seen.Inventory.Services.Thirdparties {
		if download.Picks(h.Node) {
			paths = append(paths, path)
		}
	}
	if !h.Is(inventory.ControlPlane) {
		return paths
	}
	if external := seen.Inventory.ExternalEtcd(); external != nil {
		paths = append(paths, external.Paths()...)
	}
	for _, component := range kubeadmconfig.Components() {
		volumes := overlay.Get[[]any](seen.Config.Document, append(component.Path, "extraVolumes")...)
		for _, flag := range seen.Config.Flags(component) {
			for _, value := range kubeadmconfig.FlagValues(flag) {
				paths = append(paths, policy.Locate(volumes, value))
			}
		}
	}
	return paths
}
