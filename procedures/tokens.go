package procedures

import (
	"cmp"
	"context"
	"time"

	"installer/internal/component/kubeadm"
	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

const tokenLife = 20 * time.Minute

// invitations share one token among the joins of a run, and replace it well before it expires.
type invitations struct {
	turns   turns
	current kubeadm.Invitation
	made    time.Time
}

func (p *convergence) invite(ctx context.Context) (kubeadm.Invitation, error) {
	defer p.invitations.turns.take()()
	if time.Since(p.invitations.made) < tokenLife/2 {
		return p.invitations.current, nil
	}
	client, err := p.API(ctx)
	if err != nil {
		return kubeadm.Invitation{}, err
	}
	plane := p.ControlPlanes()[0]
	ca, err := plane.ReadFile(ctx, "/etc/kubernetes/pki/ca.crt")
	if err != nil {
		return kubeadm.Invitation{}, err
	}
	token, err := client.CreateJoinToken(ctx, tokenLife+plane.Facts.ClockAhead)
	if err != nil {
		return kubeadm.Invitation{}, err
	}
	p.invitations.made = time.Now()
	p.invitations.current = kubeadm.Invitation{Endpoint: cmp.Or(p.config.Endpoint(), kubeadmconfig.LocalAPI(plane.Node)), CA: []byte(ca), Token: token}
	return p.invitations.current, nil
}

func (p *convergence) revokeTokens() engine.Action {
	return resource.When(
		func(ctx context.Context) (due bool, err error) {
			err = withAPI(ctx, p.Cluster, func(c *kube.Client) error {
				tokens, err := c.JoinTokens(ctx)
				due = len(tokens) > 0
				return err
			})
			return due, err
		},
		engine.Change{Op: engine.Delete, Kind: "tokens", Name: "join", Summary: "revoke"},
		func(ctx context.Context) error {
			return withAPI(ctx, p.Cluster, func(c *kube.Client) error { return c.RevokeJoinTokens(ctx) })
		},
	)
}
