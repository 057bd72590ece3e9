package procedures

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/preflight"
	"installer/internal/resource"
)

// survey works out the hops from what the nodes really run, and checks them all. If an interrupted run has left
// the API down, it returns the procedure that must come first.
func (u *upgrade) survey(ctx context.Context) (*Procedure, error) {
	if err := refuseUnfinishedRestore(u.Cluster); err != nil {
		return nil, err
	}
	if err := settle(ctx, preflight.Ownership(u.Cluster, true)); err != nil {
		return nil, err
	}
	u.planes, u.workers = cluster.Members(u.With(inventory.ControlPlane)), cluster.Members(u.Workers())
	var err error
	if u.journal, err = u.ReadJournal(ctx); err != nil {
		return nil, err
	}
	down := awaitAPI(ctx, u.Cluster, time.Minute)
	runtimes, err := cluster.Gather(ctx, u.nodes(), containerd.Inspect)
	if err != nil {
		return nil, errors.Join(down, err)
	}
	if u.recoverRuntimes(runtimes, down != nil) {
		return &Procedure{Graph: &u.Graph, Partial: true}, nil
	}
	if down != nil {
		return u.recovery(ctx, down)
	}
	if u.live, err = u.ReadLive(ctx); err != nil {
		return nil, err
	}
	manifests, err := cluster.Gather(ctx, u.planes, controlplane.Live)
	if err != nil {
		return nil, err
	}
	listed := *u.live // a node that the inventory lacks is not ours to upgrade
	listed.Nodes = maps.Clone(listed.Nodes)
	for _, stray := range strays(u.Inventory, u.live) {
		delete(listed.Nodes, stray.Name)
	}
	running := runningVersions(&listed, manifests)
	u.from = running.oldest
	if err := u.chooseHops(ctx, running); err != nil || len(u.hops) == 0 {
		return nil, err
	}
	u.planRuntimes(runtimes)
	if err := unless(u.Bundle == nil, func() error { return u.requireBundle(ctx) }); err != nil {
		return nil, err
	}
	report, err := preflight.Upgrade(ctx, u.Cluster, preflight.UpgradeOf{
		Live: u.live, Manifests: manifests, Hops: u.hops, Runtimes: u.runtimes,
		Resumed: len(u.journal.Hops) > 0, IgnoreRemovedAPIs: u.options.IgnoreRemovedAPIs,
	})
	u.limits = u.NewLimits(unavailableWorkers(u.live))
	return nil, errors.Join(err, settle(ctx, report))
}

// recovery puts back the manifests of a control plane that an interrupted run changed and that has not come up.
func (u *upgrade) recovery(ctx context.Context, down error) (*Procedure, error) {
	for _, h := range u.planes {
		pending, err := controlplane.Previous(h).Pending(ctx)
		if err != nil {
			return nil, errors.Join(down, err)
		}
		change := engine.Change{Kind: "control plane", Name: h.Name, Summary: "put back the manifests from before the interrupted change", Restarts: controlplane.Names()}
		if pending {
			u.Add("recover", h.Name, resource.Once(change, func(ctx context.Context) error {
				return controlplane.Revert(ctx, h, kubeadmconfig.HealthTimeout(u.Inventory))
			}))
		}
	}
	if len(u.Steps) == 0 {
		return nil, down
	}
	return &Procedure{Graph: &u.Graph, Partial: true}, nil
}

// versions are the extremes of what a cluster runs.
type versions struct {
	oldest catalog.Version // of anything that we upgrade
	newest catalog.Version // of the control plane
}

func runningVersions(live *cluster.Live, manifests map[string]map[string]controlplane.Manifest) versions {
	planes := []catalog.Version{live.Version}
	for _, node := range manifests {
		for _, component := range controlplane.Names()[1:] {
			if version, _, err := catalog.ParseVersion(node[component].Tag()); err == nil {
				planes = append(planes, version)
			}
		}
	}
	all := slices.Clone(planes)
	for _, node := range live.Nodes {
		if version, known := cluster.KubeletVersion(node); known {
			all = append(all, version)
		}
	}
	return versions{slices.MinFunc(all, catalog.Version.Compare), slices.MaxFunc(planes, catalog.Version.Compare)}
}

func (u *upgrade) chooseHops(ctx context.Context, running versions) error {
	resolve := func(minor catalog.Minor) catalog.Version {
		// What an earlier run chose stays chosen, even if the mirror has moved on.
		if i := slices.IndexFunc(u.journal.Hops, func(v catalog.Version) bool { return v.Minor == minor }); i >= 0 {
			engine.Notice(ctx, "%s is %s, as the unfinished upgrade chose", minor, u.journal.Hops[i])
			return u.journal.Hops[i]
		}
		return u.Resolve(ctx, minor)
	}
	target, bare, err := u.target(running)
	if err != nil {
		return err
	}
	if bare && target.Minor >= running.newest.Minor {
		target = slices.MaxFunc([]catalog.Version{resolve(target.Minor), running.newest}, catalog.Version.Compare)
	}
	if u.options.To == "" && target.Compare(running.newest) < 0 {
		return fileIsBehind(running.newest, target)
	}
	hops, err := route(running, u.journal.Hops, target, resolve)
	if err != nil {
		return err
	}
	if err := u.Use(target); err != nil {
		return err
	}
	for _, version := range hops {
		hop, err := u.Passing(version)
		if err != nil {
			return err
		}
		for _, program := range programs() {
			if file, listed := hop.Services.Thirdparties[program]; listed && version != target {
				file.SHA256, file.SHA1 = "", "" // a digest is of one version; the others are verified by the mirror's
				hop.Services.Thirdparties[program] = file
			}
		}
		u.hops = append(u.hops, hop)
	}
	before, err := u.Passing(running.oldest)
	if err == nil {
		u.following = followingFiles(before, u.Inventory)
	}
	return err
}

func (u *upgrade) target(running versions) (target catalog.Version, bare bool, err error) {
	switch {
	case u.options.To != "":
		return catalog.ParseVersion(u.options.To)
	case len(u.journal.Hops) > 0:
		return slices.MaxFunc(append([]catalog.Version{running.newest}, u.journal.Hops...), catalog.Version.Compare), false, nil
	case !u.Inventory.SetByUser[versionKey]:
		return target, false, diag.Refuse("the cluster runs %s; name the new version with --to, or in %s", running.newest, versionKey)
	default:
		return u.Inventory.Version, u.Inventory.BareMinor, nil
	}
}

// route returns the versions to pass through: one that was begun and not finished, each minor in between, and the target.
func route(running versions, unfinished []catalog.Version, target catalog.Version, resolve func(catalog.Minor) catalog.Version) ([]catalog.Version, error) {
	var hops []catalog.Version
	reached := running.newest
	switch {
	case len(unfinished) > 0 && unfinished[0].Compare(reached) >= 0:
		reached = unfinished[0]
		hops = append(hops, reached)
	case running.oldest.Compare(reached) < 0 && (target == reached || target.Minor > reached.Minor && running.oldest.Minor < reached.Minor):
		hops = append(hops, reached)
	}
	if target.Compare(reached) < 0 {
		return nil, diag.Refuse("%s is older than the cluster's %s, and Kubernetes cannot be downgraded", target, reached)
	}
	for minor := reached.Minor + 1; minor < target.Minor; minor++ {
		hops = append(hops, resolve(minor))
	}
	if target != reached {
		hops = append(hops, target)
	}
	return hops, nil
}
