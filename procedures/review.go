package procedures

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/preflight"
)

// Review is all that can be known of a procedure before its first change.
type Review struct {
	*engine.Result
	// Failed holds the checks that failed, and the drains that would stall.
	Failed error

	blocks    bool
	allowLoss bool
}

// Review plans a procedure, and changes nothing. c is nil for one that has no hosts.
func (p *Procedure) Review(ctx context.Context, c *cluster.Cluster) (*Review, error) {
	result, err := engine.Plan(ctx, cmp.Or(p.outline, p.Graph), engine.Options{})
	if result == nil || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	review := &Review{Result: result, Failed: err, blocks: err != nil && (p.strict || diag.IsRefusal(err))}
	if c == nil {
		return review, nil
	}
	review.allowLoss = c.AllowLoss
	for _, h := range c.Hosts {
		h.Rewind()
	}
	markPauses(c, result)
	if err := p.forecastDrains(ctx, c, result); err != nil {
		review.Failed, review.blocks = errors.Join(review.Failed, err), true
	}
	return review, ctx.Err()
}

// Obstacle returns why the run must not start, or nil.
func (r *Review) Obstacle() error {
	if r.blocks {
		return fmt.Errorf("%w\nNothing was changed", r.Failed)
	}
	var losses []string
	for _, step := range r.Steps {
		for _, change := range step.Changes {
			losses = append(losses, change.Losses...)
		}
	}
	if len(losses) == 0 || r.allowLoss {
		return nil
	}
	return diag.Refuse("this would lose data, so nothing was changed:\n  %s\npass --allow-data-loss to go ahead",
		strings.Join(losses, "\n  "))
}

// markPauses finds the restarts during which no other API server can answer.
func markPauses(c *cluster.Cluster, result *engine.Result) {
	planes := c.ControlPlanes()
	for _, step := range result.Steps {
		for i, change := range step.Changes {
			withEtcd := slices.Contains(change.Restarts, controlplane.Etcd)
			if !withEtcd && !slices.Contains(change.Restarts, controlplane.APIServer) {
				continue
			}
			isEndpoint := slices.ContainsFunc(planes, func(h *host.Host) bool {
				return cmp.Or(step.Host, h.Name) == h.Name && h.InternalAddress == c.Inventory.ControlPlain.Internal
			})
			if len(planes) == 1 || isEndpoint || withEtcd && c.PausesForRestart(len(planes)) {
				step.Changes[i].PausesAPI = true
			}
		}
	}
}

// forecastDrains notes on each node's first draining change what the drain will destroy, and fails for one that would stall.
func (p *Procedure) forecastDrains(ctx context.Context, c *cluster.Cluster, result *engine.Result) error {
	drains, forTaints, first := p.drainsIn(c, result)
	if len(drains) == 0 {
		return nil
	}
	client, err := c.API(ctx)
	if err != nil && !p.strict { // the run may repair the API, and each drain looks for losses itself
		return nil
	} else if err != nil {
		return fmt.Errorf("a drain needs the API: %w", err)
	}
	planned := func(node *corev1.Node) {
		if h := c.Host(node.Name); h != nil && p.leaving == nil {
			kube.PlanMetadata(node, h.Labels, taintsOf(h))
		}
	}
	joining := p.leaving == nil && len(cluster.Members(c.Nodes())) < len(c.Nodes())
	forecast, err := client.ForecastDrains(ctx, drains, planned, joining)
	if err != nil {
		return err
	}
	if forTaints != nil {
		later, err := client.ForecastDrains(ctx, forTaints, planned, joining)
		if err != nil {
			return err
		}
		forecast.Stalls = slices.Compact(slices.Sorted(slices.Values(slices.Concat(forecast.Stalls, later.Stalls))))
	}
	for node, change := range first {
		change.Losses, change.EmptyDirs = append(change.Losses, forecast.Losses[node]...), forecast.EmptyDirs[node]
	}
	var report preflight.Report
	for _, stall := range forecast.Stalls {
		if c.IgnoreBudgets {
			report.Warning("", stall, "as it is, the drain will delete the pod")
		} else {
			report.Problem("", stall,
				"give the pods room or loosen the budget, or pass --ignore-disruption-budgets to have the pod deleted")
		}
	}
	return settle(ctx, report)
}

// drainsIn returns each node's widest drain and its first draining change. Where that drain hides a later one
// for a taint, it also returns all the drains for taints.
func (p *Procedure) drainsIn(c *cluster.Cluster, result *engine.Result) (
	drains, forTaints []kube.Drain, first map[string]*engine.Change,
) {
	var nodes []string
	first = map[string]*engine.Change{}
	whole, tainted, hidden := map[string]bool{}, map[string]bool{}, false
	for _, step := range result.Steps {
		for i, change := range step.Changes {
			if change.Drains && first[step.Host] == nil {
				nodes, first[step.Host] = append(nodes, step.Host), &step.Changes[i]
			}
			whole[step.Host] = whole[step.Host] || change.Drains && change.Kind != "taint"
			tainted[step.Host] = tainted[step.Host] || change.Drains && change.Kind == "taint"
		}
	}
	for _, node := range nodes {
		drain := c.DrainOf(node)
		drain.Lasting = slices.Contains(p.leaving, node)
		if tainted[node] {
			forTaints, hidden = append(forTaints, taintDrain(c, c.Host(node))), hidden || whole[node]
		}
		if !whole[node] {
			drain = forTaints[len(forTaints)-1]
		}
		drains = append(drains, drain)
	}
	if !hidden {
		return drains, nil, first
	}
	return drains, forTaints, first
}

// restartsPlane adds to a change that stops a control plane's static Pods what else restarts with it.
func restartsPlane(h *host.Host, change engine.Change) engine.Change {
	if h.Is(inventory.ControlPlane) && h.Facts.State.Member() {
		change.Restarts = slices.Concat(change.Restarts, controlplane.Names())
	}
	return change
}
