package runner

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/preflight"
	"installer/internal/rollout"
)

// forecastDrains notes on each node's first draining change what the drain will destroy, and fails for one that
// would stall.
func (p *Procedure) forecastDrains(ctx context.Context, result *engine.Result) error {
	c := p.Cluster
	drains, forTaints, first := p.drainsIn(result)
	if len(drains) == 0 {
		return nil
	}
	client, err := c.API(ctx)
	if err != nil && !p.Strict { // the run may repair the API, and each drain looks for losses itself
		return nil
	} else if err != nil {
		return fmt.Errorf("a drain needs the API: %w", err)
	}
	planned := func(node *corev1.Node) {
		if h := c.Host(node.Name); h != nil && p.Leaving == nil && c.Selected.Has(h.Name) {
			kube.PlanMetadata(node, h.Labels, rollout.TaintsOf(h))
		}
	}
	joining := p.Leaving == nil && len(cluster.Members(c.Nodes())) < len(c.Nodes())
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
	return report.Settle(ctx)
}

// drainsIn returns each node's widest drain and its first draining change. Where that drain hides a later one
// for a taint, it also returns all the drains for taints.
func (p *Procedure) drainsIn(result *engine.Result) (drains, forTaints []kube.Drain, first map[string]*engine.Change) {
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
		drain := rollout.DrainOf(p.Cluster, node)
		drain.Lasting = slices.Contains(p.Leaving, node)
		if tainted[node] {
			forTaints, hidden = append(forTaints, rollout.TaintDrain(p.Cluster, p.Cluster.Host(node))), hidden || whole[node]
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
