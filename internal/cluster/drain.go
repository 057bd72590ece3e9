package cluster

import (
	"context"
	"errors"
	"slices"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/resource"
)

// CanDrain reports whether a node's pods have anywhere else to go.
func (c *Cluster) CanDrain() bool {
	return len(Members(c.Nodes())) > 1 || slices.ContainsFunc(c.Absent, func(a Absent) bool { return a.InKubernetes() })
}

// DrainOf describes a drain in the time, and with the regard for budgets and data, that the user chose.
func (c *Cluster) DrainOf(node string) kube.Drain {
	return kube.Drain{
		Node: node, Timeout: c.Inventory.Rollout.DrainTimeout, PastBudgets: c.IgnoreBudgets, AllowLoss: c.AllowLoss,
	}
}

// Drained surrounds a change with a drain, if the pods have anywhere to go.
func (c *Cluster) Drained(h *host.Host) resource.Guard {
	if !c.CanDrain() {
		return func(ctx context.Context, change func(context.Context) error) error { return change(ctx) }
	}
	return c.DrainedAs(c.DrainOf(h.Name))
}

// DrainedAs surrounds a change with a drain. A node that the change leaves unhealthy stays cordoned.
func (c *Cluster) DrainedAs(drain kube.Drain) resource.Guard {
	return func(ctx context.Context, change func(context.Context) error) error {
		client, err := c.API(ctx)
		if err != nil {
			return err
		}
		engine.Note(ctx, "draining")
		if err := client.Drain(ctx, drain); err != nil {
			return errors.Join(err, client.Uncordon(ctx, drain.Node))
		}
		failure := change(ctx)
		if failure != nil && !errors.As(failure, &resource.Reverted{}) {
			return failure
		}
		return errors.Join(failure, client.Uncordon(ctx, drain.Node))
	}
}
