package rollout

import (
	"context"
	"errors"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/resource"
)

// CanDrain reports whether a node's pods have anywhere else to go.
func (r *Rollout) CanDrain() bool {
	c := r.cluster
	return len(cluster.Members(c.Nodes())) > 1 || slices.ContainsFunc(c.Absent, cluster.Absent.InKubernetes)
}

// DrainOf describes a drain in the time, and with the regard for budgets and data, that the user chose.
func DrainOf(c *cluster.Cluster, node string) kube.Drain {
	return kube.Drain{
		Node: node, Timeout: c.Inventory.Rollout.DrainTimeout, PastBudgets: c.IgnoreBudgets, AllowLoss: c.AllowLoss,
	}
}

// TaintDrain describes the drain of the pods that a node's NoExecute taints would evict.
func TaintDrain(c *cluster.Cluster, h *host.Host) kube.Drain {
	drain := DrainOf(c, h.Name)
	drain.Taints, drain.Lasting = kube.Evicting(h.Taints), true
	return drain
}

// TaintsOf returns a node's taints. A control plane is open to workloads exactly if it is also a worker.
func TaintsOf(h *host.Host) []string {
	const reserved = "node-role.kubernetes.io/control-plane"
	chosen := slices.ContainsFunc(h.Taints, func(taint string) bool { return strings.HasPrefix(taint, reserved) })
	switch {
	case !h.Is(inventory.ControlPlane) || chosen:
		return h.Taints
	case h.Is(inventory.Worker):
		return append(slices.Clip(h.Taints), reserved+":NoSchedule-")
	}
	return append(slices.Clip(h.Taints), reserved+":NoSchedule")
}

// untouched is the failure of a guard that has not let its change begin.
type untouched struct{ error }

func (u untouched) Unwrap() error { return u.error }

// Unguarded is the guard that does nothing but the change.
func Unguarded(ctx context.Context, change func(context.Context) error) error { return change(ctx) }

// Drained surrounds a change with a drain, if the pods have anywhere to go.
func (r *Rollout) Drained(h *host.Host) resource.Guard {
	if !r.CanDrain() {
		return Unguarded
	}
	return r.DrainedAs(DrainOf(r.cluster, h.Name))
}

// DrainedAs surrounds a change with a drain. A node that the change leaves unhealthy stays cordoned.
func (r *Rollout) DrainedAs(drain kube.Drain) resource.Guard {
	return func(ctx context.Context, change func(context.Context) error) error {
		client, err := r.cluster.API(ctx)
		if err != nil {
			return err
		}
		engine.Note(ctx, "draining")
		if err := client.Drain(ctx, drain); err != nil {
			return untouched{errors.Join(err, client.Uncordon(ctx, drain.Node))}
		}
		failure := change(ctx)
		if failure != nil && !errors.As(failure, &resource.Reverted{}) && !errors.As(failure, &untouched{}) {
			return failure
		}
		return errors.Join(failure, client.Uncordon(ctx, drain.Node))
	}
}

// Uncordoned lifts a cordon that an interrupted run had set, once the node is Ready.
func (r *Rollout) Uncordoned(h *host.Host) engine.Action {
	c := r.cluster
	due := func(ctx context.Context) (bool, error) {
		node, err := c.Node(ctx, h.Name)
		return err == nil && kube.CordonedByUs(node), err
	}
	return resource.When(due, Uncordon(h), func(ctx context.Context) error {
		if err := c.AwaitNode(ctx, h, "to be Ready", kube.Ready); err != nil {
			return err
		}
		return c.WithAPI(ctx, func(client *kube.Client) error { return client.Uncordon(ctx, h.Name) })
	})
}

// Uncordon is the change that Uncordoned makes.
func Uncordon(h *host.Host) engine.Change {
	return engine.Change{Kind: "node", Name: h.Name, Summary: "uncordon"}
}

// BackInService returns a node to the balancers and to the scheduler, if an interrupted run had taken it out.
func (r *Rollout) BackInService(h *host.Host) engine.Action {
	return engine.Sequence{r.InBalancers(h), r.Uncordoned(h)}
}
