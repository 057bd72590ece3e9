package phase

import (
	"context"
	"fmt"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/balancer"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/operation"
	"installer/procedures/internal/observe"
)

// Recovery is the graph of `etcd recover` while it is built.
type Recovery struct {
	engine.Graph
	*observe.Recovery
	// journal has the survivor once that is chosen.
	journal  operation.Recovery
	endpoint endpoint.Endpoint
}

// NewRecovery returns an empty graph.
func NewRecovery(seen *observe.Recovery) *Recovery {
	return &Recovery{Recovery: seen, journal: seen.Journal, endpoint: endpoint.Of(seen.Inventory, seen.Hosts)}
}

func (r *Recovery) record(ctx context.Context) error {
	return operation.UpdateRecovery(ctx, r.Cluster, func(stored *operation.Recovery) {
		r.journal.Copy = stored.Copy
		*stored = r.journal
	})
}

func (r *Recovery) survivor() observe.Survivor { return r.Survivor(r.journal.Survivor) }

// leftBehind names the control planes that have the old cluster's data, or may have.
func (r *Recovery) leftBehind() []string {
	names := slices.Concat(r.Fence.Names, r.Lost, cluster.Names(cluster.Members(r.With(inventory.ControlPlane))))
	names = slices.DeleteFunc(names, func(name string) bool { return name == r.journal.Survivor })
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// AbandonRecovery starts the members that an interrupted run had stopped, since the quorum has come back.
func AbandonRecovery(r *Recovery) {
	r.Add("notice", "", notice("etcd has its quorum, so there is nothing to recover"))
	if r.journal.Folder == "" {
		return
	}
	change := engine.Change{Kind: "etcd", Name: "members", Summary: "start those that an interrupted recovery has stopped"}
	r.Add("start etcd", "", &engine.Task{Change: change, Do: func(ctx context.Context) error {
		r.journal.Survivor = "" // first, or its member would pass for the new cluster once it has a leader
		if err := r.record(ctx); err != nil {
			return err
		}
		if err := cluster.Each(ctx, r.ControlPlanes(), func(h *host.Host) error { return etcd.Unpark(ctx, h) }); err != nil {
			return err
		}
		engine.Notice(ctx, "`installer apply` puts back any control plane that the recovery took out of the balancers")
		r.journal = operation.Recovery{}
		return r.record(ctx)
	}})
}

// ChooseSurvivor stops the members that are left, saves their data and finds whose is the newest.
func ChooseSurvivor(r *Recovery) *engine.Step {
	if r.journal.Survivor != "" {
		return nil
	}
	begun := r.Add("record", "", quietTask("record", func(ctx context.Context) error {
		if name := r.WhoHasLeader(ctx); name != "" { // the question may have waited long for its answer
			return fmt.Errorf("etcd has its quorum again, as %s sees it", name)
		}
		return r.record(ctx)
	}, nil))
	var stopped []*engine.Step
	for _, one := range r.Survivors {
		stopped = append(stopped, r.Add("stop etcd", one.Name, &engine.Task{
			Change: engine.Change{Kind: "etcd member", Name: one.Name, Summary: "stop, and save a copy in " + r.journal.Folder},
			Do:     func(ctx context.Context) error { return etcd.Park(ctx, one.Host) },
		}, begun))
	}
	change := engine.Change{Kind: "etcd", Name: "logs", Summary: "replay, and choose the member with the newest data"}
	return r.Add("choose", "", &engine.Task{Change: change, Do: func(ctx context.Context) error {
		save := func(ctx context.Context, one observe.Survivor) (etcd.Salvaged, error) {
			return etcd.Save(ctx, one.Host, one.Data, r.journal.Folder)
		}
		best, found, err := observe.Newest(ctx, r.Survivors, save)
		if err != nil {
			return err
		}
		r.journal.Survivor, r.journal.Loss = best.Name, found.Extent()
		return r.record(ctx)
	}}, stopped...)
}

// FenceOthers takes the other control planes out of the balancers' files, where a reboot does not bring them back.
func FenceOthers(r *Recovery, chosen *engine.Step) *engine.Step {
	change := engine.Change{
		Op: engine.Delete, Kind: "backends", Name: "the other control planes", Summary: "keep out until `installer apply`",
	}
	return r.Add("fence", "", &engine.Task{Change: change, Do: func(ctx context.Context) error {
		left := r.leftBehind()
		var backends []inventory.Node
		for _, h := range r.With(inventory.ControlPlane) {
			if !slices.Contains(left, h.Name) {
				backends = append(backends, h.Node)
			}
		}
		// The balancers go first: once the fence stands, no run looks whether those hosts are back and take writes.
		inUse := func(h *host.Host) bool {
			return balancer.Runs(h) || r.Inventory.HasLocalProxy(h.Node) && h.Facts.State.Member()
		}
		err := cluster.Each(ctx, cluster.Filter(endpoint.Proxies(r.Inventory, r.Hosts), inUse), func(h *host.Host) error {
			err := engine.Converge(ctx, r.endpoint.Proxy(h, r.Inventory, balancer.Members{ControlPlanes: backends}))
			if err == nil || balancer.Vital(h) {
				return err
			}
			engine.Warn(ctx, "%s still lists the old control planes, so run `installer apply` before you switch them on: %v",
				h.Name, err)
			return nil
		})
		if err != nil {
			return err
		}
		for _, name := range left {
			r.Exclude(r.Host(name))
		}
		return operation.Fence(ctx, r.Cluster, left)
	}}, chosen)
}

// StartAlone makes the survivor a cluster of one, and restarts all that has a cache of the old one.
func StartAlone(r *Recovery, fenced *engine.Step) *engine.Step {
	change := engine.Change{
		Op: engine.Add, Kind: "etcd", Name: "cluster of one", Restarts: controlplane.Names(),
		Summary: "start from that member's data; writes that it did not know to be committed are lost",
	}
	return r.Add("start", "", &engine.Task{Change: change, Do: func(ctx context.Context) error {
		one := r.survivor()
		parked, err := etcd.Parked(ctx, one.Host)
		if parked { // otherwise the new cluster has started, and may have taken writes
			err = etcd.Reseed(ctx, one.Host, one.Data.Folder, r.journal.Folder, one.Seed)
		}
		if err != nil {
			return err
		}
		// With the kubelet stopped, no API server from before can meet the new data. It also forgets its back-off.
		return controlplane.Paused(one.Host, kubeadmconfig.HealthTimeout(r.Inventory))(ctx, func(ctx context.Context) error {
			return etcd.Unpark(ctx, one.Host)
		})
	}}, fenced)
}

// EndRecovery sees that clients reach the new cluster and no other, and says what may be missing.
func EndRecovery(r *Recovery, started *engine.Step) {
	served := r.Add("balancers", "", quietTask("backends", func(ctx context.Context) error {
		if err := r.endpoint.PutBack(ctx, r.survivor().Node); err != nil { // an interrupted run may have taken it out
			return err
		}
		live, err := r.ReadLive(ctx)
		if err == nil {
			err = endpoint.AwaitAPI(ctx, r.survivor().Host, endpoint.Internal(live.Cluster, r.survivor().Host))
		}
		if err != nil {
			return err
		}
		return r.keepOut(ctx)
	}, nil), started)
	r.Add("end", "", quietTask("record", func(ctx context.Context) error {
		// One copy of the data is all there is now. The API is back, so a failure is not the recovery's.
		if err := engine.Converge(ctx, BackUpOnHosts(r.Cluster, "after-recovery")); err != nil {
			engine.Warn(ctx, "%v", err)
		}
		engine.Warn(ctx, "the cluster has what %s had, up to %s. Any later write is missing, even if it was "+
			"acknowledged. Its data as it was found is in %s there", r.journal.Survivor, r.journal.Loss, r.journal.Folder)
		engine.Notice(ctx, "etcd has one member; `installer apply` joins the other control planes again")
		r.journal.Folder = ""
		return r.record(ctx)
	}, nil), served)
}

// keepOut sees to the balancers whose files are not ours.
func (r *Recovery) keepOut(ctx context.Context) error {
	for _, node := range r.Inventory.Nodes {
		if !slices.Contains(r.leftBehind(), node.Name) {
			continue
		}
		if err := r.endpoint.TakeOut(ctx, node); err != nil {
			return err
		}
		out, err := r.endpoint.TakenOut(ctx)
		if err != nil {
			return err
		}
		public, direct := endpoint.PublicNode(r.Inventory)
		if direct && public.Name == node.Name {
			engine.Warn(ctx, "a kubeconfig that names %s leads to the old data once that is switched on; "+
				"`installer kubeconfig` prints one that names %s", node.Name, r.journal.Survivor)
		}
		if slices.Contains(out, node.Name) || len(r.With(inventory.Balancer)) == 0 && !direct {
			engine.Warn(ctx, "a balancer whose configuration is yours may send clients to the old data of %s; "+
				"take it out there before it is switched on", node.Name)
		}
	}
	return nil
}
