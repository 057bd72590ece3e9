package phase

import (
	"cmp"
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/component/settings"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/resource"
)

// InitCluster creates the cluster on its first control plane. It returns nil if the cluster exists.
func InitCluster(g *Graph, hosts *Hosts, endpoint *engine.Step) *engine.Step {
	h := g.InitNode
	if h == nil {
		return nil
	}
	initialise := becomeMember(h, "create the cluster, at "+g.Inventory.Version.String(), engine.Add,
		func(ctx context.Context) error { return initCluster(ctx, g, h) })
	action := kubeadm.WithHooks(h, g.Inventory, kubeadm.OnInit, initialise)
	return g.Add("init", h.Name, action, hosts.Prepared[h], endpoint)
}

func initCluster(ctx context.Context, g *Graph, h *host.Host) error {
	if err := kubeadm.StartInit(ctx, h, g.Inventory); err != nil {
		return err
	}
	if err := awaitFirstAPI(ctx, g, h); err != nil {
		return err
	}
	if err := kubeadm.CompleteInit(ctx, h, g.Inventory); err != nil {
		return err
	}
	g.UseLast(h)
	record := func(client *kube.Client) error { return settings.Record(ctx, client, g.Inventory) }
	if err := g.WithAPI(ctx, record); err != nil {
		return err
	}
	return awaitRegistered(ctx, g, h)
}

// awaitFirstAPI waits until the first control plane is healthy, and answers at the shared endpoint.
func awaitFirstAPI(ctx context.Context, g *Graph, h *host.Host) error {
	if err := kubelet.AwaitServing(ctx, h); err != nil {
		return withJournal(ctx, h, err)
	}
	if err := g.AwaitControlPlane(ctx, h); err != nil {
		return err
	}
	if err := g.rollout.Endpoint.PutBack(ctx, h.Node); err != nil { // an interrupted run may have taken it out
		return err
	}
	return endpoint.AwaitAPI(ctx, h, endpoint.Internal(g.Config, h))
}

// becomeMember is an init or a join, which is due until the host says that it is a member.
func becomeMember(h *host.Host, summary string, op engine.Op, enter func(context.Context) error) engine.Action {
	change, read := engine.Change{Op: op, Kind: "node", Name: h.Name, Summary: summary}, kubeadm.ReadState(h)
	due := func(ctx context.Context) (bool, error) {
		state, err := read(ctx)
		return !state.Member(), err
	}
	do := func(ctx context.Context) error {
		if err := enter(ctx); err != nil {
			return err
		}
		return kubeadm.Finish(ctx, h)
	}
	if !restoring(h) && h.Facts.State.Joining != host.Fenced {
		return resource.When(due, change, do)
	}
	// When the run is planned, the host may still be a member of the cluster that this one replaces.
	return &engine.Task{Change: change, Do: do, Verify: func(ctx context.Context) error {
		if left, err := due(ctx); err != nil || left {
			return cmp.Or(err, errors.New("the node is not a member"))
		}
		return nil
	}}
}

// awaitRegistered also marks a new Node before it counts as a member, so that no rerun can miss its network test.
func awaitRegistered(ctx context.Context, g *Graph, h *host.Host) error {
	err := g.AwaitNode(ctx, h, "the node to register", func(*corev1.Node) bool { return true })
	if err != nil || restoring(h) {
		return err
	}
	return g.WithAPI(ctx, func(client *kube.Client) error { return client.SetUntried(ctx, h.Name, true) })
}
