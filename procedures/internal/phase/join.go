package phase

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
)

// Nodes are the steps after which the nodes are in the cluster.
type Nodes struct {
	inCluster map[*host.Host]*engine.Step
	// joined follows every join, whether it has succeeded or not.
	joined *engine.Step
	peers  *peers
}

// JoinNodes adds the nodes that are not members yet. Control planes take turns, since etcd admits one learner at a
// time; workers do not.
func JoinNodes(g *Graph, hosts *Hosts, members Members, ports *Ports) Nodes {
	ports.lateBalancers(members.Settings)
	nodes, tokens := Nodes{inCluster: maps.Clone(members.inCluster), peers: newPeers(g.Cluster)}, newInvitations(g)
	var joins []*engine.Step
	for _, h := range g.Nodes() {
		if nodes.inCluster[h] != nil {
			continue
		}
		op, summary := describeJoin(g, h)
		action := becomeMember(h, summary, op, func(ctx context.Context) error {
			defer nodes.peers.forget()
			return join(ctx, g, h, tokens)
		})
		needs := []*engine.Step{hosts.Prepared[h], members.Settings, ports.newHost(h, hosts.Prepared[h], members.Settings)}
		step := g.Add("join", h.Name, kubeadm.WithHooks(h, g.Inventory, kubeadm.OnJoin, action), needs...)
		if h.Is(inventory.ControlPlane) {
			step.Under(g.rollout.ControlPlanes)
		}
		nodes.inCluster[h], joins = step, append(joins, step)
	}
	nodes.joined = g.Barrier("joined").Following(joins...)
	g.Add("revoke join tokens", "", revokeTokens(g.Cluster), members.Settings, nodes.joined)
	return nodes
}

func describeJoin(g *Graph, h *host.Host) (engine.Op, string) {
	summary := "join as a worker"
	if h.Is(inventory.ControlPlane) {
		summary = "join as a control plane"
	}
	if g.Object(h) != nil {
		return engine.Modify, summary + ", in place of the Node that had this name"
	}
	return engine.Add, summary
}

func join(ctx context.Context, g *Graph, h *host.Host, tokens *invitations) error {
	wake := kubeletWaker(g, h)
	joined, err := earlierJoinStands(ctx, g, h)
	if err == nil && !joined {
		err = runJoin(ctx, g, h, tokens, wake)
	}
	if err == nil && h.Is(inventory.ControlPlane) {
		err = admitControlPlane(ctx, g, h, wake)
	} else if err == nil {
		err = copyLocalProxy(ctx, g, h)
	}
	if err != nil {
		return err
	}
	return awaitRegistered(ctx, g, h)
}

// earlierJoinStands waits for the join of an interrupted run, and reports whether it left a node that works.
func earlierJoinStands(ctx context.Context, g *Graph, h *host.Host) (bool, error) {
	if h.Facts.State.Joining != "join" {
		return false, nil
	}
	succeeded, err := kubeadm.AwaitEarlier(ctx, h)
	if err != nil || !succeeded || !h.Is(inventory.ControlPlane) {
		return succeeded, err
	}
	return g.AwaitControlPlane(ctx, h) == nil, ctx.Err()
}

func runJoin(ctx context.Context, g *Graph, h *host.Host, tokens *invitations, wake func(context.Context) error) error {
	invitation, err := tokens.invite(ctx)
	if err != nil {
		return err
	}
	if err := endpoint.AwaitAPI(ctx, h, invitation.Endpoint); err != nil {
		return err
	}
	if h.Is(inventory.ControlPlane) && !g.Config.ExternalEtcd() {
		if err := etcd.CheckPeerPort(ctx, h, g.ControlPlanes()[0]); err != nil {
			return err
		}
	}
	if err := forgetEarlierSelf(ctx, g, h); err != nil {
		return err
	}
	if err := kubeadm.BeginJoin(ctx, h); err != nil {
		return err
	}
	if h.Is(inventory.ControlPlane) {
		return joinControlPlane(ctx, g, h, invitation, wake)
	}
	return joinWorker(ctx, g, h, invitation)
}

// joinWorker restarts a kubelet that has waited long for its certificate. Refused meanwhile, it has backed off from
// reading the Services, so kube-proxy would fail to start and be tried again only after ten seconds or more.
func joinWorker(ctx context.Context, g *Graph, h *host.Host, invitation kubeadm.Invitation) error {
	const prompt = 4 * time.Second
	began := time.Now()
	if err := kubeadm.Join(ctx, h, g.Inventory, invitation); err != nil || time.Since(began) <= prompt {
		return withJournal(ctx, h, err)
	}
	return kubelet.Restart(ctx, h)
}

func joinControlPlane(
	ctx context.Context, g *Graph, h *host.Host, invitation kubeadm.Invitation, wake func(context.Context) error,
) error {
	if err := kubeadm.CopyAuthorities(ctx, g.ControlPlanes()[0], h, g.Config); err != nil {
		return err
	}
	if err := handOverPolicies(ctx, g.Cluster, h); err != nil {
		return err
	}
	// kubeadm would wait minutes for a component that has already shown that it cannot start.
	joining, end := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	watching.Go(func() {
		healthy, crash := controlplane.AwaitOutcome(joining, h, 3*kubeadmconfig.HealthTimeout(g.Inventory))
		if crash != nil {
			end(crash)
		} else if healthy {
			_ = wake(ctx) // admitControlPlane tries again
		}
	})
	err := kubeadm.Join(joining, h, g.Inventory, invitation)
	crash := context.Cause(joining)
	end(nil)
	watching.Wait()
	if err != nil && crash != nil && ctx.Err() == nil {
		return errors.Join(crash, kubeadm.Abort(ctx, h))
	}
	return withJournal(ctx, h, err)
}

// kubeletWaker restarts, once, a kubelet that uses its own API server. It has been backing off while that started,
// and would take up to a minute to get its certificate and register.
func kubeletWaker(g *Graph, h *host.Host) func(context.Context) error {
	asleep := catalog.KubeletIsLocal(g.Inventory.Version.Minor, g.Config.Gates())
	return func(ctx context.Context) (err error) {
		if asleep {
			err = kubelet.Restart(ctx, h)
			asleep = err != nil
		}
		return err
	}
}

// forgetEarlierSelf clears what a failed join, or the host before it was reimaged, has left in the cluster.
// The etcd member goes first: if that cannot be done safely, the host keeps its data.
func forgetEarlierSelf(ctx context.Context, g *Graph, h *host.Host) error {
	if restoring(h) {
		return markNotReady(ctx, g.Cluster, h)
	}
	partial, askable := h.Facts.State.Joining != "", g.ControlPlanes()
	if partial {
		askable = append(askable, h)
	}
	wasControlPlane := g.Object(h) != nil && cluster.Describe(g.Object(h)).Is(inventory.ControlPlane)
	if (h.Is(inventory.ControlPlane) || wasControlPlane) && !g.Config.ExternalEtcd() {
		if err := etcd.RemoveMember(ctx, askable, h.InternalAddress); err != nil {
			return err
		}
	}
	if partial {
		if err := kubeadm.Clear(ctx, h, g.Inventory); err != nil {
			return err
		}
	}
	return g.WithAPI(ctx, func(c *kube.Client) error { return c.DeleteNode(ctx, h.Name) })
}

func admitControlPlane(ctx context.Context, g *Graph, h *host.Host, wake func(context.Context) error) error {
	if err := g.AwaitControlPlane(ctx, h); err != nil {
		return err
	}
	g.UseLast(h)
	// An interrupted run may have taken out the control plane that had this name.
	if err := g.rollout.Endpoint.PutBack(ctx, h.Node); err != nil {
		return err
	}
	return wake(ctx)
}
