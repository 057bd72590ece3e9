package phase

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"installer/internal/cluster"
	"installer/internal/component/backups"
	"installer/internal/component/balancer"
	"installer/internal/component/etcd"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// Removal is remove-node's graph while it is built.
type Removal struct {
	engine.Graph
	*observe.Removal

	rollout *rollout.Rollout
	// remaining is the inventory as far as the balancers read it, without the targets, and endpoint is served by the
	// hosts that stay.
	remaining *inventory.Cluster
	endpoint  endpoint.Endpoint
}

// NewRemoval returns an empty graph.
func NewRemoval(seen *observe.Removal) *Removal {
	inv := *seen.Inventory
	inv.Nodes = slices.DeleteFunc(slices.Clone(inv.Nodes), func(n inventory.Node) bool { return seen.Removes(n.Name) })
	inv.VIPs = slices.Clone(inv.VIPs)
	for i, vip := range inv.VIPs {
		leaves := func(h inventory.VIPHost) bool { return seen.Removes(h.Name) }
		inv.VIPs[i].Hosts = slices.DeleteFunc(slices.Clone(vip.Hosts), leaves)
	}
	r := &Removal{Removal: seen, rollout: rollout.New(seen.Cluster, nil), remaining: &inv}
	r.endpoint = endpoint.Of(r.remaining, r.staying(r.Hosts))
	return r
}

// staying also leaves out a target that the file lists under a new name.
func (r *Removal) staying(hosts []*host.Host) []*host.Host {
	return cluster.Filter(hosts, func(h *host.Host) bool {
		return !r.Removes(h.Name) && !slices.ContainsFunc(r.Targets, func(t *observe.Target) bool {
			return t.Host != nil && t.Host.InternalAddress == h.InternalAddress
		})
	})
}

// Cordon takes all the targets first, so that no pod moves from one to the next.
func Cordon(r *Removal) *engine.Step {
	var steps []*engine.Step
	for _, t := range r.Targets {
		change := engine.Change{Kind: "node", Name: t.Name, Summary: "cordon", Quiet: true}
		open := func(node *corev1.Node) bool {
			return !node.Spec.Unschedulable || !slices.Equal(kube.BeingRemovedWith(node), r.Names)
		}
		begin := func(ctx context.Context, c *kube.Client, name string) error {
			return c.BeginRemoval(ctx, name, r.Names)
		}
		steps = append(steps, r.Add("cordon", t.Name, changeNode(r.Cluster, t, open, change, begin)))
	}
	return r.Barrier("cordoned", steps...)
}

// changeNode is due while a target's Node exists and passes a test.
func changeNode(
	c *cluster.Cluster, t *observe.Target, test func(*corev1.Node) bool, change engine.Change,
	do func(context.Context, *kube.Client, string) error,
) engine.Action {
	due := func(ctx context.Context) (bool, error) {
		node, err := c.Node(ctx, t.Name)
		if apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil && test(node), err
	}
	return resource.If(t.Object != nil, resource.When(due, change, func(ctx context.Context) error {
		return c.WithAPI(ctx, func(client *kube.Client) error { return do(ctx, client, t.Name) })
	}))
}

// RemoveNodes ends each target's work and wipes its host.
func RemoveNodes(r *Removal, cordoned *engine.Step) *engine.Step {
	var steps []*engine.Step
	for _, t := range r.Targets {
		// One at a time where a balancer may be among them: a control plane's step talks to all of those.
		window := r.rollout.Workers
		if t.IsControlPlane() || t.Is(inventory.Balancer) {
			window = r.rollout.ControlPlanes
		}
		steps = append(steps, r.Add("remove", t.Name, removeNode(r, t), cordoned).Under(window))
	}
	return r.Barrier("departed", steps...)
}

// removeNode takes the etcd member before the host: if that cannot be done safely, the host keeps its data.
func removeNode(r *Removal, t *observe.Target) engine.Action {
	actions := engine.Sequence{
		resource.If(r.IsBackend(t), takeOut(r.endpoint, t.Node)),
		resource.If(t.Object != nil, evictPods(r.Cluster, t.Name)),
		resource.If(t.Host != nil && balancer.Runs(t.Host),
			quietTask("hand over", func(ctx context.Context) error { return r.endpoint.Leave(ctx, t.Host) }, nil)),
		resource.If(t.Member != nil, resource.When(
			func(ctx context.Context) (bool, error) {
				members, err := etcd.Survey(ctx, r.EtcdHosts)
				_, listed := members.At(t.InternalAddress)
				return listed, err
			},
			engine.Change{Op: engine.Delete, Kind: "etcd member", Name: t.Name, Summary: "remove"},
			func(ctx context.Context) error { return etcd.RemoveMember(ctx, r.EtcdHosts, t.InternalAddress) },
		)),
	}
	if t.Host != nil {
		// After an interrupted run, the target may have no CA to tell the cluster's ID from.
		stays := r.ControlPlanes()[0].Facts
		id := stays.Retired.ClusterID(stays.State.CA)
		actions = append(actions, backups.Delete(t.Host, id), resetHost(r.Cluster, t.Host))
	}
	return actions
}

func takeOut(from endpoint.Endpoint, node inventory.Node) engine.Action {
	return &engine.Task{
		Change: engine.Change{Op: engine.Delete, Kind: "backend", Name: node.Name, Summary: "take out of the balancers"},
		Do:     func(ctx context.Context) error { return from.TakeOut(ctx, node) },
	}
}

func evictPods(c *cluster.Cluster, name string) engine.Action {
	return &engine.Task{
		Change: engine.Change{Kind: "node", Name: name, Summary: "evict its pods", Drains: true},
		Do: func(ctx context.Context) error {
			return c.WithAPI(ctx, func(client *kube.Client) error { return client.Drain(ctx, rollout.DrainOf(c, name)) })
		},
	}
}

// DeleteNodes removes what the cluster and the balancers still record of the targets.
func DeleteNodes(r *Removal, updated *engine.Step) {
	oneRecord := &engine.Limit{Name: "records", Size: 1}
	for _, t := range r.Targets {
		forget := func(ctx context.Context) error { return r.endpoint.Forget(ctx, t.Node) }
		change := engine.Change{Op: engine.Delete, Kind: "node", Name: t.Name, Summary: "delete"}
		stays := func(node *corev1.Node) bool { return node.DeletionTimestamp == nil }
		remove := func(ctx context.Context, c *kube.Client, name string) error { return c.DeleteNode(ctx, name) }
		advice := fmt.Sprintf("%s is removed; delete it from %s, or `installer apply` will add it again", t.Name, r.Path)
		r.Add("delete node", t.Name, engine.Sequence{
			resource.If(t.IsControlPlane(), quietTask("backend record", forget, nil)),
			operation.RecordMaintenance(r.Cluster, t.Name, false),
			changeNode(r.Cluster, t, stays, change, remove),
			resource.If(t.Listed, notice(advice)),
		}, updated).Under(oneRecord)
	}
}
