package observe

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"installer/internal/airgap"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/plugins"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/preflight"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/internal/supply"
)

// Upgrade is what an upgrade starts from.
type Upgrade struct {
	*cluster.Cluster
	UpgradeOptions
	// Members are the nodes that are in the cluster and answer, control planes first.
	Members []*host.Host
	Journal operation.Journal
	// Interrupted is what must be repaired before the cluster can be examined. With any, the fields below are not set.
	Interrupted Interrupted

	Live      *cluster.Live
	Manifests map[string]map[string]controlplane.Manifest // by control plane and component
	// Swapping has the control planes whose change of static Pods a killed run has left unfinished.
	Swapping map[string]bool
	Order    rollout.Order
	// From is the oldest version that anything runs.
	From catalog.Version
	Hops []Hop
	// Ends says where a run ends that does not get all the control planes through its first hop.
	Ends End
	// Runtimes has each node's containerd, and the hop in which it moves.
	Runtimes map[string]preflight.Runtime
	// Following are the files, other than the programs, whose source changes with the version.
	Following []string
	// WritesVersion is false where the user has upgraded by the file, which is then true as it is.
	WritesVersion bool
}

// Hop is the inventory at one version on the way.
type Hop struct {
	*inventory.Cluster
	// Config is the cluster's configuration as it will be there, and Settings the gates and flags that change for it.
	Config   kubeadmconfig.Cluster
	Settings []string
	Plugins  *plugins.Set
	// CatchUp says that the control planes are there already, and Workers are those that this run takes there.
	CatchUp bool
	Workers []*host.Host
	// OneTurn says that each control plane gets its static Pods and its kubelet together.
	OneTurn bool
	// Patch says that the cluster is at this minor before the hop.
	Patch bool
}

// Interrupted has the nodes that a killed run has left in the middle of a change.
type Interrupted struct {
	// Runtimes are without a working containerd, and Manifests have new static Pods that have not come up.
	Runtimes, Manifests []*host.Host
	// StaleRules says that preflight has failed while a firewall rule cuts a control plane off.
	StaleRules bool
}

// Any reports whether there is such a node.
func (i Interrupted) Any() bool { return len(i.Runtimes)+len(i.Manifests) > 0 || i.StaleRules }

// ForUpgrade works out the hops from what the nodes really run, and checks them all.
func ForUpgrade(ctx context.Context, c *cluster.Cluster, options UpgradeOptions) (*Upgrade, error) {
	record, unread := operation.Read(ctx, c)
	if err := record.Admit(operation.Upgrade); err != nil {
		return nil, err
	}
	if err := cmp.Or(preflight.Ownership(c, true).Settle(ctx), unread); err != nil {
		return nil, err
	}
	if err := operation.ExcuseMaintenance(ctx, c, record.Maintenance); err != nil {
		return nil, err
	}
	u := &Upgrade{Cluster: c, UpgradeOptions: options, Members: cluster.Members(c.Nodes()), Journal: record.Upgrade}
	u.WritesVersion = u.To != "" || len(u.Journal.Hops) > 0
	down := awaitAPI(ctx, c, time.Minute)
	runtimes, err := cluster.Gather(ctx, u.Members, containerd.Inspect)
	if err == nil {
		err = u.findInterrupted(ctx, runtimes, down != nil)
	}
	if err == nil && u.Interrupted.Any() {
		return u, nil
	} else if err := errors.Join(down, err); err != nil {
		return nil, err
	}
	if err := u.findHops(ctx, u.To); err != nil {
		return nil, err
	}
	if len(u.Hops) > 0 {
		if err := u.scope(); err != nil {
			return nil, err
		}
		u.planRuntimes(runtimes)
		if err := u.planTurns(ctx); err != nil {
			return nil, err
		}
		if err := u.check(ctx); err != nil {
			if u.Interrupted.StaleRules = u.hasStaleRules(ctx); u.Interrupted.StaleRules {
				return u, nil
			}
			return nil, err
		}
		u.Order = rollout.FindOrder(ctx, c, u.Live, u.Members)
	}
	return u, u.readPlugins(ctx)
}

// MemberControlPlanes returns them in the inventory's order.
func (u *Upgrade) MemberControlPlanes() []*host.Host {
	return cluster.Members(u.With(inventory.ControlPlane))
}

func (u *Upgrade) findInterrupted(ctx context.Context, runtimes map[string]containerd.State, apiDown bool) error {
	u.Interrupted.Runtimes = cluster.Filter(u.Chosen(u.Members), func(h *host.Host) bool {
		state := runtimes[h.Name]
		return state.Moving && (!state.Active || apiDown && h.Is(inventory.ControlPlane))
	})
	if u.Interrupted.Any() {
		return nil
	}
	pending := func(ctx context.Context, h *host.Host) (bool, error) { return controlplane.Previous(h).Pending(ctx) }
	var err error
	if u.Swapping, err = cluster.Gather(ctx, u.MemberControlPlanes(), pending); apiDown {
		u.Interrupted.Manifests = cluster.Filter(u.Members, func(h *host.Host) bool { return u.Swapping[h.Name] })
	}
	return err
}

func (u *Upgrade) hasStaleRules(ctx context.Context) bool {
	return slices.ContainsFunc(u.MemberControlPlanes(), func(h *host.Host) bool {
		changes, _ := controlplane.RemoveStaleRules(h).Check(ctx) // preflight's failure stands
		return len(changes) > 0
	})
}

func (u *Upgrade) check(ctx context.Context) error {
	var hops []*inventory.Cluster
	for _, hop := range u.Hops {
		hops = append(hops, hop.Cluster)
		if err := u.requireBundle(ctx, hop); err != nil {
			return err
		}
	}
	report, err := preflight.Upgrade(ctx, u.Cluster, preflight.UpgradeOf{
		Live: u.Live, Manifests: u.Manifests, Hops: hops, Runtimes: u.Runtimes, Following: u.Following,
		HopsOf: func(h *host.Host) (own []*inventory.Cluster) {
			for _, hop := range u.hopsOf(h) {
				own = append(own, hop.Cluster)
			}
			return own
		},
		Resumed: len(u.Journal.Hops) > 0 || u.anyMidUpgrade(), IgnoreRemovedAPIs: u.IgnoreRemovedAPIs,
		Taking: u.Taking(), Ahead: u.StopAfter == AfterControlPlane || u.StopAfter == AfterCanary,
	})
	return errors.Join(err, report.Settle(ctx))
}

// requireBundle refuses a bundle that lacks something that a hop stages.
func (u *Upgrade) requireBundle(ctx context.Context, hop Hop) error {
	if u.Bundle == nil {
		return nil
	}
	staging := setOf(u.Staging(hop))
	staged := func(h *host.Host) ([]resource.Download, error) {
		if !staging[h] {
			return nil, nil
		}
		files := slices.DeleteFunc(supply.Files(h, u.Inventory), func(file resource.Download) bool {
			follows := slices.Contains(u.Following, file.Path) && h.Facts.State.Cluster != ""
			return !follows && (file.Path != layout.CrictlArchive || h.Facts.Has("crictl"))
		})
		if u.MovesRuntime(h, hop) {
			files = append(files, containerd.StagedFiles(h, hop.Cluster)...)
		}
		return append(files, supply.StagedFiles(h, hop.Cluster)...), nil
	}
	return airgap.RequireFor(ctx, u.Bundle, append(u.Staging(hop), u.Bystanders(hop)...), hop.Cluster, hop.Config, staged)
}

// hopsOf returns the hops in which a node has a turn.
func (u *Upgrade) hopsOf(h *host.Host) []Hop {
	return slices.DeleteFunc(slices.Clone(u.Hops), func(hop Hop) bool {
		return !h.Is(inventory.ControlPlane) && !slices.Contains(hop.Workers, h)
	})
}

// planRuntimes gives each node the hop, if any, in which its containerd moves.
func (u *Upgrade) planRuntimes(states map[string]containerd.State) {
	u.Runtimes = map[string]preflight.Runtime{}
	for _, h := range u.Members {
		runtime := preflight.Runtime{State: states[h.Name]}
		if containerd.Chosen(h, u.Inventory) == "" {
			runtime.MovesIn = hopThatMoves(runtime.State, u.From.Minor, u.hopsOf(h))
		}
		u.Runtimes[h.Name] = runtime
	}
}

// hopThatMoves returns the first hop to a new minor that upstream does not support a containerd with.
// A resumed run may find every kubelet at that minor, and then the staged archive tells of the move.
func hopThatMoves(state containerd.State, from catalog.Minor, hops []Hop) *inventory.Cluster {
	for _, hop := range hops {
		unsupported := state.Version != "" && !state.Version.Supports(hop.Version.Minor)
		if state.Moving || unsupported && (hop.Version.Minor > from || state.Staged) {
			return hop.Cluster
		}
	}
	return nil
}

// MovesRuntime reports whether a node's containerd moves in a hop.
func (u *Upgrade) MovesRuntime(h *host.Host, hop Hop) bool {
	return u.Runtimes[h.Name].MovesIn == hop.Cluster
}
