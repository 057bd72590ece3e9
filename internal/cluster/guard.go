package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

// NodeTimeout bounds the wait for a node to report to the cluster.
const NodeTimeout = 5 * time.Minute

// Limits are the rolling windows of one procedure.
type Limits struct{ Planes, Workers, Balancers *engine.Limit }

// NewLimits returns one slot for control planes, one for balancers, and rollout.max_unavailable for workers,
// less the workers that are already unavailable. There is always one.
func (c *Cluster) NewLimits(unavailableWorkers int) Limits {
	workers := 0
	for _, node := range c.Inventory.Nodes {
		if node.Is(inventory.Worker) && !node.Is(inventory.ControlPlane) {
			workers++
		}
	}
	window := intstr.Parse(c.Inventory.Rollout.MaxUnavailable)
	size, _ := intstr.GetScaledValueFromIntOrPercent(&window, workers, false) // enrichment has checked its form
	return Limits{
		Planes:    &engine.Limit{Name: "control planes", Size: 1, Rolling: true},
		Workers:   &engine.Limit{Name: "workers", Size: max(1, size-unavailableWorkers), Rolling: true},
		Balancers: &engine.Limit{Name: "balancers", Size: 1, Rolling: true},
	}
}

// For returns the window that a node's restarts take a slot in.
func (l Limits) For(h *host.Host) *engine.Limit {
	if h.Is(inventory.ControlPlane) {
		return l.Planes
	}
	return l.Workers
}

// Shielded surrounds the restart of some of a control plane's components: the others must be able to carry on, it
// leaves the balancers and hands over etcd's leadership, and it comes back only when it is healthy. A worker needs none of it.
func (c *Cluster) Shielded(h *host.Host, components []string) resource.Guard {
	return func(ctx context.Context, change func(context.Context) error) error {
		withEtcd := slices.Contains(components, controlplane.Etcd) && c.Inventory.ExternalEtcd() == nil
		if !h.Is(inventory.ControlPlane) || !withEtcd && !slices.Contains(components, controlplane.APIServer) {
			return change(ctx)
		}
		err := engine.Await(ctx, "the other control planes to be able to carry on", 2*time.Minute, func(ctx context.Context) error {
			return c.canSpare(ctx, h, withEtcd)
		})
		if err != nil {
			return err
		}
		c.UseLast(h)
		failure := c.Pool.TakeOut(ctx, h.Node)
		if failure == nil && withEtcd {
			failure = etcd.MoveLeaderOff(ctx, h, c.ControlPlanes())
		}
		if failure == nil {
			failure = change(ctx)
		}
		if failure != nil && controlplane.Healthy(ctx, h) != nil {
			return failure
		}
		if err := c.putBack(ctx, h); err != nil || failure == nil {
			return errors.Join(failure, err)
		}
		return errors.Join(failure, c.awaitReport(ctx, h))
	}
}

// awaitReport follows a change that was put back. A kubelet that speaks only to its own API server has been cut off
// meanwhile, and takes up to a minute or two to find that its node is marked as unreachable.
func (c *Cluster) awaitReport(ctx context.Context, h *host.Host) error {
	client, err := c.API(ctx)
	if err == nil {
		_, err = client.AwaitNode(ctx, h.Name, "the kubelet to report again", 3*time.Minute, kube.Reporting)
	}
	return err
}

// canSpare passes a node that already serves nobody, and a cluster too small to have a spare.
func (c *Cluster) canSpare(ctx context.Context, h *host.Host, withEtcd bool) error {
	if Ready(ctx, h, kubeadmconfig.LocalAPI(h.Node)) != nil && (!withEtcd || etcd.Healthy(ctx, h) != nil) {
		return nil
	}
	if c.Inventory.ExternalEtcd() == nil {
		members, err := etcd.Survey(ctx, c.ControlPlanes())
		if err != nil || len(members.Members) == 1 {
			return err
		}
		if withEtcd && len(members.Members) > 2 && !members.SurvivesWithout(h.InternalAddress) {
			return fmt.Errorf("etcd would lose its quorum: %s", strings.Join(members.Problems(), "; "))
		}
	} else if len(c.ControlPlanes()) == 1 && !slices.ContainsFunc(c.Absent, func(a Absent) bool { return a.Is(inventory.ControlPlane) }) {
		return nil
	}
	for _, other := range c.ControlPlanes() {
		if ready := Ready(ctx, other, kubeadmconfig.LocalAPI(other.Node)) == nil; ready == (other != h) {
			return nil // another one serves, or this one does not
		}
	}
	return errors.New("no other API server is ready")
}

func (c *Cluster) putBack(ctx context.Context, h *host.Host) error {
	if err := controlplane.AwaitHealthy(ctx, h, kubeadmconfig.HealthTimeout(c.Inventory)); err != nil {
		return err
	}
	if err := c.Pool.PutBack(ctx, h.Node); err != nil {
		return err
	}
	if client, err := c.API(ctx); err == nil {
		client.TouchStaticPods(ctx, h.Name, controlplane.Names())
	}
	return nil
}

// InBalancers puts back a control plane that an interrupted run had taken out.
func (c *Cluster) InBalancers(h *host.Host) engine.Action {
	return resource.If(h.Is(inventory.ControlPlane), resource.When(
		func(ctx context.Context) (bool, error) {
			out, err := c.Pool.TakenOut(ctx)
			return slices.Contains(out, h.Name), err
		},
		engine.Change{Kind: "backend", Name: h.Name, Summary: "put back into the balancers"},
		func(ctx context.Context) error { return c.putBack(ctx, h) },
	))
}

// Uncordoned lifts a cordon that an interrupted run had set, once the node is Ready.
func (c *Cluster) Uncordoned(h *host.Host) engine.Action {
	return resource.When(
		func(ctx context.Context) (bool, error) {
			node, err := c.Node(ctx, h.Name)
			return err == nil && kube.CordonedByUs(node), err
		},
		engine.Change{Kind: "node", Name: h.Name, Summary: "uncordon"},
		func(ctx context.Context) error {
			client, err := c.API(ctx)
			if err == nil {
				_, err = client.AwaitNode(ctx, h.Name, "to be Ready", c.Inventory.Globals.Nodes.Ready.Limit(), kube.Ready)
			}
			if err != nil {
				return err
			}
			return client.Uncordon(ctx, h.Name)
		},
	)
}

// Node fetches a Node.
func (c *Cluster) Node(ctx context.Context, name string) (*corev1.Node, error) {
	client, err := c.API(ctx)
	if err != nil {
		return nil, err
	}
	return client.Node(ctx, name)
}

// AwaitHeartbeat waits until the cluster hears from the kubelet that runs now, and finds the node Ready.
func (c *Cluster) AwaitHeartbeat(ctx context.Context, h *host.Host) error {
	client, err := c.API(ctx)
	if err != nil {
		return err
	}
	started, err := kubelet.Started(ctx, h)
	if err != nil {
		return err
	}
	return client.AwaitNodeHeartbeat(ctx, h.Name, started, c.Inventory.Globals.Nodes.Ready.Limit())
}
