package phase

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/settings"
	"installer/internal/component/system"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/internal/runner"
	"installer/internal/secretfile"
	"installer/internal/supply"
	"installer/procedures/internal/observe"
)

// Upgrade is an upgrade's graph while it is built.
type Upgrade struct {
	engine.Graph
	*observe.Upgrade

	rollout *rollout.Rollout
	// order is that of the next round of restarts, and etcdTag what etcd's leader runs by then.
	order   rollout.Order
	etcdTag string
	// allButLastStaged leaves the first control plane one hop to stage. writesSnapshot runs beside that, and snapshot is
	// its file until the hop takes it.
	allButLastStaged, writesSnapshot *engine.Step
	snapshot                         string
	// noStaleRules is nil until a step needs it.
	noStaleRules *engine.Step
}

// NewUpgrade returns an empty graph.
func NewUpgrade(seen *observe.Upgrade) *Upgrade {
	u := &Upgrade{Upgrade: seen, rollout: rollout.New(seen.Cluster, seen.Live), order: seen.Order}
	for _, h := range u.order.Sort(seen.MemberControlPlanes()) {
		u.etcdTag = seen.Manifests[h.Name][controlplane.Etcd].Tag()
	}
	return u
}

// Recover repairs what a killed run has left a node or the API down with: a move of containerd, new manifests or a
// firewall rule. Nothing else could go on.
func Recover(seen *observe.Upgrade) *engine.Graph {
	g := &engine.Graph{}
	for _, h := range seen.Interrupted.Runtimes {
		g.Add("recover containerd", h.Name, &engine.Task{
			Change: engine.Change{
				Kind: "runtime", Name: "containerd", Summary: "finish the interrupted move", Restarts: []string{"containerd"},
			},
			Do: func(ctx context.Context) error { return engine.Converge(ctx, containerd.Move(h, seen.Inventory, "")) },
			Verify: func(ctx context.Context) error {
				if state, err := containerd.Inspect(ctx, h); err != nil || state.Active {
					return err
				}
				return errors.New("containerd does not run")
			},
		})
	}
	if seen.Interrupted.StaleRules {
		g.Add("ready", "", engine.Wait("Ready", func(ctx context.Context) error {
			return cluster.Each(ctx, seen.Members, func(h *host.Host) error {
				return seen.AwaitNode(ctx, h, "the node to be Ready", kube.Ready)
			})
		}), removeStaleRules(g, seen.Cluster))
	}
	for _, h := range seen.Interrupted.Manifests {
		change := engine.Change{
			Kind: "control plane", Name: h.Name, Restarts: controlplane.Names(),
			Summary: "put back the manifests from before the interrupted change",
		}
		g.Add("recover", h.Name, resource.When(controlplane.Previous(h).Pending, change, func(ctx context.Context) error {
			var kubelet *controlplane.KubeletChange
			if h.Facts.MidUpgrade {
				kubelet = &controlplane.KubeletChange{Undo: oldKubelet(h)}
			}
			return controlplane.Revert(ctx, h, kubelet, kubeadmconfig.HealthTimeout(seen.Inventory))
		}))
	}
	return g
}

// BeginUpgrade records the hops on the hosts, so that a rerun from any machine goes to the same versions.
func BeginUpgrade(u *Upgrade, needs ...*engine.Step) *engine.Step {
	begin := func(ctx context.Context) error {
		// A resumed run may find them as kubeadm has left them.
		if len(u.Hops) == 0 || len(u.Journal.Hops) > 0 && !u.Journal.ControlPlanesDone {
			return nil
		}
		return u.WithAPI(ctx, func(c *kube.Client) error { return settings.SaveAddons(ctx, c) })
	}
	return u.Add("begin", "", recordHops(u, u.Hops, begin), needs...).Following(u.withoutStaleRules())
}

func (u *Upgrade) withoutStaleRules() *engine.Step {
	if u.noStaleRules == nil {
		u.noStaleRules = removeStaleRules(&u.Graph, u.Cluster)
	}
	return u.noStaleRules
}

// recordHops stores the hops that are left, once something that comes before that has succeeded.
func recordHops(u *Upgrade, hops []observe.Hop, before func(context.Context) error) engine.Action {
	var versions []catalog.Version
	for _, hop := range hops {
		versions = append(versions, hop.Version)
	}
	do := func(ctx context.Context) error {
		if err := before(ctx); err != nil {
			return err
		}
		return operation.UpdateJournal(ctx, u.Cluster, func(journal *operation.Journal) {
			journal.SetHops(versions)
			journal.Following = u.Following
			journal.ControlPlanesDone = len(hops) > 0 && hops[0].CatchUp
		})
	}
	return quietTask("journal", do, func(ctx context.Context) error {
		journal, err := operation.ReadJournal(ctx, u.Cluster)
		if err == nil && !slices.Equal(journal.Hops, versions) {
			return fmt.Errorf("the control planes' journal has the hops %s", journal.Hops)
		}
		return err
	})
}

// ReleaseControlPlanes lets other commands run again, whatever becomes of the workers, and gives the inventory's file
// the upgrade's target, without which they would find it behind the cluster.
func ReleaseControlPlanes(u *Upgrade, hop observe.Hop, last *engine.Step) *engine.Step {
	release := quietTask("journal", func(ctx context.Context) error {
		return operation.UpdateJournal(ctx, u.Cluster, func(journal *operation.Journal) { journal.ControlPlanesDone = true })
	}, nil)
	write := resource.If(u.WritesVersion, writeVersion(u.Inventory, u.Hops[len(u.Hops)-1].Version))
	return u.Add(named("control planes at", hop), "", engine.Sequence{write, release}, last)
}

// Procedure returns the graph as a procedure. It ends by saying what is left, and fails for the dead workers.
func (u *Upgrade) Procedure(last *engine.Step) *runner.Procedure {
	if len(u.Hops) > 0 && (u.StopAfter != "" || u.Selected != nil) {
		u.Add("notice", "", notice("this run was a partial one; `installer status` shows each node's version, "+
			"and `installer upgrade` without --stop-after and --nodes does the rest"), last)
	}
	FailFor(&u.Graph, u.PassedOver(), "passed over; the next `installer upgrade` catches it up")
	procedure := &runner.Procedure{
		Graph: &u.Graph, Cluster: u.Cluster, Rollout: u.rollout, Preview: previewUpgrade(u), Strict: true,
	}
	if len(u.Hops) > 0 && u.StopAfter != observe.AfterStaging {
		procedure.Watch = endpoint.Watcher(u.Live.Cluster, u.Taking())
	}
	return procedure
}

// EndUpgrade tidies up the hosts that are done, and brings the files on this machine up to date.
func EndUpgrade(u *Upgrade, last *engine.Step) {
	kubeconfig, tidied := u.Kubeconfig, []*engine.Step{last}
	for _, h := range u.Taking() {
		if u.StopAfter == "" || h.Is(inventory.ControlPlane) {
			tidied = append(tidied, u.Add("tidy up", h.Name, tidy(u.Upgrade, h), last))
		}
	}
	if len(u.Following) > 0 && u.StopAfter == "" && u.Selected == nil && len(u.Absent) == 0 {
		u.Add("end", "", quietTask("journal", func(ctx context.Context) error {
			return operation.UpdateJournal(ctx, u.Cluster, func(journal *operation.Journal) { journal.Following = nil })
		}, nil), tidied...)
	}
	if u.Inventory.NodeLocal() { // a worker that was down may have missed a control plane's return
		for _, h := range u.Chosen(u.MemberControlPlanes()) {
			u.Add("backend", h.Name, u.rollout.InBalancers(h), last)
		}
	}
	u.Add("forget the add-ons", "", settings.ForgetAddons(u.API), last)
	if _, err := os.Stat(kubeconfig); err == nil {
		u.Add("kubeconfig", "", localKubeconfig(u.Cluster, u.Live.Cluster, kubeconfig, secretfile.Draft), last)
	}
	u.Add("cluster.yaml", "", resource.If(u.WritesVersion, writeVersion(u.Inventory, u.Inventory.Version)), last)
}

// tidy removes what was staged, lets the old images go, and on our own hosts fetches the other files whose source
// follows the version.
func tidy(seen *observe.Upgrade, h *host.Host) engine.Action {
	inv := seen.Inventory
	return quietTask("tidy up", func(ctx context.Context) error {
		if h.Bundle != nil {
			config, _ := seen.Live.Cluster.PreparedFor(inv)
			if err := containerd.UnpinOtherTags(ctx, h, supply.Images(h, inv, config, h.Bundle.Tags(inv.Version))); err != nil {
				return err
			}
		}
		err := h.Do(ctx, host.RemoveTree(layout.Staged))
		if err != nil || h.Facts.State.Cluster == "" || len(seen.Following) == 0 {
			return err
		}
		return engine.Converge(ctx, system.Thirdparties(h, inv, seen.Following...))
	}, nil)
}
