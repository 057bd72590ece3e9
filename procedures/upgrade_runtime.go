package procedures

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/component/containerd"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/preflight"
	"installer/internal/resource"
)

// planRuntimes gives each node the hop, if any, in which its containerd moves.
func (u *upgrade) planRuntimes(states map[string]containerd.State) {
	u.runtimes = map[string]preflight.Runtime{}
	for _, h := range u.nodes() {
		runtime := preflight.Runtime{State: states[h.Name]}
		if containerd.Chosen(h, u.Inventory) == "" {
			runtime.MovesIn = hopThatMoves(runtime.State, u.from.Minor, u.hops)
		}
		u.runtimes[h.Name] = runtime
	}
}

// hopThatMoves returns the first hop to a new minor that upstream does not support a containerd with.
// A resumed run may find every kubelet at that minor, and then the staged archive tells of the move.
func hopThatMoves(state containerd.State, from catalog.Minor, hops []*inventory.Cluster) *inventory.Cluster {
	for _, hop := range hops {
		if state.Moving || state.Version != "" && !state.Version.Supports(hop.Version.Minor) && (hop.Version.Minor > from || state.Staged) {
			return hop
		}
	}
	return nil
}

func (u *upgrade) movesRuntime(h *host.Host, hop *inventory.Cluster) bool {
	return u.runtimes[h.Name].MovesIn == hop
}

// runtime is what a hop does to a drained node's containerd. The pause image follows only on a host that we configure.
func (u *upgrade) runtime(h *host.Host, hop *inventory.Cluster) engine.Action {
	var image string
	if h.Facts.State.Cluster != "" {
		image = containerd.SandboxImage(u.live.KeepLiveValues(hop))
	}
	if u.movesRuntime(h, hop) {
		return containerd.Move(h, hop, image)
	}
	return containerd.Sandbox(h, image, nil)
}

// recoverRuntimes finishes each interrupted move that has left a node, or the API, without containerd. Nothing else could go on.
func (u *upgrade) recoverRuntimes(states map[string]containerd.State, apiDown bool) (added bool) {
	for _, h := range u.nodes() {
		if state := states[h.Name]; state.Moving && (!state.Active || apiDown && h.Is(inventory.ControlPlane)) {
			added = true
			u.Add("recover containerd", h.Name, resource.Once(
				engine.Change{Kind: "runtime", Name: "containerd", Summary: "finish the interrupted move", Restarts: []string{"containerd"}},
				func(ctx context.Context) error { return engine.Converge(ctx, containerd.Move(h, u.Inventory, "")) },
			))
		}
	}
	return added
}

// runtimeMoves describes a hop's moves, one line for each version that goes.
func (u *upgrade) runtimeMoves(hop *inventory.Cluster) (lines []string) {
	nodes := map[catalog.Containerd][]string{}
	for _, h := range u.nodes() {
		if u.movesRuntime(h, hop) {
			nodes[u.runtimes[h.Name].Version] = append(nodes[u.runtimes[h.Name].Version], h.Name)
		}
	}
	for _, version := range slices.Sorted(maps.Keys(nodes)) {
		lines = append(lines, fmt.Sprintf("~ containerd %s to %s, in the drain of %s", version, containerd.ArchiveVersion(), strings.Join(nodes[version], ", ")))
	}
	return lines
}
