package observe

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/operation"
	"installer/internal/overlay"
	"installer/internal/preflight"
	"installer/internal/rollout"
)

// purpose is the command that a survey is for.
type purpose int

const (
	forInstall purpose = iota
	forApply
	forPlan
)

// ForInstall also accepts bare hosts.
func ForInstall(ctx context.Context, c *cluster.Cluster) (*Snapshot, error) {
	return survey(ctx, c, forInstall)
}

// ForApply needs a cluster.
func ForApply(ctx context.Context, c *cluster.Cluster) (*Snapshot, error) {
	return survey(ctx, c, forApply)
}

// ForPlan is ForApply, but only warns of the flags that an adoption would drop, so that the plan can show them.
func ForPlan(ctx context.Context, c *cluster.Cluster) (*Snapshot, error) {
	return survey(ctx, c, forPlan)
}

func survey(ctx context.Context, c *cluster.Cluster, why purpose) (*Snapshot, error) {
	s := &Snapshot{Cluster: c}
	if err := s.check(ctx, why); err != nil {
		return nil, err
	}
	if err := s.readPlugins(ctx); err != nil {
		return nil, err
	}
	s.Order = rollout.FindOrder(ctx, s.Cluster, s.Live, s.Hosts)
	s.findLeftAlone(ctx)
	s.foreseeResolvers()
	return s, s.loadLagging()
}

func (s *Snapshot) check(ctx context.Context, why purpose) error {
	var err error
	if s.record, err = operation.Enter(ctx, s.Cluster, operation.Apply); err != nil {
		return err
	}
	if s.Selected != nil && len(s.ControlPlanes()) == 0 {
		return diag.Refuse("--nodes needs a running cluster: %w", errors.Join(cluster.ErrNoCluster, s.RequireAll()))
	}
	for _, h := range s.Hosts {
		if !s.Selected.Has(h.Name) && !InService(h) {
			s.Excuse(h.Name, errors.New("is not among --nodes"))
		}
	}
	if err := s.findEtcdData(ctx); err != nil {
		return err
	}
	report, bare := preflight.Ownership(s.Cluster, why != forInstall), false
	switch {
	case len(report.Problems) > 0:
	case len(s.ControlPlanes()) > 0:
		if err = s.readCluster(ctx, why, &report); err == nil {
			err = s.refuseUnsafeMove(ctx, why)
		}
	default:
		bare, err = true, s.chooseInitNode(ctx, &report)
	}
	if err != nil {
		return err
	}
	contradicts := len(report.Problems) > 0 && len(s.Absent) == 0 // the file does not describe what is there
	if why == forInstall || bare {
		report.Merge(preflight.Logins(s.Cluster))
	}
	report.Merge(preflight.Hosts(ctx, s.Inventory, s.Hosts).Of(s.Selected))
	report.Merge(preflight.Runtimes(ctx, s.Inventory, s.Chosen(s.Hosts)))
	if err = report.Settle(ctx); err != nil && contradicts {
		return diag.Refuse("%w", err)
	}
	return err
}

// findEtcdData looks into the folder that the inventory gives etcd, if that is not kubeadm's usual one.
func (s *Snapshot) findEtcdData(ctx context.Context) error {
	folder := overlay.Get[string](s.Inventory.Services.Kubeadm, "etcd", "local", "dataDir")
	return cluster.Each(ctx, s.With(inventory.ControlPlane), func(h *host.Host) error {
		if folder == "" || h.Facts.State.EtcdData {
			return nil
		}
		return h.GatherWithEtcdIn(ctx, folder)
	})
}

// chooseInitNode is allowed only when no host holds a cluster that a new one would orphan.
func (s *Snapshot) chooseInitNode(ctx context.Context, report *preflight.Report) error {
	interrupted := func(h *host.Host) bool { return h.Facts.State.Joining == "init" }
	if candidates := s.With(inventory.ControlPlane); len(candidates) > 0 {
		s.InitNode = candidates[max(0, slices.IndexFunc(candidates, interrupted))]
	}
	for _, h := range s.Nodes() {
		if !h.Facts.State.Fresh() && (h != s.InitNode || !interrupted(h)) {
			report.Problem(h.Name, "is part of a cluster, but no control plane that answers is",
				"bring a control plane back, or run `installer restore`; `installer reset` gives the cluster up")
		}
	}
	if err := s.UseForNew(ctx); err != nil {
		return err
	}
	s.Config = kubeadmconfig.FromInventory(s.Inventory)
	return nil
}

func (s *Snapshot) findLeftAlone(ctx context.Context) {
	for _, node := range s.Unlisted {
		if !s.Selected.Has(node.Name) {
			continue
		}
		s.LeftAlone = append(s.LeftAlone, LeftAlone{"unlisted node", node.Name, fmt.Sprintf(
			"is in the cluster but not in the inventory, and is left alone; `installer remove-node %s` removes it", node.Name)})
	}
	for _, h := range s.Chosen(s.Nodes()) {
		version := s.Lag(h)
		if running, _, err := catalog.ParseVersion(version); err == nil && running.Compare(s.Live.Version) > 0 {
			engine.Warn(ctx, "%s runs kubelet %s, which is newer than the cluster's %s, and keeps its programs",
				h.Name, version, s.Live.Version)
		} else if version != "" {
			s.LeftAlone = append(s.LeftAlone, LeftAlone{"version", h.Name, fmt.Sprintf(
				"runs kubelet %s in a cluster at %s, and keeps its programs; `installer upgrade --to %[2]s` brings it along",
				version, s.Live.Version)})
		}
	}
	if s.Live != nil {
		if version, found := operation.Staged(s.Cluster, s.Live.Version); found {
			engine.Notice(ctx, "an upgrade to %s is staged; `installer upgrade --to %[1]s` continues it", version)
		}
	}
	for _, left := range s.LeftAlone {
		engine.Warn(ctx, "%s %s", left.Node, left.Advice)
	}
}
