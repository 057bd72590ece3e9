package procedures

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

// initialise founds the cluster on its first control plane.
func (p *convergence) initialise(h *host.Host) engine.Action {
	inv := p.Inventory
	change := engine.Change{Op: engine.Add, Kind: "node", Name: h.Name, Summary: "create the cluster, at " + inv.Version.String()}
	return kubeadm.WithHooks(h, inv, kubeadm.OnInit, resource.Once(change, func(ctx context.Context) error {
		return inOrder(
			func() error { return kubeadm.StartInit(ctx, h, inv) },
			func() error { return kubelet.AwaitServing(ctx, h) },
			func() error { return controlplane.AwaitHealthy(ctx, h, kubeadmconfig.HealthTimeout(inv)) },
			func() error { p.headStart.end(); return nil },
			func() error { return awaitEndpoint(ctx, h, p.config.Endpoint()) },
			func() error { return kubeadm.CompleteInit(ctx, h, inv) },
			func() error { p.UseLast(h); return nil },
			func() error {
				return withAPI(ctx, p.Cluster, func(c *kube.Client) error { return settings.Record(ctx, c, inv) })
			},
			func() error { return p.oweTrial(ctx, h) },
			func() error { return kubeadm.Finish(ctx, h) },
		)
	}))
}

// join adds a node. Control planes take turns, since etcd admits one learner at a time; workers do not.
func (p *convergence) join(h *host.Host, needs ...*engine.Step) *engine.Step {
	isPlane := h.Is(inventory.ControlPlane)
	isLocal := catalog.KubeletIsLocal(p.Inventory.Version.Minor, p.config.Gates())
	change := engine.Change{Op: engine.Add, Kind: "node", Name: h.Name, Summary: "join as a worker"}
	if isPlane {
		change.Summary = "join as a control plane"
	}
	if p.live != nil && p.live.Nodes[h.Name] != nil {
		change.Op, change.Summary = engine.Modify, change.Summary+", in place of the Node that had this name"
	}
	joins := resource.Once(change, func(ctx context.Context) (err error) {
		defer p.peers.forget()
		joined := false
		if h.Facts.State.Joining == "join" {
			if joined, err = p.earlierJoinStands(ctx, h); err != nil {
				return err
			}
		}
		return inOrder(
			func() error { return unless(joined, func() error { return p.runJoin(ctx, h) }) },
			func() error { return unless(!isPlane, func() error { return p.admitPlane(ctx, h) }) },
			// A kubelet that uses its own API server has been backing off while that started, for up to a minute by now.
			func() error { return unless(!isPlane || !isLocal, func() error { return kubelet.Restart(ctx, h) }) },
			func() error { return p.oweTrial(ctx, h) },
			func() error { return kubeadm.Finish(ctx, h) },
		)
	})
	step := p.Add("join", h.Name, kubeadm.WithHooks(h, p.Inventory, kubeadm.OnJoin, joins), needs...)
	if isPlane {
		step.Under(p.limits.Planes)
	}
	return step
}

// earlierJoinStands waits for the join of an interrupted run, and reports whether it left a node that works.
func (p *convergence) earlierJoinStands(ctx context.Context, h *host.Host) (bool, error) {
	succeeded, err := kubeadm.AwaitEarlier(ctx, h)
	if err != nil || !succeeded || !h.Is(inventory.ControlPlane) {
		return succeeded, err
	}
	return controlplane.AwaitHealthy(ctx, h, kubeadmconfig.HealthTimeout(p.Inventory)) == nil, ctx.Err()
}

func (p *convergence) runJoin(ctx context.Context, h *host.Host) error {
	isPlane := h.Is(inventory.ControlPlane)
	invitation, err := p.invite(ctx)
	if err != nil {
		return err
	}
	err = inOrder(
		func() error { return awaitEndpoint(ctx, h, invitation.Endpoint) },
		func() error {
			return unless(!isPlane || p.config.ExternalEtcd(), func() error { return etcd.CheckPeerPort(ctx, h, p.ControlPlanes()[0]) })
		},
		func() error { return p.forgetEarlierSelf(ctx, h) },
		func() error { return kubeadm.BeginJoin(ctx, h) },
		func() error {
			return unless(!isPlane, func() error { return kubeadm.CopyAuthorities(ctx, p.ControlPlanes()[0], h, p.config) })
		},
		func() error { return unless(!isPlane, func() error { return p.handOverPolicies(ctx, h) }) },
	)
	if err != nil {
		return err
	}
	if !isPlane {
		return withJournal(ctx, h, kubeadm.Join(ctx, h, p.Inventory, invitation))
	}

	// kubeadm would wait minutes for a component that has already shown that it cannot start.
	joining, end := context.WithCancelCause(ctx)
	defer end(nil)
	timeout := kubeadmconfig.HealthTimeout(p.Inventory)
	go func() {
		if crash := controlplane.AwaitCrashLoop(joining, h, 3*timeout); crash != nil {
			end(crash)
		}
	}()
	err = kubeadm.Join(joining, h, p.Inventory, invitation)
	if err != nil && joining.Err() != nil && ctx.Err() == nil {
		return errors.Join(context.Cause(joining), kubeadm.Abort(ctx, h))
	}
	return withJournal(ctx, h, err)
}

// forgetEarlierSelf clears what a failed join, or the host before it was reimaged, has left in the cluster.
// The etcd member goes first: if that cannot be done safely, the host keeps its data.
func (p *convergence) forgetEarlierSelf(ctx context.Context, h *host.Host) error {
	if p.restoring != nil {
		return p.restoring.rejoin(ctx, h)
	}
	partial := h.Facts.State.Joining != ""
	mayHaveMember := (h.Is(inventory.ControlPlane) || p.wasPlane(h)) && !p.config.ExternalEtcd()
	planes := p.ControlPlanes()
	if partial {
		planes = append(planes, h)
	}
	return inOrder(
		func() error {
			return unless(!mayHaveMember, func() error { return etcd.RemoveMember(ctx, planes, h.InternalAddress) })
		},
		func() error { return unless(!partial, func() error { return kubeadm.Clear(ctx, h, p.Inventory) }) },
		func() error {
			return withAPI(ctx, p.Cluster, func(c *kube.Client) error { return c.DeleteNode(ctx, h.Name) })
		},
	)
}

// wasPlane reports whether the cluster knows a reimaged host as a control plane, whatever its role is now.
func (p *convergence) wasPlane(h *host.Host) bool {
	return p.live != nil && p.live.Nodes[h.Name] != nil && cluster.Describe(p.live.Nodes[h.Name]).Is(inventory.ControlPlane)
}

func (p *convergence) admitPlane(ctx context.Context, h *host.Host) error {
	if err := controlplane.AwaitHealthy(ctx, h, kubeadmconfig.HealthTimeout(p.Inventory)); err != nil {
		return err
	}
	p.UseLast(h)
	return p.Pool.PutBack(ctx, h.Node) // an interrupted run may have taken out the control plane that had this name
}

func (p *convergence) awaitRegistered(ctx context.Context, client *kube.Client, h *host.Host) error {
	_, err := client.AwaitNode(ctx, h.Name, "the node to register", p.Inventory.Globals.Nodes.Ready.Limit(), func(*corev1.Node) bool { return true })
	return err
}
