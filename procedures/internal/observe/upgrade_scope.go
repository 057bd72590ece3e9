package observe

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
)

// UpgradeOptions are the flags of the upgrade command.
type UpgradeOptions struct {
	// To is a version or a bare minor. If empty, an unfinished upgrade's target counts, or else the inventory's version.
	To string
	// StopAfter is empty for a run that goes to the end.
	StopAfter string
	// IgnoreRemovedAPIs makes requests for APIs that the upgrade removes a warning.
	IgnoreRemovedAPIs bool
	// Kubeconfig is refreshed if it exists, since an upgrade renews the certificates.
	Kubeconfig string
}

// The values of StopAfter. With the last two, the control planes go through every hop before any worker moves.
const (
	AfterStaging      = "staging"
	AfterControlPlane = "control-plane"
	AfterCanary       = "canary"
)

// End is the last round of a run that leaves some control planes for a later one.
type End int

// The ends.
const (
	WithLastHop End = iota
	WithStaticPods
	WithKubelets
)

// scope settles which nodes take which hop in this run.
func (u *Upgrade) scope() error {
	for i := range u.Hops {
		hop := &u.Hops[i]
		done := u.Journal.IsAt(hop.Version) && u.Journal.ControlPlanesDone
		hop.CatchUp = done || !u.Journal.IsAt(hop.Version) && u.Live.Version == hop.Version &&
			!slices.ContainsFunc(u.MemberControlPlanes(), func(h *host.Host) bool { return u.behind(h, *hop) })
	}
	u.planWorkers()
	if last := u.Hops[len(u.Hops)-1]; u.StopAfter == AfterCanary && len(last.Workers) == 0 {
		return diag.Refuse("--stop-after canary needs a worker that is not a control plane, and this run has none")
	} else if u.StopAfter == AfterCanary && u.Inventory.Rollout.Canary == 0 {
		return diag.Refuse("--stop-after canary needs a canary, and rollout.canary is 0")
	}
	if i := slices.IndexFunc(u.Hops, func(hop Hop) bool { return !hop.CatchUp }); i >= 0 && u.StopAfter != AfterStaging {
		return u.scopeControlPlanes(i)
	}
	return nil
}

// scopeControlPlanes ends the run within a hop if --nodes leaves out a control plane that the rest must wait for.
func (u *Upgrade) scopeControlPlanes(i int) error {
	hop := u.Hops[i]
	left := cluster.Filter(u.MemberControlPlanes(), func(h *host.Host) bool { return !u.Selected.Has(h.Name) })
	waiting := cluster.Filter(left, func(h *host.Host) bool { return u.behind(h, hop) })
	switch {
	case len(left) == 0:
		return nil
	case len(waiting) == 0 && i == len(u.Hops)-1:
		return nil
	case len(waiting) == 0:
		return diag.Refuse("the hop after %s needs every control plane; add control-plane to --nodes, or pass --to %[1]s",
			hop.Version)
	case len(u.Chosen(u.Workers())) > 0 || len(left) == len(u.MemberControlPlanes()):
		return diag.Refuse("no worker can go to %s before %s; add control-plane to --nodes, or upgrade the control "+
			"planes first with --stop-after control-plane", hop.Version, strings.Join(cluster.Names(waiting), ", "))
	}
	if u.Ends = WithKubelets; slices.ContainsFunc(left, func(h *host.Host) bool { return u.PodsBehind(h, hop) }) {
		u.Ends = WithStaticPods
	}
	return nil
}

func (u *Upgrade) anyMidUpgrade() bool {
	return slices.ContainsFunc(u.Chosen(u.Members), func(h *host.Host) bool { return h.Facts.MidUpgrade })
}

func (u *Upgrade) behind(h *host.Host, hop Hop) bool {
	node := u.Live.Nodes[h.Name]
	return u.PodsBehind(h, hop) || !Reached(node, hop) || h.Facts.MidUpgrade ||
		kube.CordonedByUs(node) && u.Journal.IsAt(hop.Version)
}

// PodsBehind reports whether a control plane's static Pods have yet to reach a hop.
func (u *Upgrade) PodsBehind(h *host.Host, hop Hop) bool {
	versions := Versions(u.Manifests[h.Name])
	older := func(version catalog.Version) bool { return version.Compare(hop.Version) < 0 }
	return len(versions) == 0 || slices.ContainsFunc(versions, older) || u.Swapping[h.Name]
}

// Reached reports whether a node's kubelet has a hop behind it.
func Reached(node *corev1.Node, hop Hop) bool {
	if node == nil {
		return false
	}
	version, known := cluster.KubeletVersion(node)
	return known && version.Compare(hop.Version) >= 0
}

// Staging returns the nodes that need a hop's programs in this run.
func (u *Upgrade) Staging(hop Hop) []*host.Host {
	workers := cluster.Filter(hop.Workers, func(h *host.Host) bool { return !u.Finished(h, hop) })
	if hop.CatchUp {
		return workers
	}
	return append(u.MemberControlPlanes(), workers...)
}

// Bystanders returns the workers that keep their kubelet through a hop, and need only its add-ons' images.
// One that the run leaves out pulls them itself, unless there is nothing to pull from.
func (u *Upgrade) Bystanders(hop Hop) []*host.Host {
	moving, taking := setOf(hop.Workers), setOf(u.Taking())
	return cluster.Filter(cluster.Members(u.Workers()), func(h *host.Host) bool {
		return !hop.CatchUp && !moving[h] && (taking[h] || u.Bundle != nil)
	})
}

func setOf(hosts []*host.Host) map[*host.Host]bool {
	set := map[*host.Host]bool{}
	for _, h := range hosts {
		set[h] = true
	}
	return set
}

// Finished reports whether a worker has a hop behind it, and no run has left anything open on it.
func (u *Upgrade) Finished(h *host.Host, hop Hop) bool {
	node := u.Live.Nodes[h.Name]
	return !h.Is(inventory.ControlPlane) && Reached(node, hop) &&
		!h.Facts.MidUpgrade && !kube.CordonedByUs(node) && !u.MovesRuntime(h, hop)
}

// Taking returns the control planes, and the workers that this run includes.
func (u *Upgrade) Taking() []*host.Host {
	if len(u.Hops) == 0 {
		return u.Chosen(u.Members)
	}
	return append(u.MemberControlPlanes(), u.Hops[len(u.Hops)-1].Workers...)
}

// PassedOver returns the dead workers that this run was meant to take to its version.
func (u *Upgrade) PassedOver() []cluster.Absent {
	if len(u.Hops) == 0 || u.StopAfter != "" {
		return nil
	}
	return slices.DeleteFunc(u.Missing(), func(absent cluster.Absent) bool {
		node := u.Live.Nodes[absent.Name]
		return node == nil || Reached(node, u.Hops[len(u.Hops)-1])
	})
}
