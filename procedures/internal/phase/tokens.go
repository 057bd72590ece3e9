package phase

import (
	"context"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/kubeadm"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/layout"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

const tokenLife = 20 * time.Minute

// invitations share one token among the joins of a run, and replace it well before it expires.
type invitations struct {
	seen    *observe.Snapshot
	turns   turns
	current kubeadm.Invitation
	made    time.Time
}

func newInvitations(g *Graph) *invitations { return &invitations{seen: g.Snapshot, turns: newTurns()} }

func (i *invitations) invite(ctx context.Context) (kubeadm.Invitation, error) {
	defer i.turns.take()()
	if time.Since(i.made) < tokenLife/2 {
		return i.current, nil
	}
	err := i.seen.WithAPI(ctx, func(client *kube.Client) error {
		h := i.seen.ControlPlanes()[0]
		ca, err := h.ReadFile(ctx, layout.CA)
		if err != nil {
			return err
		}
		token, err := client.CreateJoinToken(ctx, tokenLife+h.Facts.ClockAhead)
		if err == nil {
			i.made = time.Now()
			i.current = kubeadm.Invitation{Endpoint: endpoint.Internal(i.seen.Config, h), CA: []byte(ca), Token: token}
		}
		return err
	})
	return i.current, err
}

func revokeTokens(c *cluster.Cluster) engine.Action {
	due := func(ctx context.Context) (bool, error) {
		client, err := c.API(ctx)
		if err != nil {
			return false, err
		}
		tokens, err := client.JoinTokens(ctx)
		return len(tokens) > 0, err
	}
	change := engine.Change{Op: engine.Delete, Kind: "tokens", Name: "join", Summary: "revoke"}
	return resource.When(due, change, func(ctx context.Context) error {
		return c.WithAPI(ctx, func(client *kube.Client) error { return client.RevokeJoinTokens(ctx) })
	})
}
