package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
)

// Review is all that can be known of a procedure before its first change.
type Review struct {
	*engine.Result
	// Failed holds the checks that failed, and the drains that would stall.
	Failed error

	blocks    bool
	allowLoss bool
}

// Review plans a procedure, and changes nothing.
func (p *Procedure) Review(ctx context.Context) (*Review, error) {
	result, err := engine.Plan(ctx, p.Graph, engine.Options{})
	if result == nil || ctx.Err() != nil {
		return nil, cmp.Or(err, ctx.Err())
	}
	review := &Review{Result: result, Failed: err, blocks: err != nil && (p.Strict || diag.IsRefusal(err))}
	if p.Cluster == nil {
		return review, nil
	}
	review.allowLoss, review.Hosts = p.Cluster.AllowLoss, cluster.Names(p.Cluster.Hosts)
	for _, h := range p.Cluster.Hosts {
		h.Rewind()
	}
	if p.Rollout != nil {
		p.Rollout.Arrange(p.Graph, result)
		if err := p.Graph.Validate(); err != nil {
			return nil, err
		}
	}
	markPauses(p.Cluster, result)
	if err := p.forecastDrains(ctx, result); err != nil {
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
	controlPlanes := c.ControlPlanes()
	for _, step := range result.Steps {
		for i, change := range step.Changes {
			withEtcd := slices.Contains(change.Restarts, controlplane.Etcd)
			if !withEtcd && !slices.Contains(change.Restarts, controlplane.APIServer) {
				continue
			}
			isEndpoint := slices.ContainsFunc(controlPlanes, func(h *host.Host) bool {
				return cmp.Or(step.Host, h.Name) == h.Name && h.InternalAddress == c.Inventory.ControlPlain.Internal
			})
			if len(controlPlanes) == 1 || isEndpoint || withEtcd && c.PausesForRestart(len(controlPlanes)) {
				step.Changes[i].PausesAPI = true
			}
		}
	}
}
