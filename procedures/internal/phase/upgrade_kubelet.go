package phase

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/controlplane"
	"installer/internal/component/kubeadm"
	"installer/internal/component/kubelet"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/operation"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/procedures/internal/observe"
)

// upgradeRuntime is what a hop does to a drained node's containerd. The pause image follows only where we choose it.
func upgradeRuntime(seen *observe.Upgrade, h *host.Host, hop observe.Hop) engine.Action {
	var image string
	if h.Facts.State.Cluster != "" {
		image = containerd.SandboxImage(h.Sees(seen.Live.KeepLiveValues(hop.Cluster)))
	}
	if seen.MovesRuntime(h, hop) {
		return containerd.Move(h, hop.Cluster, image)
	}
	return containerd.Sandbox(h, image, nil)
}

// kubeletDue also holds for a new kubelet that started, after an interruption, before containerd had been changed.
func kubeletDue(
	ctx context.Context, c *cluster.Cluster, h *host.Host, hop observe.Hop, runtime engine.Action,
) (bool, error) {
	node, err := c.Node(ctx, h.Name)
	if err != nil {
		return false, err
	}
	if version, _ := cluster.KubeletVersion(node); version != hop.Version {
		return !observe.Reached(node, hop), nil
	}
	changes, err := runtime.Check(ctx)
	return len(changes) > 0, err
}

// upgradeKubelet gives a drained node its new kubelet. A control plane's static Pods are stopped first where that
// kubelet would kill them, which one of the same minor does not, or where containerd restarts.
func upgradeKubelet(ctx context.Context, u *Upgrade, h *host.Host, hop observe.Hop, runtime engine.Action) error {
	pauses, err := pausesFor(ctx, u, h, hop, runtime)
	if err != nil {
		return err
	}
	replace := func(ctx context.Context) error { return replaceKubelet(ctx, h, hop, runtime) }
	if pauses {
		out := u.rollout.OutOfService(h, controlplane.Names())
		return aroundKubelet(ctx, u, h, hop, out, func(ctx context.Context) error {
			return unhealthy(controlplane.Paused(h, kubeadmconfig.HealthTimeout(hop.Cluster))(ctx, replace))
		})
	}
	return aroundKubelet(ctx, u, h, hop, rollout.Unguarded, func(ctx context.Context) error {
		if err := replace(ctx); err != nil {
			return unhealthy(err)
		}
		return unhealthy(kubelet.Restart(ctx, h))
	})
}

// aroundKubelet prepares a node for the restart that brings its new kubelet, and then waits for that one.
func aroundKubelet(
	ctx context.Context, u *Upgrade, h *host.Host, hop observe.Hop, guard resource.Guard,
	restart func(context.Context) error,
) error {
	err := guard(ctx, func(ctx context.Context) error {
		if err := prepareKubelet(ctx, u, h, hop); err != nil {
			return unhealthy(err)
		}
		return restart(ctx)
	})
	if err != nil {
		return err
	}
	return unhealthy(awaitNewKubelet(ctx, u, h, hop))
}

func pausesFor(ctx context.Context, u *Upgrade, h *host.Host, hop observe.Hop, runtime engine.Action) (bool, error) {
	if !h.Is(inventory.ControlPlane) {
		return false, nil
	}
	node, err := u.Node(ctx, h.Name)
	if err != nil {
		return false, err
	}
	version, _ := cluster.KubeletVersion(node)
	changes, err := runtime.Check(ctx)
	return version.Minor != hop.Version.Minor || len(changes) > 0, err
}

func unhealthy(err error) error {
	if err != nil {
		return rollout.Unhealthy{Cause: err}
	}
	return nil
}

// prepareKubelet does all that the old kubelet can run with.
func prepareKubelet(ctx context.Context, u *Upgrade, h *host.Host, hop observe.Hop) error {
	if err := kubelet.AddInstanceConfig(ctx, h, hop.Version.Minor); err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error { return kubeadm.UpgradeNode(ctx, h, stagedKubeadm(hop), hop.Cluster) })
	group.Go(func() error { return promote(ctx, h, hop, layout.Kubeadm, layout.Kubectl) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := kubelet.DropRetiredFlag(ctx, h, hop.Version.Minor); err != nil {
		return err
	}
	return checkKubeletServer(ctx, u, h, hop)
}

// checkKubeletServer looks at which API server kubeadm has left a control plane's kubelet with.
func checkKubeletServer(ctx context.Context, u *Upgrade, h *host.Host, hop observe.Hop) error {
	if !h.Is(inventory.ControlPlane) || !catalog.KubeletIsLocal(hop.Version.Minor, hop.Config.Gates()) {
		return nil
	}
	running, err := kubelet.Inspect(ctx, h)
	if err != nil || u.IsOwnServer(h, running.Server) {
		return err
	}
	finding := fmt.Sprintf("kubelet.conf names %s, and kubeadm did not change that to https://%s",
		running.Server, kubeadmconfig.LocalAPI(h.Node))
	if hop.OneTurn {
		return errors.New(finding + ", so a new kubelet could meet an older API server; change it, and restart the kubelet")
	} else if !kubelet.OnLoopback(running.Server) {
		engine.Warn(ctx, "%s", finding)
	}
	return nil
}

// replaceKubelet comes last, since a rerun takes a new kubelet for a finished node.
func replaceKubelet(ctx context.Context, h *host.Host, hop observe.Hop, runtime engine.Action) error {
	if err := promote(ctx, h, hop, layout.Kubelet); err != nil {
		return err
	}
	return engine.Converge(ctx, runtime)
}

func awaitNewKubelet(ctx context.Context, u *Upgrade, h *host.Host, hop observe.Hop) error {
	err := u.AwaitNode(ctx, h, "the new kubelet to be Ready", func(node *corev1.Node) bool {
		return observe.Reached(node, hop) && kube.Ready(node)
	})
	if err == nil {
		err = u.AwaitKubelet(ctx, h)
	}
	return withJournal(ctx, h, err)
}

// upgradeUndo puts back all that a hop replaces on a node, but for a control plane's static Pods.
func upgradeUndo(seen *observe.Upgrade, hop observe.Hop) *rollout.Undo {
	paths := func(h *host.Host) []string {
		paths := append(kubelet.UpgradePaths(), containerd.UpgradePaths(h, hop.Cluster, seen.MovesRuntime(h, hop))...)
		for _, program := range layout.Programs() {
			paths = append(paths, h.Path(program), resource.StampPath(h.Path(program)))
		}
		return paths
	}
	return &rollout.Undo{Paths: paths, Runtime: true, Outdates: []string{operation.RuntimeTurn, operation.KubeletTurn}}
}
