package procedures

import (
	"context"
	"fmt"
	"strings"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/kubelet"
	"installer/internal/component/plugins"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

// upgradePreview is what an upgrade shows before it asks.
type upgradePreview struct {
	Format        int             `json:"format"`
	From          catalog.Version `json:"from"`
	To            catalog.Version `json:"to"`
	Hops          []hopPreview    `json:"hops"`
	ControlPlanes []string        `json:"control_planes"`
	Workers       []string        `json:"workers"`
	WorkersAtOnce int             `json:"workers_at_once"`
	Hooks         hookList        `json:"hooks,omitempty"`
}

type hopPreview struct {
	Version catalog.Version `json:"version"`
	Changes []string        `json:"changes"`
}

func (u *upgrade) preview() upgradePreview {
	preview := upgradePreview{
		Format: 1, From: u.from, To: u.Inventory.Version, Hops: previewHops(u.live.Cluster, u.hops),
		ControlPlanes: cluster.Names(u.planes), Workers: cluster.Names(u.workers), Hooks: listHooks(u.Inventory),
	}
	for i, hop := range u.hops {
		preview.Hops[i].Changes = append(preview.Hops[i].Changes, u.runtimeMoves(hop)...)
		preview.WorkersAtOnce = u.limits.Workers.Size
	}
	return preview
}

// outline has a change for all that the hops have yet to do.
func (u *upgrade) outline() *engine.Graph {
	graph, config := &engine.Graph{}, u.live.Cluster
	add := func(step, host string, change engine.Change) { graph.Add(step, host, resource.Once(change, nil)) }
	for _, hop := range u.hops {
		to := hop.Version.String()
		var settings []string
		config, settings = config.PreparedFor(hop)
		for _, setting := range settings {
			op := map[byte]engine.Op{'+': engine.Add, '-': engine.Delete}[setting[0]]
			add(setting+" for "+to, "", engine.Change{Op: op, Kind: "setting", Name: setting[2:]})
		}
		add("add-ons "+to, "", engine.Change{Kind: "cluster", Name: hop.Name, Summary: "move to " + to})
		for _, step := range u.plugins[hop].Installs() {
			graph.Add("plugin "+step.Name+" for "+to, "", outlinePlugin(step, hop == u.hops[0], to))
		}
		for _, h := range u.nodes() {
			version, known := catalog.Version{}, false
			if node := u.live.Nodes[h.Name]; node != nil {
				version, known = cluster.KubeletVersion(node)
			}
			if !known || version.Compare(hop.Version) < 0 {
				add("kubelet "+to, h.Name, restartsPlane(h, engine.Change{
					Kind: "node", Name: "programs", Summary: "move to " + to, Restarts: []string{"kubelet"}, Drains: u.CanDrain(),
				}))
			}
			if u.movesRuntime(h, hop) {
				add("containerd for "+to, h.Name, restartsPlane(h, engine.Change{
					Kind: "runtime", Name: "containerd", Summary: "move to " + string(containerd.ArchiveVersion()), Restarts: []string{"containerd"}, Drains: u.CanDrain(),
				}))
			}
		}
	}
	return graph
}

// outlinePlugin shows a plugin's objects where they can be compared: in the next hop, if today's API takes them.
func outlinePlugin(step plugins.Step, next bool, to string) engine.Action {
	return engine.Funcs{OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		if next {
			if changes, err := step.Action.Check(ctx); err == nil || diag.IsRefusal(err) {
				return changes, err
			}
		}
		return []engine.Change{{Kind: "plugin", Name: step.Name, Summary: "move to its version for " + to}}, nil
	}}
}

func previewHops(config kubeadmconfig.Cluster, hops []*inventory.Cluster) []hopPreview {
	previews := []hopPreview{}
	for _, hop := range hops {
		var changes []string
		config, changes = config.PreparedFor(hop)
		if flag := kubelet.RetiredFlag(hop.Version.Minor); flag != kubelet.RetiredFlag(hop.Version.Minor-1) {
			changes = append(changes, "- kubelet --"+flag)
		}
		previews = append(previews, hopPreview{hop.Version, append([]string{}, changes...)})
	}
	return previews
}

func (p upgradePreview) String() string {
	if len(p.Hops) == 0 {
		return fmt.Sprintf("The cluster already runs %s.\n", p.To)
	}
	var text strings.Builder
	fmt.Fprintf(&text, "Upgrade from %s to %s:\n", p.From, p.To)
	for i, hop := range p.Hops {
		fmt.Fprintf(&text, "  hop %d: %s\n", i+1, hop.Version)
		for _, change := range hop.Changes {
			fmt.Fprintf(&text, "    %s\n", change)
		}
	}
	planes := strings.Join(p.ControlPlanes, ", ")
	fmt.Fprintf(&text, "In each hop, after an etcd snapshot:\n  1. static Pods, one node at a time: %s\n  2. kubelets, drained, one at a time: %s\n", planes, planes)
	if len(p.Workers) > 0 {
		fmt.Fprintf(&text, "  3. workers, drained, %d at a time: %s\n", p.WorkersAtOnce, strings.Join(p.Workers, ", "))
	}
	return text.String() + p.Hooks.String()
}
