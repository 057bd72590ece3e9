package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/resource"
)

// OutOfService surrounds the restart of some of a control plane's components. The others must be able to carry on,
// the node leaves the balancers and hands over etcd's leadership, and it comes back only when it is healthy.
// A worker needs none of that.
func (r *Rollout) OutOfService(h *host.Host, components []string) resource.Guard {
	c := r.cluster
	withEtcd := slices.Contains(components, controlplane.Etcd) && c.Inventory.ExternalEtcd() == nil
	if !h.Is(inventory.ControlPlane) || !withEtcd && !slices.Contains(components, controlplane.APIServer) {
		return Unguarded
	}
	return func(ctx context.Context, change func(context.Context) error) error {
		err := engine.Await(ctx, "the other control planes to be able to carry on", 2*time.Minute,
			func(ctx context.Context) error { return canSpare(ctx, c, h, withEtcd) })
		if err == nil && withEtcd {
			err = keepsItsPeers(ctx, h)
		}
		if err != nil {
			return untouched{err}
		}
		c.UseLast(h)
		failure := r.Endpoint.TakeOut(ctx, h.Node)
		if failure == nil && withEtcd {
			failure = etcd.MoveLeaderOff(ctx, h, c.ControlPlanes())
		}
		if failure == nil {
			failure = change(ctx)
		}
		if failure != nil && controlplane.Healthy(ctx, h) != nil {
			return failure
		}
		if err := r.putBack(ctx, h); err != nil || failure == nil {
			return errors.Join(failure, err)
		}
		return errors.Join(failure, awaitReport(ctx, c, h))
	}
}

// WithRuntimeStopped surrounds a restart of containerd, which no pod is sure to survive.
// A control plane's static Pods are stopped too.
func (r *Rollout) WithRuntimeStopped(h *host.Host) resource.Guard {
	return func(ctx context.Context, change func(context.Context) error) error {
		return r.Drained(h)(ctx, func(ctx context.Context) error { return r.WithoutStaticPods(h)(ctx, change) })
	}
}

// WithoutStaticPods is WithRuntimeStopped for a node that is drained already.
func (r *Rollout) WithoutStaticPods(h *host.Host) resource.Guard {
	if !h.Is(inventory.ControlPlane) {
		return Unguarded
	}
	out := r.OutOfService(h, controlplane.Names())
	paused := controlplane.Paused(h, kubeadmconfig.HealthTimeout(r.cluster.Inventory))
	return func(ctx context.Context, change func(context.Context) error) error {
		return out(ctx, func(ctx context.Context) error { return paused(ctx, change) })
	}
}

// WithStaticPods adds, to a change that stops all of a node's pods, the components that restart with it.
func WithStaticPods(h *host.Host, change engine.Change) engine.Change {
	if h.Is(inventory.ControlPlane) && h.Facts.State.Member() {
		change.Restarts = slices.Concat(change.Restarts, controlplane.Names())
	}
	return change
}

// awaitReport follows a change that was rolled back. A kubelet that speaks only to its own API server has been cut
// off meanwhile, and takes up to a minute or two to find that its node is marked as unreachable.
func awaitReport(ctx context.Context, c *cluster.Cluster, h *host.Host) error {
	return c.WithAPI(ctx, func(client *kube.Client) error {
		_, err := client.AwaitNode(ctx, h.Name, "the kubelet to report again", 3*time.Minute, kube.Reporting)
		return err
	})
}

// canSpare passes a node that already serves nobody, and a cluster too small to have a spare.
func canSpare(ctx context.Context, c *cluster.Cluster, h *host.Host, withEtcd bool) error {
	serves := func(h *host.Host) bool { return cluster.Ready(ctx, h, kubeadmconfig.LocalAPI(h.Node)) == nil }
	if !serves(h) && (!withEtcd || etcd.Healthy(ctx, h) != nil) {
		return nil
	}
	if c.Inventory.ExternalEtcd() == nil {
		members, err := etcd.Survey(ctx, c.ControlPlanes())
		if err != nil || len(members.Members) == 1 {
			return err
		}
		if withEtcd && len(members.Members) > 2 && !members.SurvivesWithout(h.InternalAddress) {
			return fmt.Errorf("etcd would lose its quorum: %s", strings.Join(members.Problems(), "; "))
		}
	} else if len(c.ControlPlanes()) == 1 && len(c.AbsentControlPlanes()) == 0 {
		return nil
	}
	for _, other := range c.ControlPlanes() {
		if serves(other) == (other != h) {
			return nil // another one serves, or this one does not
		}
	}
	return errors.New("no other API server is ready")
}

// keepsItsPeers passes a member that is down: its restart may be what repairs it.
func keepsItsPeers(ctx context.Context, h *host.Host) error {
	manifests, err := controlplane.Live(ctx, h)
	if err != nil {
		return err
	}
	err = etcd.KeepsItsPeers(ctx, h, controlplane.EtcdData(manifests))
	if err != nil && etcd.Healthy(ctx, h) != nil {
		return ctx.Err()
	}
	return err
}

func (r *Rollout) putBack(ctx context.Context, h *host.Host) error {
	if err := r.cluster.AwaitControlPlane(ctx, h); err != nil {
		return err
	}
	if err := r.Endpoint.PutBack(ctx, h.Node); err != nil {
		return err
	}
	if client, err := r.cluster.API(ctx); err == nil {
		client.TouchStaticPods(ctx, h.Name, controlplane.Names())
	}
	return nil
}

// InBalancers puts back a control plane that an interrupted run had taken out.
func (r *Rollout) InBalancers(h *host.Host) engine.Action {
	return resource.If(h.Is(inventory.ControlPlane), resource.When(
		func(ctx context.Context) (bool, error) {
			out, err := r.Endpoint.TakenOut(ctx)
			return slices.Contains(out, h.Name), err
		},
		engine.Change{Kind: "backend", Name: h.Name, Summary: "put back into the balancers"},
		func(ctx context.Context) error { return r.putBack(ctx, h) },
	))
}
